"""Attention's peak memory, forward and backward, for 8 heads of width 64.

The query, key and value are not counted; the output and their gradients are. Eight times the length would take 64
times the memory if the matrix of scores were ever held whole.
"""

import tracemalloc

import minigrad
from minigrad.nn import functional as F
from tests.benchmarks.measuring import alone, print_table

OPTIONS = {
    "Unmasked": lambda length: {},
    "Causal": lambda length: {"is_causal": True},
    "With padding masked": lambda length: {"attn_mask": (minigrad.arange(length) < length - 7).reshape(1, 1, 1, -1)},
    "Causal, with dropout on the weights": lambda length: {"is_causal": True, "dropout_p": 0.1},
}


def peak_megabytes(name, length):
    inputs = [minigrad.randn(1, 8, length, 64, requires_grad=True) for _ in range(3)]
    tracemalloc.start()  # NumPy reports its arrays to it.
    F.scaled_dot_product_attention(*inputs, **OPTIONS[name](length)).sum().backward()
    return tracemalloc.get_traced_memory()[1] / 2**20


def row(name):
    short, long = (alone(peak_megabytes, name, length) for length in (512, 4096))
    return name, f"{short:.1f}", f"{long:.1f}", f"{long / short:.1f}"


def report():
    print_table(["Attention", "MB at length 512", "MB at 4,096", "Ratio"], map(row, OPTIONS))
