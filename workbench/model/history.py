"""The RunHistory of a training run: a few numbers for each pass and each variable, in memory that does not grow."""

from __future__ import annotations

import dataclasses
import math
from typing import Literal, NamedTuple

import numpy as np

from gradwalk.model.finding import Cause

MOST_POINTS = 400  # For each loss. Beyond that, every second point is dropped.


class SourceLine(NamedTuple):
    file: str
    line: int


class Measures(NamedTuple):
    """What one pass did to one variable. A field is None if it does not apply."""

    gradient: float | None = None  # Its norm.
    update: float | None = None  # The norm of the change that followed, divided by that of the variable.
    dead: float | None = None  # The share of its ReLU units that have had no gradient lately.


@dataclasses.dataclass(slots=True, eq=False)
class Point:
    """One backward pass."""

    number: int
    loss: float
    site: int
    readings: dict[int, Measures] = dataclasses.field(
        default_factory=dict
    )  # By the variable's place in the RunHistory.
    is_skipped: bool = False  # A loss scaler left its update out.

    def take_updates(self, later: Point) -> None:
        """Take over the updates of a point that is dropped. With accumulation, most passes have none."""
        for index, reading in later.readings.items():
            if (own := self.readings.get(index, Measures())).update is None:
                self.readings[index] = own._replace(update=reading.update)


@dataclasses.dataclass
class Tally:
    """How often something happened, and at which passes it first and last did."""

    count: int = 0
    first: int = 0
    last: int = 0

    def add(self, number: int) -> None:
        self.count, self.first, self.last = self.count + 1, self.first or number, number

    def __bool__(self) -> bool:
        return self.count > 0


