"""Try edits on the script until one makes every gradient right. The file itself is never written to."""

from __future__ import annotations

import ast
import functools
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gradwalk.by_hand.blame import Blame
from gradwalk.by_hand.edits import CodeEdit, EditLister
from gradwalk.by_hand.passes import Passes
from gradwalk.by_hand.probe import Probe, edited
from gradwalk.by_hand.statements import statement_at
from gradwalk.cell_names import in_cell
from gradwalk.engine.core.node import Node
from gradwalk.engine.tracing.rewriting import Compiler

MOST_TRIALS, MOST_CONFIRMED, MOST_SECONDS = 900, 10, 20
MOST_NODES = 40_000  # To confirm a repair, the script is traced once more.
# An added factor may only make up for a mistake on another line, as `* m` does for a `/ m` too many.
OFFSETTING = ("missing_factor", "missing_local")
SCALING = ("sign", "missing_factor")  # These mend a product anywhere along it, so the first wrong value is preferred.
UNDOING = ("boundary", "in_place", "alias")


class Reruns(NamedTuple):
    """The two ways to run the script again, with nothing of its own printed."""

    report: Callable[[str], None]  # Shows progress.
    run: Callable[[Compiler], None]
    check: Callable[[Callable[[ast.Module, str], ast.Module]], Passes]  # It is given what to do to each file first.


class Repair(NamedTuple):
    """An edit with which the script was run, and every gradient was right."""

    edit: CodeEdit
    passes: Passes  # Those of the script with the edit.


def find_repair(blame: Blame, script: Reruns) -> Repair | None:
    """The likeliest edit with which the script gets no finding. One that undoes a mistake beats one that offsets it."""
    if len(blame.log.made) > MOST_NODES:
        return None
    edits, deadline = sorted(_edits(blame), key=lambda edit: edit.cost), time.process_time() + MOST_SECONDS
    found = _first_repair(edits, blame, script, deadline)
    if found and found.edit.mistake in SCALING:
        sources = {statement_at(x.place) for x in blame.results if _is_misscaled(x, blame)} - {found.edit.statement}
        at_source = [edit for edit in edits if edit.mistake == found.edit.mistake and edit.statement in sources]
        found = _first_repair(at_source, blame, script, deadline) or found
    if found is None or found.edit.mistake not in OFFSETTING:
        return found
    # Dropping a factor can be an offset too. It is the better repair only if the other scales a name that is handed on.
    kinds = (*UNDOING, "extra_factor") if isinstance(found.edit.parts[0], ast.Name) else UNDOING
    undoing = [edit for edit in edits if edit.cost >= found.edit.cost and edit.mistake in kinds]
    other = _first_repair(undoing, blame, script, deadline)
    return other if other and _has_same_factors(other.passes, found.passes) else found


def _is_misscaled(node: Node, blame: Blame) -> bool:
    """Whether `node`, before the first wrong gradient, is named as a derivative and is one but for its factor."""
    is_named = any(name.startswith("d") for name in blame.log.names_of(node))
    return is_named and node.serial < blame.first.serial and bool(blame.matches(node))


def _has_same_factors(one: Passes, other: Passes) -> bool:
    """Whether two repairs give the same gradients. Dropping a right 2 matches a term that lacks it, but halves both."""
    pairs = zip(one.judged, other.judged, strict=False)
    return all(first.agree(first.factor, second.factor) for (_, first), (_, second) in pairs)


def _first_repair(edits: list[CodeEdit], blame: Blame, script: Reruns, deadline: float) -> Repair | None:
    """The first of `edits` that makes every gradient right. Each is first tried untraced, which is quick."""
    probe = Probe(blame, script.run)
    tried, confirmed = {(x, x.text) for x in blame.suspects}, 0
    for edit in edits:
        if time.process_time() > deadline or confirmed == MOST_CONFIRMED or len(tried) > MOST_TRIALS:
            break
        script.report(f"trying repairs on line {in_cell(*edit.statement.written())}")
        text = edit.text
        if (edit.statement, text) in tried and not edit.move:
            continue
        tried.add((edit.statement, text))
        if not probe.can_tell or probe.passes(edit, text):
            confirmed += 1
            passes = script.check(functools.partial(edited, edit))
            if not passes.faults and _has_checked_as_much(passes, blame):
                return Repair(edit, passes)
    return None


def _has_checked_as_much(passes: Passes, blame: Blame) -> bool:
    right = [x for _, x in passes.judged if x.is_right and x.truth.loss.is_certain >= blame.truth.loss.is_certain]
    before = blame.judgement
    kept = [x for x in right if not before.right or x.level != before.level or x.agree(x.factor, before.factor)]
    return any(len(x.right) >= len(before.readings) for x in kept)


def _edits(blame: Blame) -> Iterator[CodeEdit]:
    """The edits of every suspect. Those of a less likely one cost more."""
    judgement, log = blame.judgement, blame.log
    scaled = [x for x in judgement.wrong if judgement.level in x.factors and (x.true.size > 1 or judgement.is_uphill)]
    factors = [x.factors[judgement.level] / judgement.factor for x in scaled]
    if blame.updated_early:
        user = statement_at(blame.updated_early[0].place)
        update = statement_at(log.updated[blame.updated_early[1]].place)
        if user and update and user.around[0] is update.around[0] and not isinstance(user.syntax, ast.Return):
            yield CodeEdit(-1, "updated_early", user, [], "", ("above", update))
    for rank, statement in enumerate(blame.suspects):
        shapes = {x.node.shape for x in log.assignments if statement_at(x.place) is statement}
        shapes |= {x.shape for x in blame.results if statement_at(x.place) is statement}
        extra = 0.5 if isinstance(statement.syntax, ast.For) else min(rank, 2) * 0.6 + rank * 0.05
        extra += 1.0 if rank and statement in blame.right_statements else 0
        extra += 2.0 if blame.is_far_from_home(statement) else 0
        yield from (x._replace(cost=x.cost + extra) for x in EditLister(statement, log, shapes, factors).edits())
