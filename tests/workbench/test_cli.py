import json
import tomllib

import numpy as np
import pytest
from helpers import BACKENDS, EXAMPLES, finite_differences, gradwalk, write_script

import gradwalk as gw

SQUARE = "x = gw.tensor(3.0, requires_grad=True)\n(x * x).backward()"
TRAINING = """
    w = gw.tensor(4.0, requires_grad=True)
    for step in range(6):
        np.sqrt(w).backward()
        with gw.no_grad():
            w -= 1
        w.grad = None
"""


def explained(*arguments, **options):
    result = gradwalk("explain", "--json", *arguments, **options)
    assert result.returncode == 0, result.stderr
    data = json.loads(result.stdout, parse_constant=pytest.fail)
    return data, {node["name"]: node for node in data["nodes"]}


def test_explain_says_where_b_is_cut_and_strict_fails_on_it():
    result = gradwalk("explain", EXAMPLES / "argmax.py")
    assert result.returncode == 0
    assert "b gets no gradient: argmax on line 7 returns a position" in result.stdout
    assert gradwalk("explain", "--strict", EXAMPLES / "argmax.py").returncode == 1
    assert gradwalk("explain", EXAMPLES / "mlp.py", "--strict").returncode == 0


@pytest.mark.parametrize("backend", BACKENDS)
def test_json_of_the_example(backend):
    data, nodes = explained(EXAMPLES / "argmax.py", "--backend", backend)
    assert (data["version"], data["backend"]) == (1, backend)
    expected = {"op": "variable", "inputs": [], "shape": [2], "dtype": "float64", "line": 5, "status": "pruned"}
    expected |= {"reason": "argmax", "cuts": [nodes["pick"]["id"]], "value": [0.1, 0.2], "grad": None}
    assert {key: nodes["b"][key] for key in expected} == expected
    assert data["steps"][0]["node"] == nodes["loss"]["id"]
    (finding,) = data["findings"]
    assert (finding["kind"], finding["node"], finding["line"]) == ("no_gradient", nodes["b"]["id"], 7)
    measured = finite_differences(lambda w: np.tanh(w @ [1, 2])[1] ** 2, nodes["w"]["value"])
    np.testing.assert_allclose(nodes["w"]["grad"], measured, atol=1e-9)


def test_nothing_that_a_script_prints_spoils_the_json(tmp_path):
    body = "import atexit, os\nprint('one')\nos.write(1, b'two')\natexit.register(print, 'three')\n" + SQUARE
    result = gradwalk("explain", write_script(tmp_path, body), "--json")
    assert json.loads(result.stdout)["nodes"][0]["grad"] == 6
    assert all(word in result.stderr for word in ("one", "two", "three"))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("# first", "# -*- coding: latin-1 -*-").encode("latin-1"),
        lambda text: text.replace("# first", "\f# first").rstrip().encode(),
    ],
)
def test_a_script_as_editors_save_it(tmp_path, save):
    text = "# first\nimport gradwalk as gw\nété = gw.tensor(3.0, requires_grad=True)\nàà = été * été\nàà.backward()\n"
    path = tmp_path / "my model (2).py"
    path.write_bytes(save(text))
    _, nodes = explained(path)
    assert (nodes["été"]["grad"], nodes["àà"]["span"][1:]) == (6, [4, 5, 4, 14])


def test_a_script_runs_as_python_would_run_it(tmp_path):
    folder = tmp_path / "course work"
    folder.mkdir()
    for name in "engine", "workbench", "graphviz":
        (folder / f"{name}.py").write_text("SCALE = 10\n")
    body = """
        import os, sys, engine
        if __name__ == "__main__":
            assert os.path.basename(__file__) == "model.py" and sys.argv[1:] == ["--json", "2"]
            os.chdir(os.path.dirname(__file__))
            gw.grad(lambda x: engine.SCALE * x * float(input()))(1.0)
    """
    write_script(folder, body)
    for cwd, path in (folder, "model.py"), (tmp_path, "course work/model.py"):
        assert explained(path, "--", "--json", "2", cwd=cwd, stdin="5\n")[1]["x"]["grad"] == 50


