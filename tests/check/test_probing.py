"""Inputs too large for a whole Jacobian."""

import numpy as np
import pytest

from minigrad.check import check_gradient
from tests.check.handwritten import RIGHT, dense, dense_back, scatter, softmax, standard, standard_back

random = np.random.default_rng(3)
X, W = random.standard_normal((30, 60)), random.standard_normal((60, 60)) / 8


def one_element_doubled(d):
    d[17, 43] *= 2
    return d


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda d: d, None),
        (lambda d: -d, "sign"),
        (lambda d: 1.001 * d, "scale"),
        (lambda d: d.T, "transposed"),
        (lambda d: d * (np.arange(60) != 59), "missing"),
        (lambda d: np.where(np.arange(60) == 7, np.nan, d), "nonfinite"),
        (lambda d: d + 1e-3 * d**3, "other"),
    ],
)
def test_a_large_weight(spoil, fault):
    report = check_gradient(dense, lambda g, x, w: (dense_back(g, x, w)[0], spoil(dense_back(g, x, w)[1])), (X, W))
    assert (report.ok, report.fault, report.wrong_input) == (not fault, fault, fault and 1), report


def test_one_wrong_element_among_thousands_is_found():
    report = check_gradient(
        dense, lambda g, x, w: (one_element_doubled(dense_back(g, x, w)[0]), dense_back(g, x, w)[1]), (X, W)
    )
    assert "x[17, 43]" in str(report)


def test_an_input_with_a_small_gradient_is_not_drowned_out():
    def backward(g, a, b):
        return g * np.cos(a), 1.01e-6 * g * np.cos(b)

    report = check_gradient(lambda a, b: np.sin(a) + 1e-6 * np.sin(b), backward, (X, X + 1))
    assert (report.fault, report.wrong_input) == ("scale", 1)


def test_patterns_are_named_from_an_excerpt():
    assert check_gradient(lambda x: softmax(x, -1), lambda g, x: g * softmax(x, -1), (X,)).fault == "diagonal"
    ids = random.integers(30, size=100)
    assert (
        check_gradient(lambda t, i: t[i], lambda g, t, i: (scatter(t, i, g, add=False), None), (X, ids)).fault
        == "overwrite"
    )


@pytest.mark.parametrize(("slope", "fault"), [(0, None), (0.01, "leak")])
def test_thousands_of_kinks(slope, fault):
    report = check_gradient(lambda x: np.maximum(x, 0), lambda g, x: g * np.where(x > 0, 1, slope), (X.round(),))
    assert (report.ok, report.fault) == (not fault, fault), report


@pytest.mark.parametrize(("factor", "fault"), [(1, None), (1.002, "scale")])
def test_hidden_float32(factor, fault):
    report = check_gradient(lambda x: standard(x.astype(np.float32)), lambda g, x: factor * standard_back(g, x), (X,))
    assert (report.ok, report.fault) == (not fault, fault), report


ELEMENTWISE = [
    *("abs at zero", "half a slope", "huber on its seam", "arcsine by its edge", "log over many decades", "entropy"),
    *("power on its edge", "fast wave", "wave far out", "cancelled offset", "flat point", "float16", "near a jump"),
    *("hidden float32 sigmoid", "saturated float32 branch", "sorted ties", "total variation", "masked logits"),
    *("reciprocal by its pole", "tangent by its pole", "huge logits", "softmax sums to one", "ripple"),
]


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_awkward_cases_still_pass_when_large(name):
    forward, backward, (x,) = RIGHT[name]
    check_gradient(forward, backward, (np.tile(x, 150),)).assert_ok()
