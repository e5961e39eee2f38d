"""Integers cut the walk: why a router that uses argmax never learns.

Run it with `python -m gradwalk.lessons.integers`, or step through it with `gradwalk lesson integers`.
"""

import numpy as np
import gradwalk as gw

# Two experts each give an answer. A router scores them, and the best score wins.
answers = gw.tensor([1.0, 4.0], requires_grad=True)
scores = gw.tensor([0.6, 0.4], requires_grad=True)
target = 3.5

winner = np.argmax(scores)
loss = (answers[winner] - target) ** 2
loss.backward()

print(f"The router picks expert {winner}, who answers {answers[winner]:g}. The target is {target:g}.")
print(f"The loss, the squared miss, is {loss:g}. The other expert would have done better.")
print("\nA gradient says how fast the loss changes when you nudge a number.")
print("Predict: which gets one, answers or scores?\n")
print(f"  answers.grad = {answers.grad.numpy()}")
print(f"  scores.grad  = {scores.grad}")

# Test that by hand.
nudge = np.array([0.0, 0.01])
nudged_loss = (answers[np.argmax(scores + nudge)] - target) ** 2
print(f"\nRaise the second score by {nudge[1]} and the loss is {nudged_loss:g}: it moved by {nudged_loss - loss:g}.")
print("argmax returns a position, which is an integer. An integer cannot change by a little, so it has no slope.")
print("The backward pass stops there, and everything behind it is pruned.")

# The repair: let every expert speak, weighted by its score.
weights = gw.softmax(scores)
soft_loss = (np.sum(weights * answers) - target) ** 2
soft_loss.backward()

print(f"\nsoftmax turns the scores into weights that add up to 1: {weights.numpy().round(3)}.")
print("Weights are floats, so the gradient gets through:\n")
print(f"  scores.grad  = {scores.grad.numpy().round(3)}")
print(
    f"\nIt is negative for expert {np.argmin(scores.grad)}: raising that score lowers the loss. The router can learn."
)