@dataclasses.dataclass(eq=False)
class SiteLog:
    """One call of `backward` or `grad` in the source, and the passes that it ran."""

    line: SourceLine
    accumulates: bool  # It adds to `.grad`, and does not return the gradients.
    name: str = "loss"
    step: tuple[SourceLine | None, bool] = None, False  # The next `.step` in the source, and whether it is called.
    passes: Tally = dataclasses.field(default_factory=Tally)
    used: Tally = dataclasses.field(default_factory=Tally)  # Passes whose gradient went into an update.
    discarded: Tally = dataclasses.field(default_factory=Tally)  # Passes whose gradient was cleared before one.
    cleared_at: SourceLine | None = None
    variables: set[int] = dataclasses.field(default_factory=set)
    points: list[Point] = dataclasses.field(default_factory=list)
    stride: int = 1

    def add(self, point: Point) -> None:
        """Keep every `stride`th point, and the latest."""
        if self.points and (self.passes.count - 1) % self.stride:
            dropped = self.points.pop()
            self.points[-1].take_updates(dropped)
        if len(self.points) >= MOST_POINTS and self.passes.count % (2 * self.stride) == 0:
            for kept, dropped in zip(self.points[::2], self.points[1::2], strict=False):
                kept.take_updates(dropped)
            self.points, self.stride = self.points[::2], 2 * self.stride
        self.points.append(point)
        self.passes.add(point.number)

    def loss_at_ends(self) -> tuple[float, float]:
        """The first loss, and the typical one at the end."""
        losses = [point.loss for point in self.points if math.isfinite(point.loss)] or [math.nan]
        some = max(1, len(losses) // 10)
        return losses[0], float(np.median(losses[-some:]))


@dataclasses.dataclass
class OptimiserLog:
    """An optimiser, and what its steps were."""

    kind: str
    made: SourceLine | None
    age: int  # Smaller for one that was made earlier. Variables count on the same scale.
    steps: Tally = dataclasses.field(default_factory=Tally)
    rate: float | None = None  # The learning rate of its latest step.
    highest_rate: float = 0.0
    eps: float | None = None
    maximises: bool = False
    rate_set_at: SourceLine | None = None
    stepped_at: SourceLine | None = None
    scheduled_at: SourceLine | None = None


@dataclasses.dataclass
class VariableFacts:
    """What a front end knows of a variable, apart from its numbers."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    made: SourceLine | None
    age: int = 0
    # An "input" is a bare leaf in a script that has modules. One that a module holds and does not list is "unlisted".
    role: Literal["leaf", "input", "parameter", "unlisted"] = "leaf"
    model: int = 0  # The same for all parameters of one model.
    is_pretrained: bool = False  # It was loaded, or its layer is in eval mode.
    is_copy: bool = False  # It is one side of a deepcopy.
    is_from_library: bool = False  # A library's model made it.
    built: SourceLine | None = None  # The line that led to `made`, in a function that makes an optimiser or trains.
    set_at: SourceLine | None = None  # The last write before it was first used.


@dataclasses.dataclass(eq=False)
class VariableLog:
    """What the run did with one variable."""

    index: int  # Its place in the RunHistory.
    facts: VariableFacts
    start: float | None = None  # Its first value, if all elements had the same.
    optimiser: OptimiserLog | None = None
    was_called: bool = True  # Whether its layer ever ran.
    gradients: Tally = dataclasses.field(default_factory=Tally)  # Passes that gave it one...
    nonzero: Tally = dataclasses.field(default_factory=Tally)  # ...that was not all zeros...
    varied: Tally = dataclasses.field(default_factory=Tally)  # ...and that told its units apart.
    offered: Tally = dataclasses.field(default_factory=Tally)  # Steps of an optimiser that found a gradient in it.
    assembled: Tally = dataclasses.field(default_factory=Tally)  # Those for which the script had set it by hand.
    updates: Tally = dataclasses.field(default_factory=Tally)  # Changes of its value.
    stale: Tally = dataclasses.field(default_factory=Tally)  # Updates from a gradient that had been used before.
    uphill: Tally = dataclasses.field(default_factory=Tally)  # Updates that went along the gradient...
    downhill: Tally = dataclasses.field(default_factory=Tally)  # ...and against it.
    cleared: Tally = dataclasses.field(default_factory=Tally)
    remade: Tally = dataclasses.field(default_factory=Tally)  # A new tensor took its place.
    updated_at: SourceLine | None = None
    meant_update: SourceLine | None = None  # If it never changed, a line that looks like its update.
    has_sampled_gradient: bool = False  # If not, an update may have missed the elements that are watched.
    elements_due: int = 0  # Summed over the updates: watched elements that had a gradient...
    elements_moved: int = 0  # ...and those of them that changed.
    stale_example: tuple[int, float, float] | None = None  # A pass, the norm of its gradient, and that of `.grad`.
    relu: SourceLine | None = None  # The ReLU that its layer feeds.
    units: int = 0
    dead: float = 0.0
    dead_since: int = 0  # The pass from which half of its units or more have had no gradient.
    idle_rows: tuple[int, int, int] | None = None  # An axis, and the longest range along it that never got a gradient.

    @property
    def name(self) -> str:
        return self.facts.name

    @property
    def is_trained(self) -> bool:
        """Whether it is meant to learn. An input that asks for a gradient, or is drawn anew each pass, is not."""
        is_steered = abs(self.downhill.count - self.uphill.count) > 0.6 * self.updates.count
        is_updated = bool(self.updates) and (is_steered or not self.remade)
        return self.facts.role in ("parameter", "unlisted") or self.optimiser is not None or is_updated


class Clue(NamedTuple):
    """Something that one pass showed when its ops were looked at. The whole run decides whether it is a fault."""

    kind: str
    line: SourceLine | None
    number: int
    cause: Cause
    variables: tuple[int, ...] = ()
    is_note: bool = False


@dataclasses.dataclass
class BlowUp:
    """The first pass with a NaN or an infinity, and the passes that led up to it."""

    number: int
    part: Literal["variables", "loss", "gradients"]  # The first of these that was not finite.
    variables: tuple[int, ...]
    before: list[Point]  # The last of them is the pass itself.


@dataclasses.dataclass
class RunHistory:
    """All that was seen of one run."""

    file: str
    backend: str = "numpy"
    passes: int = 0
    sites: list[SiteLog] = dataclasses.field(default_factory=list)
    variables: list[VariableLog] = dataclasses.field(default_factory=list)
    clues: list[Clue] = dataclasses.field(default_factory=list)
    walked: set[int] = dataclasses.field(default_factory=set)  # The passes whose walk gave clues.
    blow_up: BlowUp | None = None
    not_finite: Tally = dataclasses.field(default_factory=Tally)
    finite_since: int = 1  # The pass from which everything has been finite again.
    skipped: Tally = dataclasses.field(default_factory=Tally)  # Passes that overflowed under a loss scaler.
    failed_pass: int = 0  # The pass at which PyTorch raised.
    ending: Literal["running", "finished", "limit", "interrupted", "raised"] = "running"
    error: str = ""  # The last line of the traceback.
    has_exited: bool = False  # The error is a call of sys.exit.
    error_at: SourceLine | None = None
    has_more_variables: bool = False  # Than are followed.

    @property
    def checked(self) -> list[VariableLog]:
        """The variables that are trained, or all of them if none is."""
        return [log for log in self.variables if log.is_trained] or self.variables

    def names(self, variables: tuple[int, ...]) -> list[str]:
        return [self.variables[index].name for index in variables]

    def site_of(self, log: VariableLog) -> SiteLog | None:
        """The site that has trained this variable most."""
        sites = [site for site in self.sites if log.index in site.variables]
        return max(sites, key=lambda site: (site.accumulates, site.used.count, -len(site.variables)), default=None)
