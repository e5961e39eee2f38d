"""Tensors, ops, pruning, backward graphs and backends. docs/engine.md is a guide to this package."""

from gradwalk.engine import functions

__all__ = ["functions"]
