"""`%%gradwalk`, the Python API and the command line, in the cells of one real kernel."""

import html
import json
import sys

import pytest
from notebooks import kernel_in

LAYERS = """
import numpy as np

def squash_back(upstream, out):
    return upstream * out * (1 + out)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("kernel")


@pytest.fixture(scope="module")
def kernel(folder):
    with kernel_in(folder) as run:
        yield run


@pytest.fixture
def cell(kernel):
    """Runs a cell that must not fail, after the imports in a notebook with no other names."""

    def run(text):
        output = kernel(text)
        assert output.error is None, output.text + output.traceback
        return output

    run("%reset -f\nimport numpy as np\nimport gradwalk as gw\n%reload_ext gradwalk")
    return run


def value(output):
    return output.shown[-1]["text/plain"]


def page(output):
    return html.unescape(output.shown[-1]["text/html"])


def test_a_walk_names_its_cells_and_shows_as_a_page_and_a_figure(cell):
    first = cell("\n\n\ndef pick(s):\n    return s[np.argmax(s + b)]").count
    second = cell("""
        with gw.record():
            w, b = gw.tensor([1.0, 2.0], requires_grad=True), gw.tensor([0.1, 0.2], requires_grad=True)
            loss = pick(w) ** 2
        walk = gw.walk(loss)
        walk.show()
    """)
    assert f"argmax on line 4 of cell [{first}]" in page(second) and "ipykernel_" not in page(second)
    assert f"line 3 of cell [{second.count}]" in second.shown[0]["image/svg+xml"]
    assert value(second) == f"<Walk of cell [{second.count}]: The gradient reaches w, but not b>"


def test_warnings_and_errors_name_the_cell(cell, kernel):
    warned = cell("import math\nx = gw.tensor(1.0, requires_grad=True)\n(x * math.sin(x)).backward()")
    assert f"cell [{warned.count}], line 3: " in warned.text and "ipykernel_" not in warned.text
    failed = kernel("\n\ngw.walk(3.0)")
    assert f"cell [{failed.count}], line 2: gw.walk takes a loss" in failed.traceback


def test_traced_reads_functions_from_several_cells(cell):
    helper = cell("import math\n%pwd\ndef wave(x):\n    y = math.sin(x)\n    return y").count
    cell("def f(x):\n    out = np.zeros(2)\n    out[0] = wave(x)\n    return out.sum()")
    assert float(cell("print(float(gw.grad(gw.traced(f))(0.0)))").text) == 1
    assert cell("print(gw.walk(gw.traced(f), 0.0).find('y').span[:2])").text == f"('cell [{helper}]', 4)\n"


def test_the_magic_walks_a_pass_and_lets_the_cell_finish(cell):
    cell("w = gw.tensor(3.0, requires_grad=True)")
    output = cell("""
        %%gradwalk explain --call 2 --json
        for step in range(4):
            loss = w * w
            loss.backward()
            with gw.no_grad():
                w -= 0.25 * w.grad
            w.grad = None
    """)
    nodes = {node["name"]: node for node in json.loads(output.text)["nodes"]}
    assert (nodes["w"]["value"], nodes["w"]["grad"], nodes["loss"]["line"]) == (1.5, 3.0, 3)
    assert value(cell("step, float(w.detach())")) == "(3, 0.1875)"
    assert cell("from gradwalk.engine.core.scope import current\nprint(current().tape)").text == "None\n"


def test_the_magic_walks_a_loss_with_no_backward_call_and_shows_the_last_value(cell, folder):
    output = cell("%%gradwalk\nx = gw.tensor(2.0, requires_grad=True)\nloss = np.floor(x) * 3\n'last'")
    assert output.shown[0]["text/plain"] == "'last'" and f"floor on line 3 of cell [{output.count}]" in page(output)
    cell("%%gradwalk export -o 'my walk.json'\n(x * x).backward()")
    assert json.loads((folder / "my walk.json").read_bytes())["nodes"][0]["grad"] == 4


def test_the_magic_follows_a_run(cell):
    loop = "for i in range(50):\n    (w * w).backward()\n    with gw.no_grad():\n        w -= 0.01 * w.grad"
    cell("w = gw.tensor(3.0, requires_grad=True)")
    checked = cell(f"%%gradwalk check --passes 20\n{loop}")
    assert checked.text.startswith(f"cell [{checked.count}]: the gradient of w is never cleared (20 passes)")
    assert "no findings" in cell(f"%%gradwalk check --ignore not_cleared --passes 9\nw.grad = None\n{loop}").text
    assert "never cleared (50 passes)" in page(cell(f"%%gradwalk --timeline\n{loop}"))


def test_the_magic_follows_pytorch_and_leaves_it_as_it_was(cell, kernel):
    pytest.importorskip("torch")
    state = (
        "(torch.autograd.backward, torch.nn.Module.__call__, torch._C._len_torch_function_stack(), [*sys.meta_path])"
    )
    made = cell("""
        import sys, torch
        class Net(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.gate, self.head = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)
            def forward(self, x):
                return self.head(x)[self.gate(x).argmax()]
        net = Net()
    """).count
    cell(f"before = {state}")
    explained = cell("%%gradwalk explain\nloss = net(torch.ones(2))\nloss.backward()").text
    assert "gate.weight gets no gradient" in explained and f"line 7 of cell [{made}]" in explained
    failed = kernel("%%gradwalk explain\nwith torch.no_grad():\n    loss = net(torch.ones(2))\nloss.backward()")
    assert failed.error == "RuntimeError" and "no_grad" in failed.text
    assert value(cell(f"net.head.bias.grad.sum().item(), before == {state}")) == "(1.0, True)"


def test_the_magic_checks_homework_that_earlier_cells_define(cell):
    cell("""
        rng = np.random.default_rng(0)
        X, y = rng.normal(size=(6, 3)), rng.normal(size=(6, 2))
        squash = lambda z: np.tanh(z)
        class Layer:
            def __init__(self):
                self.W = rng.normal(size=(3, 2))
            def forward(self, x):
                self.x, self.out = x, squash(x @ self.W)
                return self.out
    """)
    method = (
        "def backward(self, dout):\n    dz = dout * (1 - {})\n    self.dW = self.x.T @ dz\nLayer.backward = backward"
    )
    wrong = cell(method.format("self.out")).count
    cell("layer = Layer()\nstart, runs = layer.W.copy(), []")
    step = """
        %%gradwalk check
        runs.append(open('log.txt', 'a').write('x'))
        out = layer.forward(X)
        loss = np.sum((out - y) ** 2)
        layer.backward(2 * (out - y))
        layer.W -= 0.1 * layer.dW
    """
    report = " ".join(cell(step).text.split())
    assert f"With `dz = dout * (1 - self.out ** 2)` on line 2 of cell [{wrong}], every gradient is right." in report
    once = "runs, open('log.txt').read(), np.allclose(layer.W, start - 0.1 * layer.dW), type(loss).__name__"
    assert value(cell(once)) == "([1], 'x', True, 'float64')"
    cell(method.format("self.out**2"))
    assert "the gradient of layer.W is right." in cell(step).text


def test_the_magic_steps_through_homework_in_the_users_module(cell, folder):
    (folder / "layers.py").write_text(LAYERS)
    cell("from layers import *\nx = np.array([0.5, -1.0])")
    output = cell("%%gradwalk\nout = 1 / (1 + np.exp(-x))\nloss = out.sum()\ndx = squash_back(np.ones(2), out)")
    assert "The gradient of x is wrong" in page(output) and "out * (1 - out)" in page(output)


PENALISED = """
    %%gradwalk check
    dout = 2 * (out - y) / 6
    dW2 = h.T @ dout
    dz = (dout @ W2.T) * {slope}
    dW1 = X.T @ dz + 0.2 * W1
