"""Decide what a RunHistory shows: the findings, root cause first and with its consequences folded in, and the notes."""

from __future__ import annotations

import dataclasses
import fnmatch
from collections.abc import Iterable, Iterator, Sequence

from gradwalk.engine.errors import GradwalkError
from gradwalk.model.check import Check, Remark
from gradwalk.model.history import RunHistory
from gradwalk.training import blow_ups, loop, starved
from gradwalk.training.monitor import MOST_VARIABLES
from gradwalk.training.remarks import FEWEST_PASSES, and_then, has_fallen, of_clue, remark

CRASHES = ("second_backward", "changed_in_place")
WRONG = ("wrong_gradient", "broadcast_loss", "double_softmax")
DOUBTFUL = ("vanishing", "exploding", "underflow", "kink")  # In a long run, these are faults only if it does not learn.
BLOW_UPS = ("rate_too_high", "bad_step", "bad_data", "nan", "inf")
KINDS = (
    *CRASHES, "not_cleared", "cleared_early", "no_update", "replaced", "not_in_optimiser", "uphill", *WRONG,
    "constant_start", *starved.MISSING, "unused", "constant_term", "partial_gradient", *BLOW_UPS, "dead_units",
    "tiny_update", *DOUBTFUL, "straight_through", "altered_gradient", "skipped_step", "stopped", "unchecked",
)  # fmt: skip
MAKE_IT_GROW = ("not_cleared", "uphill", "wrong_gradient")


def diagnose(history: RunHistory) -> Check:
    findings: list[Remark] = []
    notes: list[Remark] = []

    def add(found: Iterable[Remark | tuple[Remark, bool]]) -> None:
        for item in found:
            one, is_note = (item, False) if isinstance(item, Remark) else item
            earlier = [*findings, *(notes if is_note else ())]
            is_repeat = any(_same_line(one, x) and (x.kind == one.kind or one.kind in starved.MISSING) for x in earlier)
            (notes if is_note else findings).extend([] if is_repeat else [one])

    def explained() -> set[str]:
        return {name for finding in findings for name in finding.names if finding.kind not in WRONG}

    add(_crashes(history))
    add(loop.not_cleared(history))
    add(loop.remade(history))
    add(loop.replaced(history))
    add(loop.left_out(history, explained()))
    add(x for x in loop.no_update(history) if explained().isdisjoint(x.names))
    add(loop.uphill(history))
    add((of_clue(history, x), x.is_note) for x in history.clues if x.kind in WRONG or _is_deliberate(x.kind, x.is_note))
    add(starved.constant_start(history))
    add(starved.constant_terms(history))
    add(starved.partial(history))
    dead = list(starved.dead_units(history, explained()))
    dying = {name for found, is_note in dead if not is_note for name in found.names}
    add(starved.missing(history, explained() | dying))
    add(of_clue(history, x) for x in history.clues if x.kind == "escaped" and _misses_a_path(history, x.variables))
    for found, is_note in blow_ups.find(history):
        _add_blow_up(history, findings, notes if is_note else findings, found)
    for found, is_note in dead:
        root = next((at for at, x in enumerate(findings) if x.kind in ("rate_too_high", *MAKE_IT_GROW)), None)
        if root is None:
            add([(found, is_note)] if not (is_note and findings) else [])
        else:
            findings[root] = and_then(findings[root], "units_die", **found.causes[0].facts)
    add(() if findings else loop.too_small(history))
    add(_doubtful(history, has_cause=bool(findings)))
    add((note, True) for note in _about_the_run(history))
    checked = sorted(history.checked, key=lambda log: not log.nonzero)
    wrong = tuple(log.name for log in checked if any(log.name in finding.names for finding in findings))
    names = tuple(log.name for log in checked)
    return Check(history.file, names, wrong, tuple(findings), tuple(notes), passes=history.passes, history=history)


def _same_line(one: Remark, other: Remark) -> bool:
    return (one.file, one.line) == (other.file, other.line)


def _is_deliberate(kind: str, is_note: bool) -> bool:
    return is_note and kind != "skipped_step"


def _misses_a_path(history: RunHistory, variables: tuple[int, ...]) -> bool:
    return any(history.variables[index].nonzero for index in variables)


