"""The primitives. Importing a module registers its ops."""

from gradwalk.engine.ops import discrete, elementwise, indexing, linalg, movement, reductions

__all__ = ["discrete", "elementwise", "indexing", "linalg", "movement", "reductions"]
