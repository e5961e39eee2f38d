"""The functions of `np.linalg`."""

import numpy as np
from numpy import linalg

from op_samples.table import X, fails, sample


def regular(*shape):
    """Far from singular. It is positive definite too, whichever triangle is read."""
    return X(*shape, within=(-0.7, 0.7), then=lambda a: a + np.diag(np.arange(shape[-1]) + 2.0))


def squared(function):
    """LAPACK may flip the sign of a vector when its input is nudged. Squaring hides that."""
    return lambda *args, **kwargs: [part * part for part in function(*args, **kwargs)]


def rebuilt(a, **options):
    u, s, vh = linalg.svd(a, **options)
    count = s.shape[-1]
    return (u[..., :count] * np.sqrt(s)[..., None, :]) @ vh[..., :count, :]


for function in linalg.inv, linalg.det, linalg.slogdet, linalg.cholesky, linalg.eigvalsh:
    sample(function, regular(3, 3))
    sample(function, regular(4, 2, 2))
    fails(function, X(2, 3))
    fails(function, X(3))
sample(linalg.det, X(4, 4))
sample(linalg.det, X(1, 1))
sample(linalg.slogdet, regular(3, 3), via=lambda a: linalg.slogdet(-a).logabsdet)
sample(linalg.cholesky, regular(3, 3), upper=True)
sample(linalg.eigvalsh, regular(3, 3), "U")
fails(linalg.inv, X(2, 2, then=np.ones_like))
fails(linalg.cholesky, X(2, 2, within=(-2, -1)))
sample(linalg.eigh, regular(3, 3), via=squared(linalg.eigh))
sample(linalg.eigh, regular(2, 3, 3), UPLO="U", via=squared(linalg.eigh))
fails(linalg.eigh, X(2, 2), "M")

for right in (3,), (3, 2), (4, 3, 2):
    sample(linalg.solve, regular(3, 3), X(*right))
    sample(linalg.solve, regular(4, 3, 3), X(*right))
fails(linalg.solve, regular(3, 3), X(2))
for power in -2, 0, 1, 5:
    sample(linalg.matrix_power, X(3, 2, 2, within=(0, 0.4), then=lambda a: a + np.eye(2)), power)
fails(linalg.matrix_power, X(2, 3), 2)
fails(linalg.matrix_power, X(2, 2), 1.0)
sample(linalg.multi_dot, [X(2), X(2, 3), X(3, 4)])
fails(linalg.multi_dot, [X(2, 2)])

for shape in (3, 3), (4, 2), (3, 2, 4):
    sample(linalg.pinv, X(*shape))
    sample(linalg.pinv, X(*shape), rcond=0.7)  # Cuts off singular values that are far from 0.
    sample(linalg.svdvals, X(*shape))
    sample(linalg.svd, X(*shape), False, via=squared(linalg.svd))
    sample(linalg.svd, X(*shape), via=rebuilt)
sample(linalg.pinv, X(3, 3), rtol=0.7)
sample(linalg.pinv, regular(3, 3), hermitian=True)
sample(linalg.svd, X(2, 3), compute_uv=False)
fails(linalg.svd, X(3))

sample(linalg.norm, X(2, 3, 4))
sample(linalg.norm, X(2, 3), axis=-1, keepdims=True)
for order in 0, 1, 2, 3, 0.5, -1, np.inf, -np.inf:
    sample(linalg.norm, X(4), order)
    sample(linalg.norm, X(3, 2), ord=order, axis=0, keepdims=True)
for order in "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf:
    sample(linalg.norm, X(2, 3), order)
    sample(linalg.norm, X(3, 2, 4), order, (2, 0), True)
fails(linalg.norm, X(3), "fro")
fails(linalg.norm, X(2, 3), 3)
fails(linalg.norm, X(2, 3, 4), 2)
