"""Reading handwritten digits

A network of two layers trains on real 8 × 8 images, and is scored on some that it has never seen.

The data is Optical Recognition of Handwritten Digits, created by E. Alpaydin (July 1998): the copy of the UCI
repository's test set that ships with scikit-learn. Its references include C. Kaynak (1995), Methods of Combining
Multiple Classifiers and Their Applications to Handwritten Digit Recognition, and E. Alpaydin and C. Kaynak (1998),
Cascading Classifiers.
"""

import numpy as np
import gradwalk as gw
from gradwalk import Array

try:
    from sklearn.datasets import load_digits
except ModuleNotFoundError:
    raise SystemExit("The digits come with scikit-learn. Install it: pip install scikit-learn") from None

rng = np.random.default_rng(0)
pixels, digits = load_digits(return_X_y=True)
pixels = pixels / 16
held_out, training = np.split(rng.permutation(len(digits)), [360])

w1 = gw.tensor(rng.normal(size=(64, 32)) / 8, requires_grad=True)
b1 = gw.tensor(np.zeros(32), requires_grad=True)
w2 = gw.tensor(rng.normal(size=(32, 10)) / 6, requires_grad=True)
b2 = gw.tensor(np.zeros(10), requires_grad=True)


def network(images: np.ndarray) -> Array:
    z = images @ w1 + b1
    hidden = gw.relu(z)
    return hidden @ w2 + b2


for epoch in range(1, 21):
    for batch in np.array_split(rng.permutation(training), 45):
        images, labels = pixels[batch], digits[batch]
        scores = network(images)
        loss = gw.cross_entropy(scores, labels)
        loss.backward()
        with gw.no_grad():
            for w in (w1, b1, w2, b2):
                w -= 0.3 * w.grad
                w.grad = None
    if epoch % 5 == 0:
        print(f"epoch {epoch:2}  loss of its last batch {loss:.3f}")

with gw.no_grad():
    accuracy = np.mean(np.argmax(network(pixels[held_out]), axis=1) == digits[held_out])
print(f"accuracy on {len(held_out)} held-out images: {accuracy:.1%}")
