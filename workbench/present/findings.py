"""Put findings into words, and merge those that differ only in their variable."""

from __future__ import annotations

import dataclasses
import string
from collections.abc import Sequence
from typing import Any

from gradwalk.model import Cause, Finding, Graph, Span, Walk
from gradwalk.model.finding import NodeId
from gradwalk.model.values import brief, index_text, number
from gradwalk.present import clauses, verdicts
from gradwalk.present.advice import advice_for
from gradwalk.present.finding_sentences import FRAMES, KINKS, SENTENCES, TITLES
from gradwalk.present.names import called, line_at, line_of, listing, located, source_lines


def worded(walk: Walk, finding: Finding) -> Finding:
    """`finding` with its title and message. One that was read from a file has them already."""
    if finding.code == "saved":
        return finding
    fill, advice = _FactFormatter(walk).fill, advice_for(walk.backend, walk.sources)
    title = fill(TITLES.get(finding.code) or TITLES[finding.kind], finding.facts)
    if finding.code in ("pruned", "symbolic_zero"):
        text, fix = verdicts.why_no_gradient(walk, walk.graph[finding.node])
        return dataclasses.replace(finding, title=title, message=f"{text} {fix}")
    spot, choice = KINKS.get(finding.facts.get("op", ""), ("0", "takes 0"))
    converts = "keeps only the values of a tensor" if walk.backend == "torch" else "turns a tensor into plain numbers"
    facts = {"title": title, "then": None, "spot": spot, "choice": choice, "converts": converts, **finding.facts}
    facts["sentence"] = fill(SENTENCES[finding.code], facts)
    keys = [*(f"in {op}" for op in facts.get("ops", ())), finding.code]
    fix = next(advice[key] for key in keys if key in advice)
    message = fill(f"{FRAMES.get(finding.kind, '{sentence}')} {fix}", facts)
    return dataclasses.replace(finding, title=title, message=message)


def note_count(walk: Walk) -> str:
    """`1 note` or `2 notes`."""
    return f"{len(walk.notes)} note{'' if len(walk.notes) == 1 else 's'}"


def place_of(walk: Walk, finding: Finding) -> str:
    """Where a finding's cause is, as `line 7`. Empty if that is not known."""
    if span := own_line(walk, finding):
        return line_at(walk.graph, span.file, span.line)
    return "" if finding.cause is None else line_of(walk.graph, walk.graph[finding.cause])


def own_line(walk: Walk, finding: Finding) -> Span | None:
    """The line of a finding that is not on its cause's line, as for a statement of the user's own backward pass."""
    cause = None if finding.cause is None else walk.graph[finding.cause].span
    if finding.line is None or (cause and (cause.file, cause.line) == (finding.file, finding.line)):
        return None
    file, line = finding.file or "", finding.line
    text = "".join(source_lines(walk.sources.get(file, ""))[line - 1 : line])
    return Span(file, line, len(text) - len(text.lstrip()), line, len(text))


class _FactFormatter(string.Formatter):
    """Fills a sentence in. A node is given by its name and a list as `a, b and c`, unless a format says otherwise."""

    def __init__(self, walk: Walk) -> None:
        self.walk = walk

    def fill(self, template: str, facts: dict[str, Any]) -> str:
        return self.vformat(template, (), facts)

    def format_field(self, fact: Any, form: str) -> str:
        match fact, form:
            case None, _:
                return ""
            case Cause(code, facts), _:
                return self.fill(SENTENCES[code], facts)
            case NodeId(), _:
                return self._node(fact, form)
            case Span(), "line":
                return line_at(self.walk.graph, fact.file, fact.line)
            case list(), "gradient":
                return f"The gradient of {self.format_field(fact, '')}" if fact else "The loss"
            case list(), "" | "located":
                return listing([self._node(id, form) for id in fact], 4 if form else 3)
            case list(), _:
                return " and ".join(self.format_field(item, form) for item in fact)
            case _, "element" | "position":
                return f" {'in element' if form == 'element' else 'at'} {index_text(fact)}" if fact else ""
            case _, "more":
                return f" and {fact} more" if fact else ""
            case _, "steps":
                return "1 step" if fact == 1 else f"{fact} steps"
            case _, "brief":
                return brief(fact, 24, 3)
        return number(fact, int(form)) if form else str(fact)  # A format that is a number counts digits.

    def _node(self, id: int, form: str) -> str:
        graph = self.walk.graph
        node, inner = graph[id], self.walk.full[id]
        match form:
            case "at":
                return located(graph, node)
            case "line":
                return line_of(graph, node)
            case "located":
                return f"{node.name}{located(graph, node)}"
            case "outer_op":
                return node.op + located(graph, node)
            case "op":
                return (node.op if node.op == inner.op else f"the {inner.op} inside {node.op}") + located(graph, node)
            case "code":
                return node.label if node.label != node.op else "input"
            case "cause":
                return clauses.cause(graph, node)
            case "fix":
                return clauses.fix(self.walk, node)
        return called(graph, node)


def merged(walk: Walk, most_names: int, findings: Sequence[Finding] | None = None) -> list[tuple[Finding, str]]:
    """Each finding with its message. Those that differ only in their variable share one, as one cut may cost many."""
    graph = walk.graph
    groups: dict[tuple, list[Finding]] = {}
    for finding in walk.findings if findings is None else findings:
        groups.setdefault((finding.kind, finding.file, finding.line, repr(_gist(graph, finding))), []).append(finding)
    told = []
    for first, *alike in groups.values():
        names = listing([called(graph, graph[other.node]) for other in alike], most_names)
        told.append((first, f"{first.message} The same goes for {names}." if alike else first.message))
    return told


def _gist(graph: Graph, finding: Finding) -> object:
    """All that a finding's message depends on, besides its variable."""
    node, culprit = graph[finding.node], graph[finding.node if finding.cause is None else finding.cause]
    if node.reason and finding.kind in ("no_gradient", "zero_gradient"):
        return node.reason, len(node.cuts), clauses.cause(graph, culprit) if node.cuts else node.cause_data
    if finding.code == "saved":  # It has no facts. But zeros that come through the same edge have one story.
        is_one_edge = sum(not graph[id].reason for id in culprit.inputs) == 1
        return finding.cause if finding.kind == "zero_gradient" and is_one_edge else finding

    def general(fact: Any) -> object:
        if isinstance(fact, Cause):
            return fact.code, [general(inner) for inner in fact.facts.values()]
        if isinstance(fact, NodeId):
            return None if fact == node.id else (graph[fact].op, graph[fact].label, graph[fact].line)
        return [general(item) for item in fact] if isinstance(fact, list) else fact

    return general(Cause(finding.code, finding.facts | {"culprit": (culprit.op, culprit.name)}))
