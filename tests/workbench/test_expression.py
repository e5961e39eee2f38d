import re

import numpy as np
import pytest
from helpers import gradwalk

from gradwalk.script.expression import from_line, parse_value
from gradwalk.script.source import SourceError


@pytest.mark.parametrize(
    ("line", "gradients"),
    [
        ("floor(x) * y x=2.5 y=3", {"x": 0, "y": 2}),
        ("  −x × ln(y) ÷ 2, x = 4, y = 1 ", {"x": 0, "y": -2}),
        ("sum(softmax(v, axis=0) * [1, 3]) * θ  v=[0, 0]; θ=1", {"v": [-0.5, 0.5], "θ": 2}),
        ("e * pi + loss + int(n) e=2 loss=1 n=2.5", {"e": np.pi, "loss": 1, "n": None}),
        ("x x=1", {"x": 1}),
        ("max(x, 0) + 2 * min(y, x, 5) x=-2 y=-3", {"x": 0, "y": 2}),
        ("max(v, 0) + 2 * sum(min(v, 2.0)) v=[1, 3]", {"v": [2, 1]}),
    ],
)
def test_an_expression_as_people_type_it(line, gradients):
    walk = from_line(line).walk()
    assert {x.name: None if x.grad is None else x.grad.tolist() for x in walk.graph.variables} == gradients


@pytest.mark.parametrize(
    ("line", "words", "spot"),
    [
        ("x * y x=1", "y has no value", "    ^"),
        ("1 + x^2 x=1", "Write ** for a power", "     ^"),
        ("1 + sinn(x) x=1", "Did you mean sin", "    ^^^^"),
        ("1 + 2x x=1", "is a * missing", "    ^"),
        ("x * (1 + x x=1", "never closed", "    ^"),
        ("x + * 2 x=1", "Invalid syntax", "    ^"),
        ("np.sin(x) x=1", "Write sin(…)", "^^^^^^"),
        ("x(2) x=1", "not a function", "^"),
        ("重 + 'a' 重=1", "not arithmetic", "     ^^^"),
        ("open(x) x=1", "no function called open", "^^^^"),
        ("x.real x=1", "not arithmetic", "^^^^^^"),
        ("1 + sum(v @ w) v=[1,2] w=[1,2,3]", "cannot be computed", "        ^^^^^"),
        ("x + 9**9**9 x=1", "cannot be computed", "    ^^^^^^^"),
        ("v * 2 v=[1,2]", "sum(…)", "^^^^^"),
        ("x x=2,5", "decimals with a point", "^^^"),
        ("x x=[[1],[1,2]]", "same length", "^" * 11),
    ],
)
def test_a_mistake_gets_a_pointer_to_the_spot(line, words, spot):
    with pytest.raises(SourceError) as error:
        from_line(line)
    assert words in str(error.value)
    assert str(error.value).splitlines()[-1] == f"  {spot}"


@pytest.mark.parametrize("line", ["", "x" + " + x" * 300 + " x=1"])
def test_an_empty_or_enormous_expression_is_refused(line):
    with pytest.raises(SourceError):
        from_line(line)


def test_values():
    assert parse_value(" [[1, -2], [+3, 4]] ").tolist() == [[1, -2], [3, 4]]
    assert parse_value("-inf") == -np.inf


@pytest.mark.parametrize("command", ["explain", "check"])
def test_a_report_prints_the_line_that_it_cites_and_its_advice_can_be_typed_back(command):
    text = " ".join(gradwalk(command, "-e", "floor(x) * y", "x=2.5", "y=3").stdout.split())
    assert "floor on line 3" in text and " 3 loss = floor(x) * y " in text
    advised = re.search(r"straight on: (.*?\))\.", text)[1]
    assert from_line(f"({advised}) * y x=2.5 y=3").walk().find("x").grad == 3


@pytest.mark.parametrize(
    "line",
    [
        "argmax(v) * y v=[1,2] y=1",
        "(x > 1) * y x=2 y=1",
        "int(x) * y x=2.5 y=1",
        "where(x > 0, sqrt(x), 0) x=-1",
        "log(x) x=0",
        "sqrt(x) x=0",
        "exp(x) x=1000",
        "relu(x) x=-1",
        "1 + 2",
    ],
)
def test_advice_for_an_expression_names_no_module(line):
    findings = from_line(line, quiet=True).walk().findings
    assert findings and not any(re.search(r"\b(np|gw)\.", finding.message) for finding in findings)
