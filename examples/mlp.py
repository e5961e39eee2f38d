"""Two layers and a skip connection

Two gradients meet at the first layer and add up.
"""

import numpy as np
import gradwalk as gw

rng = np.random.default_rng(0)
x, labels = rng.normal(size=(32, 4)), rng.integers(0, 3, size=32)
w1 = gw.tensor(rng.normal(size=(4, 16)) * 0.5, requires_grad=True)
b1 = gw.tensor(np.full(16, 0.1), requires_grad=True)
w2 = gw.tensor(rng.normal(size=(16, 16)) * 0.25, requires_grad=True)
b2 = gw.tensor(np.full(16, 0.1), requires_grad=True)
w3 = gw.tensor(rng.normal(size=(16, 3)) * 0.25, requires_grad=True)

h1 = gw.relu(x @ w1 + b1)
h2 = np.tanh(h1 @ w2 + b2)
skip = h1 + h2
loss = gw.cross_entropy(skip @ w3, labels)
loss.backward()
print(f"loss {loss:.4f}, largest gradient in w1 {np.abs(w1.grad).max():.4f}")