@pytest.mark.parametrize(
    "body",
    [
        "gw.jit(gw.value_and_grad(lambda x: x * x))(3.0)",
        "gw.grad(gw.grad(lambda x: x**3 / 3))(3.0)",
        "gw.walk(lambda x: x * x, 3.0).show()",
        "import threading\nthreading.Thread(target=gw.grad(lambda x: x * x), args=[3.0]).start()",
        "while True:\n    try:\n        gw.grad(lambda x: x * x)(3.0)\n    except BaseException:\n        pass",
        SQUARE + "\nraise RuntimeError('never reached')",
    ],
)
def test_it_stops_at_the_first_outermost_query(tmp_path, body):
    assert explained(write_script(tmp_path, body))[1]["x"]["grad"] == pytest.approx(6)


@pytest.mark.parametrize(
    ("choice", "value", "kinds"),
    [([], 4, []), (["--call", "3"], 2, []), (["--until", "nan"], 0, ["inf"]), (["--call", "last"], -1, ["nan"])],
)
def test_choosing_a_call(tmp_path, choice, value, kinds):
    data, nodes = explained(write_script(tmp_path, TRAINING), *choice)
    assert (len(data["nodes"]), nodes["w"]["value"], nodes["w"]["line"]) == (2, value, 3)
    assert [finding["kind"] for finding in data["findings"]] == kinds
    assert isinstance(nodes["w"]["grad"], str) == bool(kinds)


def test_names_show_as_typed_and_control_characters_as_text(tmp_path):
    name = '"a" [b] <b>\\N 重み'
    path = write_script(tmp_path, f"gw.tensor(1.0, requires_grad=True, name={name + chr(27)!r}).backward()")
    assert f"reaches {name}\\x1b\n" in gradwalk("explain", path, env={"PYTHONIOENCODING": "ascii"}).stdout
    assert name + chr(27) in explained(path)[1]


def test_an_expression():
    _, nodes = explained("-e", "-floor(x) * y", "x=2.5", "y=3")
    assert (nodes["x"]["reason"], nodes["y"]["grad"], nodes["y"]["dtype"]) == ("zero_tangent", -2, "float64")


@pytest.mark.parametrize(
    ("body", "arguments", "words"),
    [
        (SQUARE, ["explain", "absent.py"], "no file or lesson called absent.py"),
        (SQUARE, ["chek", "model.py"], "no command, file or lesson called chek. Did you mean check?"),
        (SQUARE, ["exprot", "model.py", "-o", "out.svg"], "Did you mean export?"),
        (SQUARE, ["run", "model.py"], "no file or lesson called run"),
        (SQUARE, ["explain", "."], "is a folder"),
        (SQUARE, ["explain"], "give a script"),
        (SQUARE, ["explain", "model.py", "extra"], "go after --"),
        ("x = gw.tensor(1.0)", ["explain", "model.py"], "without a backward pass"),
        ("raise SystemExit('no data')", ["explain", "model.py"], "exited early: no data"),
        ("import os\nos._exit(7)", ["explain", "model.py"], "exit status 7"),
        ("gw.tensor([1.0, 2.0], requires_grad=True).backward()", ["explain", "model.py"], "line 3: the loss must be"),
        ("np.fft.fft(gw.tensor([1.0], requires_grad=True))", ["explain", "model.py"], "line 3: gradwalk cannot"),
        (SQUARE, ["explain", "model.py", "--call", "2"], "only 1 backward pass"),
        (SQUARE, ["explain", "model.py", "--until", "nan"], "no loss or gradient was NaN"),
        (SQUARE, ["export", "model.py", "-o", "out.bmp"], "svg"),
        (SQUARE, ["explain", "model.py", "--backend", "cuda"], "needs an NVIDIA GPU"),
        (SQUARE, ["model.py"], "needs a terminal"),
    ],
)
def test_a_problem_gets_one_line_and_a_non_zero_exit(tmp_path, body, arguments, words):
    write_script(tmp_path, body)
    result = gradwalk(*arguments, cwd=tmp_path, env={"NUMBA_ENABLE_CUDASIM": "0", "CUDA_VISIBLE_DEVICES": ""})
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert words in result.stderr


