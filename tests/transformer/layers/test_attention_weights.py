import numpy as np
import pytest

import minigrad
from tests.transformer.helpers import to_numpy
from transformer.layers import Cache, MultiHeadAttention
from transformer.layers.scores import SCORES


def test_the_weights_that_are_drawn_are_those_that_mix_the_values(device):
    minigrad.manual_seed(0)
    layer = MultiHeadAttention(width=6, heads=2).double().to(device)
    x, memory = (minigrad.randn(1, length, 6, dtype=minigrad.float64, device=device) for length in (3, 5))

    weights = to_numpy(layer.weights(x, memory))[0]  # [head, query, key]
    values = to_numpy(layer.value(memory)).reshape(5, 2, 3)  # [key, head, width / heads]
    mixed = np.einsum("hqk,khd->qhd", weights, values).reshape(1, 3, 6)
    expected = layer.output(minigrad.tensor(mixed, device=device))
    np.testing.assert_allclose(to_numpy(layer(x, memory)), to_numpy(expected), rtol=0, atol=1e-12)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("pieces", [[6], [3, 1, 2], [1, 4, 1]])
def test_a_cache_takes_any_number_of_positions_at_once(device, score, pieces):
    layer = MultiHeadAttention(width=6, heads=2, causal=True, score=score).double().to(device)
    x, cache = minigrad.randn(2, 6, 6, dtype=minigrad.float64, device=device), Cache()
    cached = minigrad.cat([layer(piece, cache=cache) for piece in x.split(pieces, dim=1)], dim=1)
    np.testing.assert_allclose(to_numpy(cached), to_numpy(layer(x)), rtol=0, atol=1e-12)


@pytest.mark.parametrize("score", SCORES)
def test_a_row_of_nothing_but_padding_spoils_no_gradient(device, score):
    layer = MultiHeadAttention(width=6, heads=2, score=score).to(device)
    keep_mask = minigrad.tensor([True, False], device=device)[:, None, None, None]
    layer(minigrad.randn(2, 3, 6, device=device), keep_mask=keep_mask)[0].sum().backward()
    assert all(weight.grad.isfinite().all() for weight in layer.parameters())
