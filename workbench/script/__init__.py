"""Run a user's script or expression up to a backward pass."""
