"""Backward's time should grow in proportion to the graph's depth: python tests/benchmarks/depth.py"""

import time

import minigrad


def backward_seconds(depth):
    y = minigrad.ones(2, requires_grad=True)
    for _ in range(depth):
        y = y * 1.00001
    loss, start = y.sum(), time.perf_counter()
    loss.backward()
    return time.perf_counter() - start


if __name__ == "__main__":
    shallow, deep = (min(backward_seconds(depth) for _ in range(5)) for depth in (10_000, 100_000))
    print(f"10,000 nodes: {shallow:.3f} s. 100,000 nodes: {deep:.3f} s. Ratio: {deep / shallow:.1f}")
