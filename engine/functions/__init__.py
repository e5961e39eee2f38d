"""NumPy's functions and the neural-network ones, composed from the primitives. Importing a module registers them."""

from gradwalk.engine.functions import (
    gathering,
    joining,
    linalg,
    neural,
    numeric,
    products,
    questions,
    shaping,
    statistics,
)

__all__ = ["gathering", "joining", "linalg", "neural", "numeric", "products", "questions", "shaping", "statistics"]