"""
DATA = "rng = np.random.default_rng(0)\nX, y, W1, W2 = (rng.normal(size=x) for x in [(6, 3), (6, 1), (3, 4), (4, 1)])"


def test_the_forward_pass_may_be_in_an_earlier_cell(cell):
    cell(DATA)
    cell("z = X @ W1\nh = np.tanh(z)\nout = h @ W2\nloss = np.mean((out - y) ** 2) + 0.1 * np.sum(W1**2)")
    assert "With `dz = dout @ W2.T * (1 - h ** 2)` on line 4" in cell(PENALISED.format(slope="(1 - z**2)")).text
    assert "the gradients of W1 and W2 are right" in cell(PENALISED.format(slope="(1 - h**2)")).text


def test_a_right_line_is_not_blamed_for_a_forward_pass_that_cannot_be_run_again(cell, kernel):
    cell(DATA)
    noisy = cell("h = X @ W1 + rng.normal(size=(6, 4))\nout = h @ W2").count
    cell("loss = np.mean((out - y) ** 2) + 0.1 * np.sum(W1**2)")
    output = kernel(PENALISED.format(slope="1"))
    assert output.error == "UsageError" and f"W1 may go through h (line 1 of cell [{noisy}])" in output.text


LINEAR = """
    rng = np.random.default_rng(0)
    A, t = rng.normal(size=(6, 3)), rng.normal(size=(6, 2))
    class Linear:
        def __init__(self, i, o):
            self.W, self.b = rng.normal(size=(i, o)), np.zeros(o)
        def forward(self, x):
            self.x = x
            return x @ self.W + self.b
        def backward(self, dout):
            self.dW = self.x.T @ dout
            self.db = dout.{}(axis=0)
            return dout @ self.W.T
    class Model:
        def __init__(self):
            self.l1, self.l2 = Linear(3, 4), Linear(4, 2)
            self.l1.owner = self
        def forward(self, x):
            return self.l2.forward(self.l1.forward(x))
        def backward(self, g):
            return self.l1.backward(self.l2.backward(g))
