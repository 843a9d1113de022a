"""The engine's own gradients are right, so on whatever inputs Hypothesis draws the checker must raise no alarm.

Each op gets two draws, or fifty with CHECK_DRAWS=50, which makes 2,000 in all.
"""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad
from minigrad.check import check
from minigrad.check.strategies import broadcastable_shapes, shapes, tensors
from minigrad.nn import functional as F

DTYPES = st.sampled_from([minigrad.float32, minigrad.float64])


def one(shape=None, **limits):
    return DTYPES.flatmap(lambda dtype: st.tuples(tensors(shape, dtype=dtype, **limits)))


def several(drawn_shapes, **limits):
    def of(dtype, sizes):
        return st.tuples(*(tensors(size, dtype=dtype, **limits) for size in sizes))

    return st.tuples(DTYPES, drawn_shapes).flatmap(lambda drawn: of(*drawn))


def sized(pattern):
    return several(st.builds(pattern, *[st.integers(1, 3)] * 3))


ANY, ROWS = one(), one(shapes(min_dims=1, max_dims=2))
POSITIVE = one(min_value=1e-6, max_value=1e3)
PAIR = several(broadcastable_shapes(max_side=3))
POSITIVE_PAIR = several(broadcastable_shapes(max_side=3), min_value=1e-3, max_value=5)

OPS = {
    "add": (minigrad.add, PAIR),
    "sub": (minigrad.sub, PAIR),
    "mul": (minigrad.mul, PAIR),
    "div": (minigrad.div, POSITIVE_PAIR),
    "pow": (minigrad.pow, POSITIVE_PAIR),
    "maximum": (minigrad.maximum, PAIR),
    "minimum": (minigrad.minimum, PAIR),
    "mse_loss": (F.mse_loss, sized(lambda a, b, c: [(a, b)] * 2)),
    "l1_loss": (F.l1_loss, sized(lambda a, b, c: [(a, b)] * 2)),
    "cube": (lambda x: x**3, ANY),
    "exp": (minigrad.exp, one(min_value=-60, max_value=60)),
    "expm1": (minigrad.expm1, ANY),
    "log": (minigrad.log, POSITIVE),
    "log1p": (minigrad.log1p, POSITIVE),
    "sqrt": (minigrad.sqrt, POSITIVE),
    "sin": (minigrad.sin, one(min_value=-1e4, max_value=1e4)),
    "tanh": (minigrad.tanh, one(min_value=-30, max_value=30)),
    "sigmoid": (minigrad.sigmoid, one(min_value=-50, max_value=50)),
    "erf": (minigrad.erf, ANY),
    "abs": (minigrad.abs, ANY),
    "relu": (minigrad.relu, ANY),
    "clamp": (lambda x: x.clamp(0, 3), ANY),
    "gelu": (F.gelu, one(min_value=-10, max_value=10)),
    "dropout": (F.dropout, ANY),
    "mean": (minigrad.mean, ANY),
    "max": (minigrad.max, ANY),
    "amin": (lambda x: x.amin(-1), ROWS),
    "var": (lambda x: x.var(-1, correction=0), ROWS),
    "norm": (minigrad.norm, ANY),
    "logsumexp": (lambda x: x.logsumexp(-1), ROWS),
    "cumsum": (lambda x: x.cumsum(0), ROWS),
    "sort": (lambda x: x.sort().values, ROWS),
    "repeated index": (lambda x: x[[0, -1, 0]], ROWS),
    "softmax": (lambda x: x.softmax(-1), one(shapes(min_dims=1, max_dims=2), min_value=-50, max_value=50)),
    "log_softmax": (lambda x: x.log_softmax(-1), ROWS),
    "cross_entropy": (lambda x: F.cross_entropy(x, minigrad.zeros(len(x)).long()), sized(lambda a, b, c: [(a, b)])),
    "matmul": (minigrad.matmul, sized(lambda a, b, c: [(a, b), (b, c)])),
    "linear": (F.linear, sized(lambda a, b, c: [(a, b), (c, b), (c,)])),
    "layer_norm": (
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
        sized(lambda a, b, c: [(a, b + 1), *[(b + 1,)] * 2]),
    ),
    "attention": (F.scaled_dot_product_attention, sized(lambda a, b, c: [(a, c), (b, c), (b, 2)])),
}


@pytest.mark.parametrize("name", OPS)
@settings(max_examples=int(os.environ.get("CHECK_DRAWS", 2)))
@given(data=st.data())
def test_no_false_alarm(name, data):
    function, inputs = OPS[name]
    check(function, *data.draw(inputs)).assert_ok()
