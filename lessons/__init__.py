"""The course: short scripts that use only the public API. Each runs with plain `python`, and opens in the app."""

NAMES = (
    "nudge", "neuron", "two_roads", "downhill", "broadcast", "matrices", "layout",
    "integers", "three_zeros", "leaks", "untaken_branch", "half", "both_ways", "kernels",
)  # fmt: skip
