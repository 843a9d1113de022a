import numpy as np

import minigrad
from tests.transformer.helpers import to_numpy
from transformer.layers import MultiHeadAttention


def test_the_weights_that_are_drawn_are_those_that_mix_the_values(device):
    minigrad.manual_seed(0)
    layer = MultiHeadAttention(width=6, heads=2).double().to(device)
    x, memory = (minigrad.randn(1, length, 6, dtype=minigrad.float64, device=device) for length in (3, 5))

    weights = to_numpy(layer.weights(x, memory))[0]  # [head, query, key]
    values = to_numpy(layer.value(memory)).reshape(5, 2, 3)  # [key, head, width / heads]
    mixed = np.einsum("hqk,khd->qhd", weights, values).reshape(1, 3, 6)
    expected = layer.output(minigrad.tensor(mixed, device=device))
    np.testing.assert_allclose(to_numpy(layer(x, memory)), to_numpy(expected), rtol=0, atol=1e-12)
