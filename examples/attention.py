"""One head of causal self-attention, with a skip connection."""

import numpy as np
import gradwalk as gw

rng = np.random.default_rng(0)
tokens, width = 6, 8
x, target = rng.normal(size=(2, tokens, width))
wq = gw.tensor(rng.normal(size=(width, width)) * 0.3, requires_grad=True)
wk = gw.tensor(rng.normal(size=(width, width)) * 0.3, requires_grad=True)
wv = gw.tensor(rng.normal(size=(width, width)) * 0.3, requires_grad=True)

q, k, v = x @ wq, x @ wk, x @ wv
scores = q @ k.T / width**0.5
earlier = np.tri(tokens, dtype=bool)
weights = gw.softmax(np.where(earlier, scores, -np.inf))
out = x + weights @ v
loss = np.mean((out - target) ** 2)
loss.backward()
print(f"loss {loss:.4f}, largest gradient in wq {np.abs(wq.grad).max():.4f}")
