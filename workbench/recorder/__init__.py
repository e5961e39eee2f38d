"""Turn the engine's graph of one pass into a Walk."""
