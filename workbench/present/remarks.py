"""Put the findings and notes of a Check into words."""

from __future__ import annotations

import string
from typing import Any

from gradwalk.cell_names import in_cell
from gradwalk.model import Cause
from gradwalk.model.check import Check, Remark
from gradwalk.model.history import SourceLine
from gradwalk.model.values import index_text, number, shape_text
from gradwalk.present import check_sentences
from gradwalk.present.advice import advice_for
from gradwalk.present.names import line_from, lines_listed, listing
from gradwalk.present.run_sentences import FIXES, RUN_SENTENCES

SENTENCES = check_sentences.SENTENCES | RUN_SENTENCES


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 pass` or `2,000 passes`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def message(check: Check, remark: Remark) -> str:
    """A finding or a note as one paragraph."""
    return " ".join(map(Filler.of(check), remark.causes))


class Filler(string.Formatter):
    """Fills a sentence in. A list becomes `a, b and c`, and a format that is a number counts digits."""

    def __init__(self, home: str, backend: str = "numpy") -> None:
        self.home, self.backend = home, backend

    @staticmethod
    def of(check: Check) -> Filler:
        return Filler(check.file, check.history.backend if check.history else "numpy")

    def __call__(self, cause: Cause, sentences: dict[str, str] = SENTENCES) -> str:
        return self.vformat(sentences[cause.code], (), cause.facts)

    def format_field(self, fact: Any, form: str) -> str:
        if formatter := getattr(self, f"as_{form}", None):
            return formatter(fact)
        if isinstance(fact, SourceLine):  # The sentence has the word "line" itself.
            return in_cell(*fact)
        if isinstance(fact, list):
            return listing(fact, 4)
        return number(fact, int(form)) if form.isdecimal() else format(fact, form)

    # Each of these is the format of its name, as in "{names:many}".

    def as_line(self, where: tuple[str, int] | None) -> str:
        if not where:
            return "an unknown line"
        return line_from(self.home, *where)

    def as_Line(self, where: tuple[str, int] | None) -> str:
        text = self.as_line(where)
        return text[0].upper() + text[1:]

    def as_lines(self, lines: list[SourceLine]) -> str:
        return lines_listed(lines, 6)

    def as_lines_or(self, lines: list[SourceLine]) -> str:
        return lines_listed(lines, 6, "or")

    def as_at(self, index: tuple[int, ...]) -> str:
        return f" at {index_text(index)}" if index else ""

    def as_times(self, factor: float) -> str:
        if abs(abs(factor) - 1) < 1e-3:
            return "" if factor > 0 else " (negated)"
        return f" (× {number(factor, 3)})"

    def as_times_used(self, count: int) -> str:
        return {1: "once", 2: "twice"}.get(count, f"{count} times")

    def as_shape(self, shape: tuple[int, ...]) -> str:
        return f"{'of shape ' * (len(shape) > 1)}{shape_text(shape)}" if shape else "a single number"

    def as_terms(self, terms: list[tuple[str, float]]) -> str:
        return listing([f"{number(value)} through {name}" for name, value in terms], 4)

    def as_steps(self, steps: list[tuple[SourceLine, str, str, str]]) -> str:
        return "; ".join(f"from {result} to {source}, {rule}" for _, result, source, rule in steps)

    def as_many(self, names: list[str]) -> str:
        return listing(names, 8)

    def as_are(self, names: list[str]) -> str:
        return f"{listing(names, 4)} {'is' if len(names) == 1 else 'are'}"

    def as_get(self, names: list[str]) -> str:
        return f"{listing(names, 4)} {'gets' if len(names) == 1 else 'get'}"

    def as_gradients(self, names: list[str]) -> str:
        return f"the gradient{'s' * (len(names) > 1)} of {self.as_are(names)}"

    def as_passes(self, count: int) -> str:
        return counted(count, "pass", "passes")

    def as_percent(self, share: float) -> str:
        return f"{number(100 * share, 2)}%"

    def as_clause(self, title: str) -> str:
        return "the" + title[3:] if title.startswith("The ") else title.replace("No variable", "no variable")

    def as_rate(self, rate: float | None) -> str:
        return "" if rate is None else f", which is {number(rate, 3)}"

    def as_update(self, where: tuple[str, int] | None) -> str:
        return f"the update on {self.as_line(where)}" if where else "the update"

    def as_example(self, example: tuple[str, int, float, float] | None) -> str:
        if not example:
            return ""
        name, at, fresh, stored = example
        return (
            f" At pass {at} the gradient of {name} has size {number(fresh, 3)}, but its .grad has {number(stored, 3)}."
        )

    def as_clear(self, by_hand: list[str]) -> str:
        """How to clear the gradients of an optimiser or, if any are listed, of these variables."""
        if not by_hand:
            return "Call the optimiser's zero_grad() once for each update."
        if len(by_hand) > 3 or not all(map(str.isidentifier, by_hand)):
            return "After the update, set each .grad to None."
        return f"After the update, write: {' = '.join(f'{name}.grad' for name in by_hand)} = None"

    def as_cut(self, cut: Cause) -> str:
        how = " under no_grad" if cut.code in ("no_grad", "inference_mode", "set_grad_enabled") else ""
        return {"gradient": "autograd.grad"}.get(cut.code) or f"`{cut.facts['text']}`{how}"

    def as_advice(self, cut: Cause) -> str:
        return FIXES.get(cut.code) or advice_for(self.backend, [self.home]).get(cut.code, FIXES["escape"])
