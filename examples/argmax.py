import numpy as np
import gradwalk as gw

w = gw.tensor([[0.5, -1.0], [2.0, 0.3]], requires_grad=True)
b = gw.tensor([0.1, 0.2], requires_grad=True)
scores = np.tanh(w @ np.array([1.0, 2.0]))
pick = np.argmax(scores + b)  # b reaches the loss only through argmax
loss = scores[pick] ** 2
loss.backward()  # w.grad holds numbers, b.grad is None
print("w.grad:", w.grad, "b.grad:", b.grad, sep="\n")
