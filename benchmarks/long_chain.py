"""Show that a long chain of single numbers takes time and memory in proportion to its length."""

import time
import tracemalloc

import gradwalk as gw


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def scalar_chain(ops):
    y = gw.tensor(1.0, requires_grad=True)
    for _ in range(ops // 2):
        y = y * 1.00001 + 0.001
    y.backward()


def report_scalar_chain():
    print("| ops in a scalar chain | forward and backward | for each op | peak memory |\n|---|---|---|---|")
    for ops in 10_000, 100_000:
        best = min(seconds(lambda ops=ops: scalar_chain(ops)) for _ in range(3))
        tracemalloc.start()
        scalar_chain(ops)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {ops:,} | {best:.2f} s | {1e6 * best / ops:.0f} µs | {peak / 1e6:.0f} MB |")


if __name__ == "__main__":
    report_scalar_chain()
