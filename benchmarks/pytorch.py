"""What recording costs a PyTorch script: python benchmarks/pytorch.py

This file is also the script that is timed. It is run in turns by plain Python and by gradwalk.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
# Width, layers, batch size, tokens, and how many training steps are timed.
SIZES = {"tiny": (16, 2, 4, 8, 200), "small": (64, 4, 8, 32, 60), "base": (512, 6, 8, 64, 8)}
NAN_AT = 400


def train(size: str, steps: int, nan_at: int, report: Path) -> None:
    import torch

    width, layers, batch, tokens, _ = SIZES[size]
    layer = torch.nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, layers)
    optimiser = torch.optim.Adam(model.parameters())
    x, target = torch.randn(2, batch, tokens, width)
    forwards, starts, peaks = [], [], []
    for step in range(1, steps + 1):
        starts.append(time.perf_counter())
        loss = torch.nn.functional.mse_loss(model(x), target / (step != nan_at))
        forwards.append(time.perf_counter() - starts[-1])
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
        if step == steps:
            times = {"forward": statistics.median(forwards[3:]), "step": (starts[-1] - starts[3]) / (steps - 4)}
            report.write_text(json.dumps({**times, "peaks": peaks}))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


def run(size: str, steps: int, nan_at: int, options: list[str] | None) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        watcher = [__file__] if options is None else ["-m", "gradwalk", "explain", __file__, *options, "--"]
        command = [sys.executable, "-P", *watcher, size, str(steps), str(nan_at), str(report)]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return json.loads(report.read_text()) | {"headline": output.partition("\n")[0]}


def main() -> None:
    print(f"A forward pass of nn.TransformerEncoder in a training loop: medians of {ROUNDS} rounds.")
    for size, (*_, steps) in SIZES.items():
        rounds = [[run(size, steps, 0, x)["forward"] for x in (None, ["--call", str(steps)])] for _ in range(ROUNDS)]
        plain, recorded = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"{size:<6} plain {1000 * plain:7.2f} ms  recorded {1000 * recorded:7.2f} ms  ratio {recorded / plain:.2f}"
        )

    print(f"\nThe small model, with an infinite target at step {NAN_AT}.")
    for name, options in ("plain", None), ("--until nan", ["--until", "nan"]):
        result = run("small", NAN_AT, NAN_AT, options)
        peaks = ", ".join(f"{result['peaks'][step - 1]:.0f} MB at step {step}" for step in (40, NAN_AT))
        print(f"{name:<12} {1000 * result['step']:.1f} ms a step; peak memory {peaks}. {result['headline']}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        train(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
    else:
        main()
