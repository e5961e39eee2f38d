"""A recurrent network of 200 steps

On the way back, the gradient of the first state vanishes.
"""

import numpy as np
import gradwalk as gw

rng = np.random.default_rng(0)
inputs = rng.normal(size=(200, 4))
w = gw.tensor(rng.normal(size=(8, 8)) * 0.3, requires_grad=True)
u = gw.tensor(rng.normal(size=(4, 8)) * 0.3, requires_grad=True)
h0 = gw.tensor(np.full(8, 0.1), requires_grad=True)

h = h0
for x in inputs:
    h = np.tanh(h @ w + x @ u)
loss = np.mean(h**2)
loss.backward()
print(f"largest gradient in w {np.abs(w.grad).max():.3g}, in h0 {np.abs(h0.grad).max():.3g}")