@pytest.mark.parametrize(
    ("body", "frames", "ending"),
    [
        ("def f(x):\n    return x @ np.ones(3)\ngw.grad(f)(np.ones(2))", 2, "ValueError: matmul"),
        ("np.sum(gw.tensor([1.0]), axis=3)", 1, "numpy.exceptions.AxisError"),
        ("try:\n    gw.tensor([1.0])[4]\nexcept IndexError:\n    raise KeyError('mine')", 2, "KeyError: 'mine'"),
        ("x = (1 +", 1, "SyntaxError"),
    ],
)
def test_a_script_that_raises_shows_its_own_traceback_and_none_of_ours(tmp_path, body, frames, ending):
    path = write_script(tmp_path, body)
    result = gradwalk("explain", path)
    lines = result.stderr.splitlines()
    assert result.returncode == 2
    assert [line.split('"')[1] for line in lines if line.startswith("  File")] == [str(path)] * frames
    assert lines[-1].startswith(ending)


def test_numpys_warnings_name_the_users_line(tmp_path):
    result = gradwalk("explain", write_script(tmp_path, "gw.grad(np.log)(0.0)"))
    assert result.stderr == "model.py, line 3: RuntimeWarning: divide by zero encountered in log\n"


def test_a_saved_walk_opens_without_its_script(tmp_path):
    path = write_script(tmp_path, SQUARE)
    before = gradwalk("explain", path).stdout
    assert gradwalk("export", path, "-o", tmp_path / "saved.json").returncode == 0
    path.unlink()
    lines = [line for line in before.splitlines() if "only one backward pass" not in line and "For those" not in line]
    assert gradwalk("explain", tmp_path / "saved.json").stdout.splitlines() == lines


def test_the_version_is_the_projects():
    project = tomllib.loads((EXAMPLES.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert gradwalk("--version").stdout == f"gradwalk {project['version']}\n"


def test_a_scripts_own_settings_and_modules_do_not_disturb_the_report(tmp_path):
    for module in "json", "textwrap", "string":
        (tmp_path / f"{module}.py").write_text("raise SystemExit('the wrong module was imported')")
    body = """
        w = gw.tensor([1e-200, 3.0], requires_grad=True)
        loss = np.sum(np.tanh(w) * 1e-200)
        np.seterr(all="raise")
        np.set_printoptions(precision=1)
        loss.backward()
    """
    result = gradwalk("explain", write_script(tmp_path, body))
    assert result.returncode == 0, result.stderr
    assert "gradient [1e-200, 9.866e-203]" in result.stdout


@pytest.mark.parametrize("flag", [["--call", "1"], ["--until", "nan"]])
@pytest.mark.parametrize("command", [["check"], ["--timeline"], ["export", "--timeline", "-o", "run.svg"]])
def test_a_whole_run_refuses_the_choice_of_a_pass(tmp_path, command, flag):
    result = gradwalk(*command, write_script(tmp_path, TRAINING), *flag, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"{flag[0]} chooses one pass" in result.stderr and "--passes N" in result.stderr


def test_check_offers_no_choice_of_a_pass():
    text = gradwalk("check", "--help").stdout
    assert "--passes" in text and "--call" not in text and "--until" not in text


@pytest.mark.parametrize("flag", [["--call", "2"], ["--until", "nan"]])
def test_a_source_with_no_pass_to_choose_is_shown_with_a_word_on_that(tmp_path, flag):
    (plain := tmp_path / "plain.py").write_text("w = 3.0\nloss = w * w\ndw = 2 * w\n")
    gw.walk(lambda w: w * w, 3.0).export(saved := tmp_path / "walk.json")
    for source, words in (plain, "plain NumPy"), (saved, "a saved walk"):
        result = gradwalk("explain", source, *flag)
        assert result.returncode == 0 and "gradient 6" in result.stdout
        assert f"{flag[0]} has no effect on {words}" in result.stderr
