"""What `walk.why` says, and which cuts are alarms."""

import math
import pickle

import numpy as np
import pytest
from helpers import variable

import gradwalk as gw
from gradwalk.engine.errors import ESCAPE_ADVICE
from gradwalk.present import advice, verdicts
from gradwalk.present.explanation import explain
from gradwalk.present.findings import merged


def classifier(w, idle=None):
    logits = w * np.array([1.0, 3.0])
    accuracy = np.mean(np.argmax(logits) == np.array([1]))
    largest = np.max(logits)
    shifted = logits - gw.stop_gradient(largest)
    print(float(accuracy))
    loss = np.sum(np.exp(shifted))
    return loss if idle is None else loss * np.floor(idle * 2)


def alarms(walk):
    return [node.op for node in walk.nodes if verdicts.role(walk, node) == "cut"]


def test_a_cut_that_costs_nothing_is_quiet_and_gets_no_advice():
    walk = gw.walk(classifier, np.array([1.0, 2.0]))
    cuts = [node for node in walk.nodes if node.is_cut]
    assert [node.op for node in cuts] == ["argmax", "detach", "escape"] and alarms(walk) == []
    for node in *cuts, walk.find("largest"), walk.find("accuracy"):
        explanation = walk.explain(node.id)
        assert "harmless" in explanation.text and explanation.fix == ""


def test_only_the_costly_cut_is_an_alarm_beside_harmless_ones():
    walk = gw.walk(classifier, np.array([1.0, 2.0]), 1.3)
    assert alarms(walk) == ["floor"]
    assert "pass the gradient straight on" in walk.why("idle * 2")
    assert verdicts.why_pruned(walk, walk.find("idle")).short_blame.startswith("cut at floor on line")


@pytest.mark.filterwarnings("ignore::gradwalk.GradientWarning")
def test_a_silent_escape_is_an_alarm_though_its_variable_is_live():
    with gw.record():
        x = variable(1.0)
        loss = x * math.sin(x)
    assert alarms(gw.walk(loss)) == ["escape"]


def saved_and_opened(walk, folder):
    walk.export(folder / "walk.json")
    return gw.load_walk(folder / "walk.json")


def test_a_finding_is_data_and_keeps_its_words_when_pickled():
    walk = pickle.loads(pickle.dumps(gw.walk(lambda w: np.sum(gw.relu(w)), np.array([-1.0, -2.0]))))
    (data,), (finding,) = walk.diagnosis, walk.findings
    assert (data.code, data.facts["value"].tolist(), data.message) == ("dead_relu", [-1, -2], "")
    assert finding.title == "The gradient of w computes to zero" and "([-1, -2])" in finding.message
    assert pickle.loads(pickle.dumps(finding)).message == finding.message


@pytest.mark.parametrize(
    ("f", "count"),
    [
        (lambda a, b, c: c * (a.detach() + b.detach()), 1),
        (lambda a, b, c: c * (a.detach() + np.argmax(b)), 2),
        (lambda a, b, c: c + gw.relu(-a - b), 1),
        (lambda a, b, c: c + (a - 1) * (b - 2), 2),
    ],
    ids=["two detaches", "two causes", "one dead ReLU", "each the other's zero"],
)
def test_findings_that_differ_only_in_their_variable_are_merged(f, count, tmp_path):
    walk = gw.walk(f, 1.0, 2.0, 3.0)
    for each in walk, saved_and_opened(walk, tmp_path):
        messages = [message for _, message in merged(each, 3)]
        assert (len(each.findings), len(messages)) == (2, count)
        assert messages[0].endswith("The same goes for b.") == (count == 1)


def test_a_name_with_braces_stays_text():
    walk = gw.walk(lambda d: np.sum(gw.relu(d["{culprit}"])), {"{culprit}": np.array([-1.0])})
    assert "{culprit}" in walk.findings[0].title and "{culprit}" in walk.findings[0].message


def test_no_advice_for_pytorch_names_another_library():
    for code in advice.TORCH.keys() - ESCAPE_ADVICE.keys() | {"branch", "escape"}:
        assert "np." not in advice.TORCH[code] and "gw." not in advice.TORCH[code]


def dead_layer(w):
    hidden = gw.relu(w * -1.0)
    return np.sum(hidden + 1)


def test_why_at_the_cause_of_a_finding_gives_the_cause_and_the_fix():
    walk = gw.walk(dead_layer, np.array([1.0, 2.0]))
    assert "a dead ReLU" in walk.why("hidden") and "leak a little" in walk.why("hidden")
    assert "is live" not in walk.why("hidden")


def test_why_at_data_that_holds_a_nan_does_not_advise_training_it():
    data = np.array([1.0, np.nan])
    walk = gw.walk(lambda w: np.sum(w * data), np.array([1.0, 2.0]))
    assert walk.why("data").endswith("Clean the data first.")


def unrolled(w):
    h = w
    for _ in range(60):
        h = np.tanh(h * w)
    return h


def test_shares_are_counted_in_real_uses_however_the_graph_is_folded():
    walk = gw.walk(unrolled, 1.5)
    folded = walk.folded(range(len(walk.groups)))
    assert len(folded.nodes) < 10
    assert "in 61 shares" in explain(walk, folded[walk.find("w").id], folded).text


def test_a_cut_inside_a_closed_group_is_told_by_its_own_op():
    def pick(scores):
        return np.argmax(scores * 2) * 1.0 + other

    with gw.record():
        b, other = variable([1.0, 2.0]), variable(1.0)
        loss = pick(b) * 2
    walk = gw.walk(loss)
    folded = walk.folded(range(len(walk.groups)))
    (group,) = (node for node in folded.nodes if node.folds is not None)
    for node in group, folded[walk.find("b").id]:
        assert "returns a position, not a value" in explain(walk, node, folded).text


def test_a_constant_is_not_called_pruned():
    data = np.array([1.0, 2.0])
    walk = gw.walk(lambda w: np.sum(w * data), np.array([1.0, 2.0]))
    assert "pruned" not in walk.why("data") + str(tuple(verdicts.why_pruned(walk, walk.find("data"))))


def test_a_cut_is_not_harmless_just_because_its_variable_cannot_list_them_all():
    walk = gw.walk(lambda w, v: v * sum(w[i].detach() for i in range(300)), np.ones(300), 1.0)
    assert alarms(walk) == ["detach"] * 300


def test_a_live_nodes_path_is_the_first_of_the_shortest_that_pass_no_cut():
    def loss(x):
        cut = np.floor(x)
        far = np.tanh(x)
        first = np.sin(x)
        second = np.cos(x)
        return np.stack([cut, np.exp(far), second, first])[0]

    walk = gw.walk(loss, 0.5)
    path = walk.explain("x").path
    assert path[:2] == (walk.find("x").id, walk.find("first").id) and path[-1] == walk.graph.output
    assert explain(walk, walk.find("x"), longest_path=2).path == path[:2]