def _crashes(history: RunHistory) -> Iterator[Remark]:
    """Why the script raised, if that was about its graph."""
    if history.ending != "raised" and not history.failed_pass:
        return
    clues = [x for x in history.clues if x.kind in CRASHES and x.number >= history.failed_pass > 0]
    last = [x for x in history.clues if x.number == history.passes and not x.is_note]
    if not clues and history.failed_pass:
        clues = [x for x in last if x.kind in (*starved.MISSING, "nan")][:1]
    if not clues and ("NoneType" in history.error or "Can't optimize a non-leaf" in history.error):
        clues = [x for x in last if x.kind == "rebound"][:1]
    for clue in clues[:1]:
        cut_off = [history.variables[index] for x in last if x.line == clue.line for index in x.variables]
        yield and_then(of_clue(history, clue, cut_off), "raises", number=history.passes, error=history.error)
    rebound = [log for log in history.variables if log.meant_update and log.facts.role != "parameter"]
    if not clues and rebound and "NoneType" in history.error:
        yield remark("rebound", rebound[0].meant_update, 1, rebound, "rebound_update")
    if "that requires grad is being used in an in-place operation" in history.error:
        yield remark("changed_in_place", history.error_at, history.passes, (), "leaf_in_place")


def _add_blow_up(history: RunHistory, findings: list[Remark], into: list[Remark], found: Remark) -> None:
    """Fold growth into an earlier fault that explains it. Any other blow-up that lasts is the gravest fault."""
    root = next((at for at, x in enumerate(findings) if x.kind in MAKE_IT_GROW), None)
    is_after = root is not None and findings[root].pass_number < found.pass_number
    if root is None or found.kind == "bad_data" or not (is_after or found.kind == "rate_too_high"):
        if not any(_same_line(found, x) and x.kind == found.kind for x in findings):
            crashes = sum(x.kind in CRASHES for x in into)
            into.insert(len(into) if found.kind == "rate_too_high" else crashes, found)
    elif history.blow_up:
        findings[root] = and_then(findings[root], "so_blows_up", number=history.blow_up.number)


def _doubtful(history: RunHistory, has_cause: bool) -> Iterator[tuple[Remark, bool]]:
    is_short = history.passes < FEWEST_PASSES
    is_stuck = not has_cause and not any(has_fallen(site, 0.75) for site in history.sites)
    has_learned = any(has_fallen(site, 0.5) for site in history.sites)
    for kind in DOUBTFUL:
        clues = [clue for clue in history.clues if clue.kind == kind]
        is_lasting = len({clue.number for clue in clues}) > 1 and kind != "kink" and not has_learned
        for clue in clues if is_short else clues[:1] if is_lasting and not has_cause else ():
            yield of_clue(history, clue), not (is_short or is_stuck)


def _about_the_run(history: RunHistory) -> Iterator[Remark]:
    if history.skipped:
        yield remark("skipped_step", None, history.skipped.first, (), "skipped_steps", count=history.skipped.count)
    if history.has_more_variables:
        yield remark("stopped", None, 1, (), "many_variables", most=MOST_VARIABLES)
    if history.ending in ("limit", "interrupted"):
        yield remark("stopped", None, history.passes, (), history.ending)


def closer_look(history: RunHistory) -> int | None:
    """The pass whose ops would name a cause that the numbers alone do not, if it was not looked into."""
    has_crash = any(clue.kind in CRASHES for clue in history.clues)
    if history.failed_pass and history.ending == "raised" and not has_crash:
        number = history.failed_pass
    elif (
        history.blow_up and history.blow_up.part != "variables" and not blow_ups.growth_before(history, history.blow_up)
    ):
        number = history.blow_up.number
    elif not history.walked and any(log.was_called for log in starved.starved(history)):
        number = max((site.passes.first for site in history.sites if site.accumulates), default=0)
    else:
        return None
    return number if number and number not in history.walked else None


def read_ignored(entries: Iterable[str]) -> tuple[str, ...]:
    """`entries`, each `KIND` or `KIND:NAME`. An unknown kind raises GradwalkError."""
    entries = (entries,) if isinstance(entries, str) else tuple(entries)
    for entry in entries:
        if entry.partition(":")[0] not in KINDS:
            kinds = ", ".join(sorted(KINDS))
            raise GradwalkError(
                f"there is no kind of finding called {entry.partition(':')[0]!r}. The kinds are: {kinds}."
            )
    return entries


def without(check: Check, ignored: Sequence[str]) -> Check:
    """`check` less the remarks of these kinds. With a name, a remark goes only if all its variables are named."""

    def is_kept(one: Remark) -> bool:
        patterns = [name or "*" for kind, _, name in (x.partition(":") for x in ignored) if kind == one.kind]
        return not all(any(_is_named(name, pattern) for pattern in patterns) for name in one.names or [""])

    findings, notes = (tuple(filter(is_kept, remarks)) for remarks in (check.findings, check.notes))
    return dataclasses.replace(check, findings=findings, notes=notes, ignored=len(check.findings) - len(findings))


def _is_named(name: str, pattern: str) -> bool:
    """Whether `pattern` is the name or some whole parts of it, such as a module's name. `*` stands for anything."""
    return fnmatch.fnmatchcase(f".{name}.", f"*.{pattern.replace('[', '[[]')}[.[]*")
