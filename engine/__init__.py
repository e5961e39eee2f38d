"""Tensors, ops, pruning, backward graphs and backends. docs/engine.md is a guide to this package."""
