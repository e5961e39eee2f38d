"""One neuron

Single numbers only, small enough to check every step by hand.
"""

import numpy as np
import gradwalk as gw

x1, x2 = 2.0, -1.0
w1 = gw.tensor(0.5, requires_grad=True)
w2 = gw.tensor(0.8, requires_grad=True)
b = gw.tensor(0.3, requires_grad=True)
z = w1 * x1 + w2 * x2 + b
out = np.tanh(z)
loss = (out - 1) ** 2
loss.backward()
print(f"w1: {w1.grad:.4f}  w2: {w2.grad:.4f}  b: {b.grad:.4f}")
