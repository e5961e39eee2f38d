"""Record an unmodified PyTorch script."""
