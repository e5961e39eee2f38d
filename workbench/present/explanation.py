"""Answer "why?" for one node: how the gradient reaches it, where it stops, or what goes wrong there."""

from __future__ import annotations

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from gradwalk.model import Finding, Graph, Walk, WalkNode
from gradwalk.present.findings import merged
from gradwalk.present.names import called, listing
from gradwalk.present.verdicts import is_harmless, is_integer, why_no_gradient

MOST_SENDERS = 200  # The senders of a node's gradient that are looked at for their names.


@dataclasses.dataclass(frozen=True)
class Explanation:
    """A question about a node, and its answer."""

    question: str
    text: str
    fix: str = ""
    path: tuple[int, ...] = ()  # One way from the node towards the loss: through the cut to blame, if it is pruned.


def explain(
    walk: Walk, node: WalkNode, folded: Graph | None = None, with_findings: bool = True, longest_path: int | None = None
) -> Explanation:
    """Explain `node`. If it stands for a closed group of `folded`, the causes inside that group count as its own."""
    node = walk.find(node.id)
    graph = walk.graph if node.id in walk.graph else walk.full
    name = called(graph, node)
    findings = walk.findings if with_findings else ()
    caused = [finding for finding in findings if _is_told_at(walk, folded or graph, node, finding)]
    path = tuple(itertools.islice(_way_to_loss(walk, graph, node), longest_path))
    if caused:
        text = " ".join(message for _, message in merged(walk, 3, caused)[:2])
        return Explanation(f"What goes wrong at {name}?", text, path=path)
    if node.reason is None:
        about = [finding.message for finding in findings if finding.node == node.id]
        about += [note.message for note in walk.notes if with_findings and (folded or graph)[note.node].id == node.id]
        notes = " ".join(about)
        return Explanation(f"How does the gradient reach {name}?", _how_it_arrives(graph, node), notes, path)
    if node.is_cut and not node.is_variable:
        question = f"Why does the walk stop at {name}?"
    else:
        question = f"Why does {name} get {'a zero' if node.reason == 'zero_tangent' else 'no'} gradient?"
    return Explanation(question, *why_no_gradient(walk, node), path)


def _is_told_at(walk: Walk, graph: Graph, node: WalkNode, finding: Finding) -> bool:
    """Whether `finding` says more about `node` than its verdict does."""
    cause = finding.cause
    if cause is None and finding.kind == "wrong_gradient" and walk.first_wrong:
        cause = walk.first_wrong[0]
    is_cause = cause is not None and graph[cause].id == node.id
    if node.reason is None:
        return is_cause
    is_verdict = finding.kind in ("no_gradient", "zero_gradient")
    return not is_verdict and (is_cause or finding.node == node.id)


def _how_it_arrives(graph: Graph, node: WalkNode) -> str:
    """A sentence on where a live node's gradient comes from."""
    name, arrivals = called(graph, node), graph.arrivals[node.id]
    if node.id == graph.output:
        return f"{name} is where the backward pass starts."
    names = [called(graph, graph[graph.steps[index].node]) for index, _ in arrivals[:MOST_SENDERS]]
    senders = listing(names) if len(arrivals) <= MOST_SENDERS else f"{names[0]} and elsewhere"
    shares = f", in {len(arrivals):,} shares that add up" if len(arrivals) > 1 else ""
    return f"{name} is live: its gradient arrives from {senders or 'the loss'}{shares}."


def _way_to_loss(walk: Walk, graph: Graph, node: WalkNode) -> Iterable[int]:
    if node.reason is None:
        return _live_path(graph, node.id)
    if is_harmless(walk, node):
        return (node.id,)
    if node.is_after_cut:
        return _path(graph, graph[node.cuts[0]].id, node.id)
    if node.reason in ("constant", "unused", "unknown") and not (node.is_cut or node.cuts):
        return ()
    if node.is_cut or not node.cuts or is_integer(node):
        return _path(graph, node.id, graph.output) or (node.id,)
    cut = graph[node.cuts[0]].id
    return _path(graph, node.id, cut) + _path(graph, cut, graph.output)[1:]


def _live_path(graph: Graph, id: int) -> Iterator[int]:
    """The shortest way from a node to the loss through live nodes, if there is one."""
    while id != graph.output:
        users = [user for user in graph.users[id] if user in graph.distances]
        if not users:
            return
        yield id
        id = min(users, key=graph.distances.__getitem__)
    yield id


def _path(graph: Graph, start: int, end: int) -> tuple[int, ...]:
    """The shortest way from `start` to `end`, or () if there is none."""
    came_from: dict[int, int | None] = {start: None}
    waiting = collections.deque([start])
    while waiting and end not in came_from:
        current = waiting.popleft()
        for user in graph.users[current]:
            if user <= end and user not in came_from:
                came_from[user] = current
                waiting.append(user)
    path = [end] if end in came_from else []
    while path and (before := came_from[path[-1]]) is not None:
        path.append(before)
    return tuple(reversed(path))
