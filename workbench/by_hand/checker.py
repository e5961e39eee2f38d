"""From the log of a traced script to a Check, and to a Walk with the script's values beside the true ones."""

from __future__ import annotations

import collections
import dataclasses
import functools
import os
from collections.abc import Iterator

import numpy as np

from gradwalk.build.walk import build_walk
from gradwalk.by_hand.blame import Blame
from gradwalk.by_hand.claims import is_input
from gradwalk.by_hand.diagnosis import Diagnosis
from gradwalk.by_hand.labels import Labels
from gradwalk.by_hand.marks import Marks
from gradwalk.by_hand.passes import Passes
from gradwalk.by_hand.repairs import Repair, Reruns, find_repair
from gradwalk.by_hand.truth import Match
from gradwalk.by_hand.unused import unused_gradients
from gradwalk.by_hand.verdict import CLOSE, Judgement
from gradwalk.engine.core.node import Node
from gradwalk.engine.tracking.cells import written_texts
from gradwalk.engine.tracking.locations import Place
from gradwalk.frontends.plain.pacing import Pacer
from gradwalk.frontends.plain.recording import PlainRecording
from gradwalk.model import Cause, HandValue, Walk
from gradwalk.model.check import Check, Remark


class Unchecked(Exception):
    """Nothing could be compared. The causes say what was seen."""

    def __init__(self, *causes: Cause) -> None:
        self.causes = causes


