"""The compiled loop that runs a table of kernel calls, so that a whole model costs Python one call.

The table, which table.py writes, is a list of integers. It has a header, a record for each stage, and for each call a
record followed by one for each operand. A job is the start of a run's scratch memory, and holds the addresses that
change from run to run.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any

from llvmlite import binding
from numba import types

from gradwalk.engine.backends.cpu.pointers import atomic_add, atomic_read, atomic_set, call, data_address, words_at

WORD, LINE = ctypes.sizeof(ctypes.c_ssize_t), 64  # Bytes in an integer, and in a line of the cache.
# The table's header.
STAGE_COUNT, ARRAY_COUNT, SLOT_COUNT, FIRST_SLOT, SLOT_SIZE, RUN_TILE, HEADER = range(7)
# A stage, a call and an operand.
FIRST_CALL, LAST_CALL, ROWS, TILES, STAGE = range(5)
KERNEL, SCALE, OPERAND_COUNT, CALL = range(4)
BASE, OFFSET, PER_ROW, PER_TILE, OPERAND = range(5)
# A job. An operand's BASE is one of these from NOWHERE on, or IN_SLOT.
TABLE, CURRENT_STAGE, HAS_FAILED, NOWHERE, SCRATCH, FIRST_ARRAY = range(6)
IN_SLOT = -1
# The board on which a stage is offered to the threads. After these, a line for each share counts the tiles left in it.
JOB, SHARES, TILES_UNFINISHED = range(3)
LINE_OF_SHARE = LINE // WORD

# A thread that waits lets others have its core. It calls this by name, as an address would not last in the disk cache.
_let_others_run = ctypes.windll.kernel32.SwitchToThread if os.name == "nt" else ctypes.CDLL(None).sched_yield  # type: ignore[attr-defined]
binding.add_symbol("gradwalk_yield", ctypes.cast(_let_others_run, ctypes.c_void_p).value)
let_others_run = types.ExternalFunction("gradwalk_yield", types.int32())


def run_tile(tile: int, thread: int, job: Any) -> None:
    """Run every call of the job's current stage on one tile. Each tile that is under way has a slot of memory."""
    table = words_at(job[TABLE])
    stage = words_at(job[CURRENT_STAGE])
    first, last = stage[ROWS] * tile // stage[TILES], stage[ROWS] * (tile + 1) // stage[TILES]
    slot = job[SCRATCH] + table[FIRST_SLOT] + table[SLOT_SIZE] * (tile if stage[TILES] <= table[SLOT_COUNT] else thread)
    addresses, record = words_at(slot), stage[FIRST_CALL]
    while record < stage[LAST_CALL]:
        kernel, scale, count = table[record + KERNEL], table[record + SCALE], table[record + OPERAND_COUNT]
        record += CALL
        for position in range(count):
            base = slot if table[record + BASE] == IN_SLOT else job[table[record + BASE]]
            shift = table[record + PER_ROW] * first + table[record + PER_TILE] * tile
            addresses[position] = base + table[record + OFFSET] + shift
            record += OPERAND
        if not call(kernel, first * scale, last * scale, addresses):
            job[HAS_FAILED] = 1
            return


def run(table_address: int, arrays: int, board_address: int, take_tiles_address: int) -> bool:
    """Run a table on the tuple of arrays with this `id`, of which the first is scratch. Say whether all went well."""
    table = words_at(table_address)
    scratch = -(-data_address(arrays, 0) // LINE) * LINE
    job = words_at(scratch)
    job[TABLE], job[HAS_FAILED], job[NOWHERE], job[SCRATCH] = table_address, 0, 0, scratch
    for position in range(table[ARRAY_COUNT]):
        job[FIRST_ARRAY + position] = data_address(arrays, position + 1)
    for number in range(table[STAGE_COUNT]):
        job[CURRENT_STAGE] = table_address + WORD * (HEADER + STAGE * number)
        tiles = words_at(job[CURRENT_STAGE])[TILES]
        if tiles > 1 and board_address:
            call(take_tiles_address, 0, scratch, words_at(board_address))
        else:
            for tile in range(tiles):
                call(table[RUN_TILE], tile, 0, job)
        if job[HAS_FAILED]:
            return False
    return True


def take_tiles(thread: int, job_address: int, board: Any) -> None:
    """Take tiles from the board until none is left. Given a job, first offer its stage, and wait for the others last.

    Each thread starts with its own share, whose rows its cache may still hold, and then helps with the others. So
    nobody waits for a thread that has taken no tile, and a busy machine costs little.
    """
    if job_address:
        tiles, shares = words_at(words_at(job_address)[CURRENT_STAGE])[TILES], board[SHARES]
        board[JOB], board[TILES_UNFINISHED] = job_address, tiles
        for share in range(shares):
            atomic_set(board, LINE_OF_SHARE * (share + 1), tiles * (share + 1) // shares - tiles * share // shares)
    shares = board[SHARES]
    for turn in range(shares):
        share = (thread + turn) % shares
        while atomic_read(board, LINE_OF_SHARE * (share + 1)) > 0:
            left = atomic_add(board, LINE_OF_SHARE * (share + 1), -1)
            if left > 0:  # The tile is ours, and until it is finished the board will not change.
                job = words_at(board[JOB])
                tile = words_at(job[CURRENT_STAGE])[TILES] * (share + 1) // board[SHARES] - left
                call(words_at(job[TABLE])[RUN_TILE], tile, thread, job)
                atomic_add(board, TILES_UNFINISHED, -1)
    while job_address != 0 and atomic_read(board, TILES_UNFINISHED) > 0:
        let_others_run()


def serve(thread: int, patience: int, board_address: int, take_tiles_address: int) -> None:
    """Help with every stage that is offered, until none has been for `patience` looks at the board."""
    board, looks = words_at(board_address), 0
    while looks < patience:
        looks += 1
        if atomic_read(board, TILES_UNFINISHED) > 0:
            call(take_tiles_address, thread, 0, board)
            looks = 0
        let_others_run()
