"""Tests that are programs: the same text runs on PyTorch and on minigrad, and what it returns must agree."""

import warnings

import numpy as np
import pytest
import torch

import minigrad


class Maker:
    """Makes the same tensors and weights for either library, on the device under test."""

    def __init__(self, lib, device):
        self.lib, self.device, self.rng = lib, device, np.random.default_rng(0)

    def tensor(self, values, **options):
        return self.lib.tensor(values, device=self.device, **options)

    def leaf(self, values, **options):
        return self.tensor(values, requires_grad=True, **options)

    def normal(self, *shape, **options):
        return self.tensor(self.rng.normal(size=shape).astype("float32"), **options)

    def ids(self, count, *shape):
        return self.tensor(self.rng.integers(count, size=shape))

    def module(self, module):
        module.to(self.device)
        with self.lib.no_grad():
            for parameter in module.parameters():
                parameter.copy_(0.4 * self.normal(*parameter.shape))
        return module

    def probe(self, function, *leaves):
        """The function's output, and the leaves' gradients when each output is weighted differently."""
        output = function(*leaves)
        return output, self.lib.autograd.grad((output * self.normal(*output.shape)).sum(), leaves)


def error_of(step):
    """The built-in kind of error that `step` raises."""
    with pytest.raises(Exception) as caught:
        step()
    return next(kind for kind in caught.type.__mro__ if kind.__module__ == "builtins")


def gradients_of(module):
    return {name: parameter.grad for name, parameter in module.named_parameters()}


def plain(value):
    """A copy of a result, with NumPy arrays for its tensors."""
    if isinstance(value, torch.Tensor | minigrad.Tensor):
        return value.detach().cpu().numpy().copy()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def assert_same(got, want, where="result"):
    assert type(got) is type(want), f"{where}: {got!r}, expected {want!r}"
    if isinstance(want, dict):
        assert list(got) == list(want), where
        for key in want:
            assert_same(got[key], want[key], f"{where}[{key!r}]")
    elif isinstance(want, list):
        assert len(got) == len(want), where
        for index, pair in enumerate(zip(got, want, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(want, np.ndarray):
        tolerance = 1e-4 if want.dtype == np.float32 else 1e-9
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance / 10, strict=True, err_msg=where)
    else:
        assert got == (pytest.approx(want, rel=1e-5, abs=1e-12) if isinstance(want, float) else want), where


def on_both(program):
    """Turn `program(torch, make)` into a test, on each device."""

    def test(device):
        with warnings.catch_warnings(action="ignore"):
            want = plain(program(torch, Maker(torch, "cpu")))
        assert want is not None, "the program must return something to compare"
        assert_same(plain(program(minigrad, Maker(minigrad, device))), want)

    return test
