"""What `gradwalk check` prints and returns, and that a traced script behaves as the plain one does."""

import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from helpers import EXAMPLES, gradwalk

import gradwalk as gw
from gradwalk.present import check_sentences, run_sentences

PAGE = (Path(__file__).parents[3] / "docs" / "check.md").read_text(encoding="utf-8")
HOMEWORK, SESSION = re.findall(r"```(?:python|console)\n(.*?)```", PAGE, re.DOTALL)
RIGHT = HOMEWORK.replace("z**2", "h**2")
LAYER = """
    x, w, dout = np.array([1.0, 2.0]), np.array([0.5, -1.0]), np.array([3.0, 4.0])
    out = np.sin(x * w)
    dw = dout * np.cos(x * w) * x
"""


@pytest.fixture
def check(tmp_path):
    def result(text, *options, command="check"):
        (tmp_path / "homework.py").write_text(
            f"{'import numpy as np' * (text[0] == chr(10))}{textwrap.dedent(text)}", "utf-8"
        )
        return gradwalk(command, "homework.py", *options, cwd=tmp_path)

    return result


def test_the_page_shows_what_is_printed_and_the_file_is_left_alone(check, tmp_path):
    result = check(HOMEWORK)
    assert (result.returncode, result.stdout) == (1, SESSION.partition("\n")[2])
    assert (tmp_path / "homework.py").read_text("utf-8") == HOMEWORK


def test_json_names_the_line_and_what_was_checked(check):
    data = json.loads(check(HOMEWORK, "--json").stdout)
    assert (data["version"], data["checked"], data["notes"]) == (1, ["W1", "W2"], [])
    assert [(x["kind"], x["line"], x["pass"]) for x in data["findings"]] == [("wrong_gradient", 16, 1)]


def test_an_endless_training_loop_is_stopped_and_that_is_said(check):
    result = check(RIGHT.replace("for step in range(10_000)", "while True"))
    assert result.returncode == 0 and "W1 and W2 are right" in result.stdout and "was stopped at" in result.stdout


def test_the_walk_has_the_scripts_values_beside_the_true_gradients(check, tmp_path):
    assert check(HOMEWORK, "-o", "walk.json", command="export").returncode == 0
    walk = gw.load_walk(tmp_path / "walk.json")
    id, given = walk.first_wrong
    z, h = walk.find("z"), walk.find("h")
    assert (id, given.span.line, walk.findings[0].line) == (z.id, 16, 16)
    np.testing.assert_allclose(z.grad, h.grad / np.cosh(z.value) ** 2)
    np.testing.assert_allclose(given.value, h.grad * (1 - z.value**2))
    assert "✗ line 16: dz = dh * (1 - z**2)" in check(HOMEWORK, command="explain").stdout


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\n    print(np.arange(3.0) * 2)", "ran to its end without a backward pass"),
        ("\n    import sys\n    for x in np.ones(2):\n        sys.exit(0)", "exited at homework.py, line 4 without"),
        ("\n    x, y = 2, 3\n    dx = y", "written as 2.0 and not 2"),
        (HOMEWORK.replace("z = x @ W1", "z = np.fft.fft(x @ W1).real"), None),
        (RIGHT.replace("x.T @ dz", "x @ dz"), 'homework.py", line 17'),
        ("\n    x = (", "SyntaxError"),
    ],
    ids=["no gradient", "exit", "whole numbers", "not followed", "wrong shape", "not Python"],
)
def test_what_is_not_compared_does_not_pass(check, text, said):
    result = check(text, "--json")
    data = json.loads(result.stdout)
    assert "W1" not in data["checked"] and not data["findings"] and "gradwalk/" not in result.stderr
    if said:
        assert result.returncode == 2 and said in result.stderr
    else:
        assert "goes through fft (homework.py, line 8)" in data["notes"][0]["message"]


def test_the_loss_can_be_named(check):
    text = RIGHT.replace(
        "    loss = np.mean((out - y) ** 2)", "    loss, fit = np.mean(abs(out - y)), np.mean((out - y) ** 2)"
    )
    assert [check(text, *options).returncode for options in ([], ["--loss", "fit"], ["--loss", "out"])] == [1, 0, 2]


def test_a_failed_import_after_the_pass_loses_nothing(check):
    result = check(LAYER + "    import no_such_plotting_library\n")
    assert result.returncode == 0 and "of w is right" in result.stdout and "ModuleNotFoundError" in result.stderr


def test_a_right_factor_is_not_dropped_to_match_a_term_that_lacks_it(check):
    result = check("""
        rng = np.random.default_rng(0)
        X, y, w = rng.normal(size=(6, 3)), rng.normal(size=6), rng.normal(size=3)
        loss = np.sum((X @ w - y) ** 2) + 0.1 * np.sum(w**2)
        from_data = X.T @ (X @ w - y)
        dw = 2 * (0.1 * w)
        dw += from_data
    """)
    assert result.returncode == 1 and "leaves out a constant factor" in result.stdout


def test_repairs_are_tried_on_a_slice_of_a_slice(check):
    result = check("""
        x, w = np.random.default_rng(0).normal(size=(4, 4)), np.ones((2, 2))
        loss = np.sum(np.sin(x[1:, 1:][:2, :2] * w))
        dw = np.sin(x[1:, 1:][:2, :2] * w) * x[1:, 1:][:2, :2]
    """)
    assert result.returncode == 1 and "SyntaxError" not in result.stdout + result.stderr


def test_a_buffer_of_many_elements_is_followed(check):
    result = check("""
        X, w = np.random.default_rng(0).normal(size=(1200, 2)), np.ones(2)
        out = np.zeros(1200)
        for i in range(1200):
            out[i] = X[i] @ w
        dout = np.linspace(-1, 1, 1200)
        dw = X.T @ dout
    """)
    assert result.returncode == 0 and "of w is right" in result.stdout


