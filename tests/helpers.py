"""What many tests share."""

import inspect
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import gradwalk as gw

EXAMPLES = Path(__file__).parent.parent / "examples"
BACKENDS = ["numpy", "numba", "cuda"]


def variable(data, dtype=None):
    return gw.tensor(data, dtype, requires_grad=True)


def finite_differences(f, x, step=1e-6):
    """The gradient of a plain NumPy function, by central differences."""
    x = np.asarray(x, float)
    nudges = step * np.eye(x.size).reshape(x.size, *x.shape)
    return np.array([(f(x + nudge) - f(x - nudge)) / (2 * step) for nudge in nudges]).reshape(x.shape)


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


def gradwalk(*arguments, cwd=None, env=None, stdin=""):
    """Run the command line as a user would."""
    command = [sys.executable, "-P", "-m", "gradwalk", *map(str, arguments)]
    environment = os.environ | (env or {})
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, env=environment, input=stdin)


def write_script(folder, body, name="model.py"):
    """A script whose first two lines are the usual imports."""
    path = folder / name
    path.write_text(f"import numpy as np\nimport gradwalk as gw\n{textwrap.dedent(body).strip()}\n", encoding="utf-8")
    return path
