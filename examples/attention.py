"""A transformer block

Causal attention with two heads, layer norm and skip connections learns to repeat the token before.
"""

import numpy as np
import gradwalk as gw
from gradwalk import Array

batch, length, width, heads, vocabulary = 16, 6, 16, 2, 8
rng = np.random.default_rng(0)


def weight(rows: int, columns: int) -> gw.Tensor:
    return gw.tensor(rng.normal(size=(rows, columns)) / np.sqrt(rows), requires_grad=True)


words, places = weight(vocabulary, width), weight(length, width)
wq, wk, wv, wo = weight(width, width), weight(width, width), weight(width, width), weight(width, width)
w_up, w_down = weight(width, 4 * width), weight(4 * width, width)
w_read = weight(width, vocabulary)
weights = [words, places, wq, wk, wv, wo, w_up, w_down, w_read]


def layer_norm(x: Array) -> Array:
    centred = x - np.mean(x, axis=-1, keepdims=True)
    variance = np.mean(centred**2, axis=-1, keepdims=True)
    return centred / np.sqrt(variance + 1e-5)


def split_heads(x: Array) -> Array:
    """From batch × token × width to batch × head × token × depth."""
    return np.swapaxes(x.reshape(-1, length, heads, width // heads), 1, 2)


def attention(x: Array) -> Array:
    q, k, v = split_heads(x @ wq), split_heads(x @ wk), split_heads(x @ wv)
    scores = q @ np.swapaxes(k, -1, -2) / np.sqrt(width // heads)
    is_visible = np.tri(length, dtype=bool)  # No token sees a later one.
    looks = gw.softmax(np.where(is_visible, scores, -np.inf), axis=-1)
    joined = np.swapaxes(looks @ v, 1, 2).reshape(x.shape)
    return joined @ wo


def feed_forward(x: Array) -> Array:
    widened = x @ w_up
    hidden = gw.relu(widened)
    return hidden @ w_down


def transformer(tokens: np.ndarray) -> Array:
    embedded = words[tokens] + places
    attended = embedded + attention(layer_norm(embedded))
    out = attended + feed_forward(layer_norm(attended))
    return out @ w_read


def task(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Random tokens, and the one before each. The first has none, and repeats itself."""
    tokens = rng.integers(vocabulary, size=(size, length))
    return tokens, tokens[:, np.maximum(np.arange(length) - 1, 0)]


for step in range(101):
    tokens, previous = task(batch)
    logits = transformer(tokens).reshape(-1, vocabulary)
    loss = gw.cross_entropy(logits, previous.ravel())
    loss.backward()
    with gw.no_grad():
        for w in weights:
            w -= 0.3 * w.grad
            w.grad = None
    if step % 20 == 0:
        print(f"step {step:3}  loss {loss:.3f}")

tokens, previous = task(200)
with gw.no_grad():
    accuracy = np.mean(np.argmax(transformer(tokens), axis=-1) == previous)
print(f"accuracy on new sequences: {accuracy:.1%}")