def test_trying_repairs_writes_no_file_again(check, tmp_path):
    assert check("print('ran', file=open('log', 'a'))\n" + HOMEWORK).returncode == 1
    assert (tmp_path / "log").read_text() == "ran\n"


def test_a_traced_script_prints_what_the_plain_one_does(check, tmp_path):
    result = check(
        LAYER
        + """
    import collections, dataclasses, json, math
    Pair = collections.namedtuple("Pair", "a b")
    @dataclasses.dataclass
    class Box:
        value: float = 0.5
        def __add__(self, other):
            return Box(self.value + other.value)
    def halves(values):
        yield from (v / 2 for v in values)
    first, *rest = halves(out)
    (a, b), c = x, out
    view = x[::-1]
    view[0] += math.sqrt(b)
    print(Box() + Box(), Pair(first, rest), {0.1 * 3: c}, "%r" % (0.5 * 4), f"{x=} {a:.1f}")
    print(type(a), json.dumps(x.tolist()))
    print(isinstance(out, np.ndarray), np.isscalar(first), (np.float32(2) * 0.1).dtype, [0.0] * 2)
    print(max(w), round(1.5 * 3))
    match (w * 2).tolist():
        case [1.0, last]:
            print(last)
    try:
        1.0 / (2.0 - 2.0)
    except ZeroDivisionError as error:
        print(error)
    """
    )
    plain = subprocess.run([sys.executable, "homework.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stderr == plain.stdout and result.returncode == 0


@pytest.mark.parametrize(
    "saved", [lambda x: b"\xef\xbb\xbf" + x, lambda x: x.replace(b"\n", b"\r\n").replace(b"    ", b"\t")]
)
def test_a_file_from_windows_gives_the_same_line(run, tmp_path, saved):
    (tmp_path / "my homework.py").write_bytes(saved(HOMEWORK.encode()))
    (finding,) = run(tmp_path / "my homework.py").findings
    assert (finding.line, finding.causes[-1].code) == (16, "repair")


def test_a_script_with_tensors_gets_the_findings_of_one_pass():
    result = gradwalk("check", EXAMPLES / "argmax.py", "--json")
    data = json.loads(result.stdout)
    assert result.returncode == 1 and [(x["kind"], x["line"]) for x in data["findings"]] == [("no_gradient", 7)]
    assert (data["checked"], data["notes"]) == (["w", "b"], [])


def test_no_sentence_of_a_run_hides_one_of_a_pass_written_by_hand():
    assert check_sentences.SENTENCES.keys() & run_sentences.RUN_SENTENCES.keys() == set()


@pytest.mark.parametrize(("upstream", "notes"), [("dh", [("not_compared", 8)]), ("dz", [])])
def test_a_wrong_gradient_that_is_never_applied_gets_a_note(check, upstream, notes):
    result = check(
        f"""
        A, W, c = np.linspace(0, 1, 18).reshape(6, 3), np.linspace(-1, 2, 6).reshape(3, 2), np.zeros(2)
        h = np.tanh(A @ W + c)
        loss = np.mean(h**2)
        dh = 2 * h / h.size
        dz = dh * (1 - h**2)
        dW = A.T @ dz
        dc = {upstream}.sum(0)
        W -= 0.5 * dW
        """,
        "--json",
    )
    data = json.loads(result.stdout)
    assert data["checked"] == ["W"] and [(x["kind"], x["line"]) for x in data["notes"]] == notes


def test_the_factor_of_a_second_exercise_is_noted(check):
    result = check("""
        v = np.array([0.5, 2.0])
        loss = np.sum(v**3)
        dv = 3 * v**2
        w = np.array([1.0, 2.0, 3.0])
        loss = np.mean(np.sin(w))
        dw = np.cos(w)
    """)
    assert result.returncode == 0 and "The gradient of w is 3 times the true one" in result.stdout


CIRCUIT = """
    x, y, z = -2.0, 5.0, -4.0
    q = x + y
    f = q * z
    dfdz = q
    dfdq = z
    dfdx = 1.0 * dfdq
    dfdy = 1.0 * dfdq
"""


def test_a_gradient_may_be_a_value_of_the_forward_pass(check):
    data = json.loads(check(CIRCUIT, "--json").stdout)
    assert (sorted(data["checked"]), data["findings"]) == (["x", "y", "z"], [])
    data = json.loads(check(CIRCUIT.replace("dfdq = z", "dfdq = q"), "--json").stdout)
    assert [x["line"] for x in data["findings"]] == [6]


@pytest.mark.parametrize(
    ("ignored", "count"), [("wrong_gradient", 0), ("wrong_gradient:W1", 0), ("wrong_gradient:W2", 1)]
)
def test_text_json_and_status_agree_on_what_is_ignored(check, ignored, count):
    text, data = check(HOMEWORK, "--ignore", ignored), check(HOMEWORK, "--ignore", ignored, "--json")
    assert text.returncode == data.returncode == len(json.loads(data.stdout)["findings"]) == count
    assert [words in text.stdout for words in ("is wrong", "✗", "is right")] == [bool(count)] * 3
    assert ("(1 ignored)" in text.stdout) == (not count)


def test_a_figure_writes_the_code_in_a_finding_without_backticks(check, tmp_path):
    assert check(HOMEWORK, "-o", "figure.svg", command="export").returncode == 0
    figure = (tmp_path / "figure.svg").read_text(encoding="utf-8")
    assert "z should be h" in figure and "`" not in figure
