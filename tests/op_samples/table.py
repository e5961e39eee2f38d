"""How a sample is written: `sample(np.sum, X(2, 3), axis=0)`, where each `X` stands for an array to differentiate."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable

import numpy as np


class X:
    """Random values between two bounds. `then` turns them into, say, a positive definite matrix."""

    def __init__(self, *shape, within=(-2, 2), then=None):
        self.shape, self.within, self.then = shape, within, then

    def draw(self, rng):
        values = np.asarray(rng.uniform(*self.within, self.shape))
        return self.then(values) if self.then else values

    def __repr__(self):
        return f"X{self.shape}"


def positive(*shape):
    return X(*shape, within=(0.5, 2.5))


def replace_inputs(tree, replacement):
    if isinstance(tree, dict):
        return {key: replace_inputs(value, replacement) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return type(tree)(replace_inputs(part, replacement) for part in tree)
    return replacement(tree) if isinstance(tree, X) else tree


@dataclasses.dataclass(repr=False)
class Sample:
    function: Callable
    arguments: tuple
    reference: Callable  # Runs on plain arrays, without gradwalk.

    def draw(self):
        rng, arrays = np.random.default_rng(0), []
        replace_inputs(self.arguments, lambda x: arrays.append(x.draw(rng)))
        return arrays

    def ours(self, *arrays):
        return self.call(self.function, arrays)

    def theirs(self, *arrays):
        return self.call(self.reference, arrays)

    def call(self, function, arrays):
        """The results, as a flat list."""
        supply = iter(arrays)
        args, kwargs = replace_inputs(self.arguments, lambda x: next(supply))
        result = function(*args, **kwargs)
        return list(result) if isinstance(result, list | tuple) else [result]

    def __repr__(self):
        return f"{self.function.__name__}{self.arguments}"


SAMPLES = defaultdict(list)
FAILURES = defaultdict(list)
REFERENCES = {}  # For the functions that NumPy lacks.


def sample(function, *args, via=None, **kwargs):
    """`via` is another way to reach `function`, such as a method or an operator."""
    called = via or function
    SAMPLES[function].append(Sample(called, (args, kwargs), REFERENCES.get(called, called)))


def fails(function, *args, **kwargs):
    FAILURES[function].append(Sample(function, (args, kwargs), function))
