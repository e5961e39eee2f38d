"""Functions that give positions, truth values, or facts about shape."""

import numpy as np

from op_samples.elementwise import named
from op_samples.table import X, fails, sample

for function in named("argmax argmin all any count_nonzero"):
    sample(function, X(2, 3))
    sample(function, X(2, 3), -1, keepdims=True)
    fails(function, X(2, 3), axis=2)
sample(np.any, X(2, 3, 4), axis=(0, 2))
sample(np.argsort, X(2, 3))
sample(np.argsort, X(3, 2), 0, kind="stable")
sample(np.argpartition, X(2, 5), 2)
sample(np.searchsorted, X(5, then=np.sort), X(2, 3), side="right")
sample(np.searchsorted, [1.0, -1.0, 0.0], X(3), sorter=[1, 2, 0])
for function in named("nonzero flatnonzero argwhere"):
    sample(function, X(2, 3))
for function in named("isclose allclose array_equal array_equiv"):
    sample(function, X(2, 3), X(3))
    sample(function, X(3), via=lambda x, f=function: f(x, x))
sample(np.isclose, X(4), X(4), 0.5, atol=1)
for function in named("shape ndim size iscomplexobj isrealobj zeros_like ones_like"):
    sample(function, X(2, 3))
sample(np.size, X(2, 3), 1)
sample(np.result_type, X(2), np.float32, via=lambda x, dtype: np.result_type(x, dtype).itemsize)
sample(np.can_cast, X(2), np.float32)
sample(np.zeros_like, X(2, 3), int, shape=(4,))
sample(np.ones_like, X(2, 3), order="C")
sample(np.empty_like, X(2, 3), via=lambda x: np.isnan(np.empty_like(x)) & False)
sample(np.full_like, X(2, 3), 1.5)
sample(np.full_like, X(2, 3), X(3), dtype=np.float64)