class Checker:
    """Picks the pass to report on: the first with a fault, or else the one that shows the most."""

    def __init__(self, file: str, passes: Passes, pacer: Pacer, script: Reruns) -> None:
        self.file, self.passes, self.pacer, self.script, self.log = file, passes, pacer, script, passes.log
        self.labels = Labels(self.log)
        self.repair: Repair | None = None
        self.right = [(number, x) for number, x in passes.judged if x.is_right]
        self.doubtful: list[Judgement] = []
        self._blame_of = functools.cache(Blame)  # Sorting a long pass takes seconds.
        self.number, self.judgement = self._first_fault() or self._best_pass()
        self.blame = self._blame_of(self.judgement)
        self.marks = Marks(self.blame, self.repair)

    def _first_fault(self) -> tuple[int, Judgement] | None:
        for number, judgement in self.passes.faults:
            blame = self._blame_of(judgement)
            loose = Judgement(self.log, judgement.claims, judgement.truth, CLOSE)
            is_first_try = not self.doubtful and all(x.tolerance < CLOSE for _, x in self.right)
            self.repair = find_repair(blame, self.script) if is_first_try or not loose.is_right else None
            if self.repair or blame.updated_early:
                return number, judgement
            if loose.is_right:
                self.right.append((number, loose))
            elif judgement.truth.loss.is_certain or blame.evidence or self._has_own_loss(judgement):
                return number, judgement
            else:
                self.doubtful.append(judgement)
                break
        return None

    def _has_own_loss(self, judgement: Judgement) -> bool:
        """Whether the script computes and names a number that this pass could be for, so that none is implied."""
        own = [loss for loss in judgement.losses if loss.kind == "checked" or (loss.kind == "computed" and loss.name)]
        return bool(own) and any(np.any(reading.true) for reading in judgement.readings)

    def _best_pass(self) -> tuple[int, Judgement]:
        if not self.right or self.doubtful:
            raise Unchecked(*self._why_unchecked())
        return max(self.right, key=lambda pair: sum(not reading.is_zero for reading in pair[1].right))

    def _why_unchecked(self) -> Iterator[Cause]:
        passes, pacer = self.passes, self.pacer
        claims = [claim for x in self.doubtful for claim in x.claims] or passes.without_loss
        computed = (x for x in self.log.assignments if x.node.size == 1 and x.node.inputs)
        scalars = [x.name for x in computed if not self.log.is_gradient(x.node)]
        seen = {"scalars": list(dict.fromkeys(name.removesuffix("()") for name in scalars[::-1]))}
        if pacer.too_large_at:
            yield Cause("too_large", {"place": str(pacer.too_large_at)})
        elif passes.hidden:
            yield from self._hidden()
        elif claims:
            if first := claims[0].update:  # One pass names them all.
                claims = [claim for claim in claims if not claim.update or claim.update.count == first.count]
            of = list(self.labels.of_parameters([claim.targets[0] for claim in claims]).values())
            yield Cause("no_such_loss" if passes.loss_name else "no_loss", {"names": of, "loss": passes.loss_name})
            yield Cause("scalars_seen" if seen["scalars"] else "no_scalars", seen)
        elif passes.judged:
            yield Cause("all_zero", {})
        elif pacer.stopped_at:
            yield Cause("too_slow", {"place": str(pacer.stopped_at)})
        else:
            yield Cause("exited", {"place": str(pacer.exited_at)}) if pacer.exited_at else Cause("ended", {})
            yield Cause("no_claims" if self.log.made else "no_floats", {"count": len(self.log.made)})

    def _hidden(self) -> Iterator[Cause]:
        by_call = collections.defaultdict(list)
        for claim, (function, place) in self.passes.hidden.items():
            by_call[function, str(place)].append(claim.targets[0])
        for (function, where), targets in by_call.items():
            given = [self.labels.name(node) or "an input" for node in targets]
            yield Cause("hidden", {"names": given, "function": function, "place": where})

    # The results

    def _names(self, judgement: Judgement) -> dict[Node, str]:
        right = filter(judgement.fits, judgement.all)
        of_inputs = {x for x in right if is_input(self.log, x.target)}
        listed = [x for x in judgement.all if x.claim.is_final or x in of_inputs]
        return self.labels.of_parameters(list(dict.fromkeys(reading.target for reading in listed)))

    @functools.cached_property
    def check(self) -> Check:
        called = self._names(self.judgement)
        diagnosis = Diagnosis(self.marks, self.labels)
        wrong = [name for node, name in called.items() if node in self.blame.targets]
        checked, lines = list(called.values()), {_lines(self.judgement)}
        for number, other in self.right:
            if _lines(other) not in lines and (not wrong or number <= self.number):
                checked += [name for name in self._names(other).values() if name not in wrong]
                lines.add(_lines(other))
        findings = []
        if statement := self.marks.statement:
            file, line = statement.written(self.marks.line)
            findings.append(Remark("wrong_gradient", file, line, self.number, tuple(diagnosis.causes()), tuple(wrong)))
        passes = self.number if findings else len({number for number, _ in self.right})
        unique = tuple(dict.fromkeys(checked)), tuple(dict.fromkeys(wrong))
        return Check(
            self.file, *unique, tuple(findings), tuple(self._notes()), self._loss(), tuple(diagnosis.lines()), passes
        )

    def _loss(self) -> Cause:
        loss = self.judgement.truth.loss
        upstream = loss.upstream and self.labels.name(loss.upstream)
        code = loss.kind if loss.kind != "upstream" or upstream else "upstreams"
        place = loss.place and loss.place.written
        return Cause(
            code if loss.name or code != "computed" else "unnamed",
            {"name": loss.name, "upstream": upstream, "at": place},
        )

    def _notes(self) -> Iterator[Remark]:
        judgement = self.judgement

        def note(kind: str, *causes: Cause, place: Place | None = None) -> Remark:
            file, line = place.written if place else (self.file, None)
            return Remark(kind, file, line, self.number, causes)

        if _is_scaled(judgement):
            yield note("common_factor", Cause("common_factor", {"factor": judgement.factor}))
        for lines, other in {_lines(x): x for _, x in self.right[::-1]}.items():  # Another exercise in the file.
            if lines != _lines(judgement) and _is_scaled(other) and not _is_scaled(judgement):
                facts = {"names": list(self._names(other).values()), "factor": other.factor}
                yield note("common_factor", Cause("other_factor", facts), place=other.claims[0].place)
        if scaled := judgement.per_sample:
            given = [self.labels(reading.target) for reading in scaled]
            yield note("common_factor", Cause("per_sample", {"names": given, "factor": scaled[0].factors["named"]}))
        if judgement.tolerance == CLOSE:
            yield note("approximate", Cause("approximate", {}))
        yield from (note("not_compared", cause) for cause in self._hidden())
        if left := [claim for claim in self.passes.without_loss if claim.update]:
            given = list(self.labels.of_parameters([claim.targets[0] for claim in left]).values())
            if given := [name for name in given if name not in self._names(judgement).values()]:
                yield note("not_compared", Cause("no_loss", {"names": given}), place=left[0].place)
        for unused, target in () if judgement.wrong else unused_gradients(judgement):
            facts = {"name": unused.name, "target": self.labels(target)}
            yield note("not_compared", Cause("never_applied", facts), place=unused.place)
        if (place := self.pacer.stopped_at) and not judgement.wrong:
            yield note("stopped", Cause("stopped", {"place": str(place)}), place=place)

    def walk(self) -> Walk:
        """The true pass, with each of the script's values beside the gradient that it is meant to be."""
        truth, called = self.judgement.truth, self._names(self.judgement)
        recording = PlainRecording(
            truth.loss.node, truth.loss.seed, truth.roots, lambda x: called.get(x) or self.labels.name(x)
        )
        title = os.path.basename(self.file) + (f", pass {self.number}" if self.number > 1 else "")
        with truth.conventional():
            walk = build_walk(recording, title)
        ids = {node: id for id, node in enumerate(recording.nodes)}
        by_hand, sources = collections.defaultdict(list), dict(walk.sources)
        for value in self.marks.values:
            match, node = value.match, value.node
            if value.mark == "wrong" and not (match and match.node in ids):  # Show the first gradient that it spoils.
                spoiled = (x for x in self.marks.values if x.mark == "follows")
                first = next((x for x in spoiled if x.match and x.match.node in ids), None)
                reading = self.judgement.wrong[0]
                match, node = (first.match, first.node) if first else (Match(reading.target, 1), reading.shown)
            if match and match.node in ids:
                factor = 1.0 if self.judgement.agree(match.factor, 1) else match.factor
                own = value.statement.span, value.statement.text, np.asarray(node.value), factor, bool(match.through)
                by_hand[ids[match.node]].append(HandValue(value.mark, *own))
                sources |= written_texts(value.statement.file, value.statement.source.text)
        return dataclasses.replace(walk, by_hand={id: tuple(own) for id, own in by_hand.items()}, sources=sources)


def _is_scaled(judgement: Judgement) -> bool:
    """Whether a pass is right but for one factor, which no optimiser accounts for."""
    has_factor = judgement.level == "named" and not judgement.agree(abs(judgement.factor), 1)
    has_optimiser = any(x.has_optimiser for x in judgement.right)
    return has_factor and not judgement.wrong and not has_optimiser and judgement.truth.loss.kind == "computed"


def _lines(judgement: Judgement) -> frozenset[int]:
    return frozenset(reading.claim.place.line for reading in judgement.readings)
