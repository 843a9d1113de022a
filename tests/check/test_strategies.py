import numpy as np
import pytest
from hypothesis import find, given
from hypothesis import strategies as st

import minigrad
from minigrad.check.strategies import broadcastable_shapes, shapes, tensors


@given(data=st.data())
def test_tensors_are_as_asked_for(data, device):
    x = data.draw(tensors(shapes(min_dims=2), min_value=1, max_value=2, dtype=minigrad.float32, device=device))
    assert x.ndim >= 2 and ((x >= 1) & (x <= 2)).all()
    assert (x.dtype, x.device.type, x.requires_grad) == (minigrad.float32, device, True)


def test_zeros_and_ties_are_drawn():
    assert find(tensors((3,)), lambda x: x[0] == 0 and x[1] == x[2] != 0).shape == (3,)


@given(broadcastable_shapes(3))
def test_shapes_broadcast(drawn):
    assert len(drawn) == 3 and len(np.broadcast_shapes(*drawn)) == max(map(len, drawn))


def test_limits_out_of_order_are_refused():
    with pytest.raises(ValueError, match="in order"):
        tensors(min_value=5)