"""
THROUGH = "%%gradwalk check\no = {0}.forward(A)\nloss = np.sum((o - t) ** 2)\ndA = {0}.backward(2 * (o - t))"


def prose(output):
    return " ".join(output.text.split())


@pytest.mark.parametrize(
    ("made", "model"),
    [
        ("m = Model()", "m"),
        ("nets = [Linear(3, 2), Linear(3, 2)]", "nets[1]"),
        ("deep = {'a': [[({'b': [Model()]},)]]}", "deep['a'][0][0][0]['b'][0]"),
        ("import collections\nqueue = collections.deque([Model()])", "queue[0]"),
    ],
)
def test_parameters_are_judged_at_any_depth_of_an_earlier_value(cell, made, model):
    home = cell(LINEAR.format("mean")).count
    cell(made)
    for _ in range(2):  # The second time, the layers hold the values of the first.
        report = prose(cell(THROUGH.format(model)))
        assert f"With `self.db = dout.sum(axis=0)` on line 11 of cell [{home}], every gradient is right." in report


def test_right_nested_parameters_are_named(cell):
    cell(LINEAR.format("sum"))
    cell("m = Model()")
    for _ in range(2):
        checked = json.loads(cell(THROUGH.format("m").replace("check", "check --json")).text)
        assert not checked["findings"]
        assert sorted(checked["checked"]) == ["A", "self.W #1", "self.W #2", "self.b #1", "self.b #2"]
    step = "\nfor l in (m.l1, m.l2):\n    l.W -= 0.01 * l.dW\n    l.b -= 0.01 * l.db"
    report = prose(cell(THROUGH.format("m") + step))
    assert "self.W #1" in report and "are right" in report and "an input" not in report


def test_an_object_in_a_list_may_keep_its_gradient_to_itself(cell):
    cell("""
        rng = np.random.default_rng(0)
        A, t = rng.normal(size=(6, 3)), rng.normal(size=(6, 2))
        class Net:
            def __init__(self):
                self.W = rng.normal(size=(3, 2))
            def loss(self, x, y):
                self.error = x @ self.W - y
                return np.sum(self.error**2)
            def backward(self, x):
                self.dW = 2 * x.T @ self.error
        net2 = [Net(), Net()]
    """)
    assert "the gradient of self.W is right" in cell("%%gradwalk check\nnet2[0].loss(A, t); net2[0].backward(A)").text


@pytest.mark.parametrize(
    ("forward", "backward"),
    [
        ("h = np.tanh(A @ W)", "dW = A.T @ (2 * (h - t) * (1 - h**2))\nW -= 0.01 * dW"),
        ("h = m.forward(A)", "m.backward(2 * (h - t))\nm.l1.W -= 0.01 * m.l1.dW"),
    ],
)
def test_a_stale_forward_pass_is_named_and_the_advice_works(cell, kernel, forward, backward):
    cell(LINEAR.format("sum"))
    cell("W, m = rng.normal(size=(3, 2)), Model()")
    forward += "\nloss = np.sum((h - t) ** 2)"
    home = cell(forward).count
    assert " right." in prose(cell(f"%%gradwalk check\n{backward}"))
    for options in ("", " --loss loss"):
        output = kernel(f"%%gradwalk check{options}\n{backward}")
        assert output.error == "UsageError" and "--loss" not in output.text and "cell too" not in output.text
        assert f"The forward values of cell [{home}], such as h, no longer follow" in output.text
    cell(forward)
    assert " right." in prose(cell(f"%%gradwalk check\n{backward}"))


def test_a_stale_forward_pass_is_named_when_it_hides_only_some_gradients(cell, kernel):
    cell(DATA)
    home = cell("h = np.tanh(X @ W1)\nout = h @ W2\nloss = np.mean((out - y) ** 2)").count
    cell("W1 -= 0.1")
    output = kernel(PENALISED.format(slope="(1 - h**2)").replace(" + 0.2 * W1", ""))
    assert f"The forward values of cell [{home}], such as h, no longer follow" in output.text


def test_a_random_forward_pass_is_not_called_stale(cell, kernel):
    cell(DATA)
    noisy = cell("h = X @ W1 + rng.normal(size=(6, 4))\nloss = np.sum(h**2)").count
    output = kernel("%%gradwalk check\ndW1 = X.T @ (2 * h)\nW1 -= 0.01 * dW1")
    assert f"W1 may go through h (line 1 of cell [{noisy}])" in output.text and "--loss" not in output.text


def test_an_optimiser_of_an_earlier_cell_counts_only_if_it_is_used(cell):
    pytest.importorskip("torch")
    cell("""
        import torch
        torch.manual_seed(0)
        X, old, new = torch.randn(16, 3), torch.nn.Linear(3, 1), torch.nn.Linear(3, 1)
        first, second = torch.optim.SGD(old.parameters(), 0.05), torch.optim.SGD(new.parameters(), 0.05)
    """)
    loop = (
        "%%gradwalk check --json\nfor i in range(20):\n    new.zero_grad()\n    (new(X) ** 2).mean().backward()\n    "
    )
    right = json.loads(cell(loop + "second.step()").text)
    assert (right["checked"], right["findings"]) == (["new.weight", "new.bias"], [])
    assert json.loads(cell(loop + "pass").text)["findings"]
    cell("del second")
    assert json.loads(cell(loop + "first.step()").text)["findings"]


def test_an_object_of_a_class_that_was_defined_again_is_refused(cell, kernel):
    cell("class Net:\n    w = 1.0\nnet = Net()")
    cell("class Net:\n    w = 2.0")
    output = kernel("%%gradwalk check\nloss = net.w**2")
    assert output.error == "UsageError" and "Run the cell that makes net once more." in output.text


@pytest.mark.parametrize(
    ("text", "said", "has_run"),
    [
        ("%%gradwalk --cal1 2\nran = 1", "unrecognized arguments: --cal1", False),
        ("%%gradwalk check --ignore typo\nran = 1", "typo", False),
        ("%%gradwalk check --call 2\nran = 1", "--call chooses one pass", False),
        ("%%gradwalk export -o walk.doc\nran = 1", "there is no format called doc", False),
        ("%%gradwalk --timeline\nran = 1", "A timeline needs PyTorch or gradwalk's tensors", False),
        ("%%gradwalk\nran = 1\nx = (", ']", line 3\n    x = (\n', False),
        ("%gradwalk", "with two signs", False),
        ("%%gradwalk\nran = gw.tensor(1.0)", "ran to its end without a backward pass", True),
        ("%%gradwalk check\nran = gw.tensor(1.0)", "ran no backward pass", True),
        ("%%gradwalk check\nran = 1.0", "Put the forward pass in this cell", True),
        ("%%gradwalk explain --strict\nran = gw.grad(np.floor)(1.5)", "has a finding", True),
    ],
)
def test_the_magic_says_what_it_cannot_do(cell, kernel, text, said, has_run):
    output = kernel(text)
    assert output.error == "UsageError" and said in output.text
    assert value(cell("'ran' in dir()")) == str(has_run)


def test_a_cell_that_raises_shows_its_pass_and_its_own_error(cell, kernel):
    output = kernel("%%gradwalk\nx = gw.tensor(2.0, requires_grad=True)\n(x * x).backward()\n1 / 0")
    assert output.error == "ZeroDivisionError" and "The gradient reaches x" in page(output)
    assert "magic.py" not in output.traceback


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("!{python} -m gradwalk argmax", "b gets no gradient: argmax on line 7"),
        ("!{python} -m gradwalk", "gradwalk lessons"),
        ("!{python} -m gradwalk --timeline script.py", "script.py: no findings in 1 pass"),
        ("!{python} script.py", "script.py: The gradient reaches x"),
        ("%run -m gradwalk argmax", "b gets no gradient: argmax on line 7"),
    ],
)
def test_a_full_screen_command_prints_text(cell, folder, command, said):
    (folder / "script.py").write_text("import gradwalk as gw\ngw.grad(abs)(1.0)\ngw.walk(lambda x: x * x, 3.0).show()")
    printed = cell(command.format(python=f'"{sys.executable}"')).text
    assert said in printed and "\x1b" not in printed
