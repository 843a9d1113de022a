"""Two independent judges of a gradient: PyTorch, and finite differences."""

import numpy as np
import pytest
import torch

import minigrad

TOLERANCE = {"float64": 1e-9, "float32": 1e-4}


def to_numpy(tensor):
    return np.array(tensor.detach().cpu().numpy())


def assert_same(ours, theirs, what="values"):
    """Two tensors, or nested lists of them, have the same shape, dtype and values."""
    if isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), what
        for position, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{what}[{position}]")
    elif isinstance(theirs, torch.Tensor):
        got, want = to_numpy(ours), to_numpy(theirs)
        tolerance = TOLERANCE.get(want.dtype.name, 0)
        scale = np.abs(want[np.isfinite(want)].astype(float)).max(initial=1.0)
        assert (got.shape, got.dtype) == (want.shape, want.dtype), what
        np.testing.assert_allclose(got * 1.0, want * 1.0, rtol=tolerance, atol=tolerance * scale / 10, err_msg=what)
    else:
        assert ours == theirs, what


def _tensors(lib, arrays, device):
    return [lib.tensor(np.array(x), device=device, requires_grad=np.asarray(x).dtype.kind == "f") for x in arrays]


def _as_list(result):
    return list(result) if isinstance(result, list | tuple) else [result]


def _weighted_sum(lib, tensors, seed):
    """One number that depends unevenly on every element. Weights of one would hide a broken softmax."""
    terms = []
    for position, x in enumerate(tensors):
        if x.is_floating_point():
            weights = np.random.default_rng([seed, position]).uniform(0.5, 1.5, tuple(x.shape))
            terms.append((x * lib.tensor(weights, dtype=x.dtype, device=x.device)).sum())
    return sum(terms)


def _gradients(lib, total, leaves, create_graph=False):
    if not getattr(total, "requires_grad", False):
        return [lib.zeros_like(x) for x in leaves]
    return lib.autograd.grad(total, leaves, retain_graph=True, create_graph=create_graph, materialize_grads=True)


def _derivatives(lib, program, arrays, device, second):
    tensors = _tensors(lib, arrays, device)
    leaves = [x for x in tensors if x.requires_grad]
    outputs = _as_list(program(lib, *tensors))
    found = {"values": outputs, "tracking": [x.requires_grad for x in outputs]}
    if leaves:
        total = _weighted_sum(lib, outputs, 1)
        found["gradients"] = _gradients(lib, total, leaves)
        if second:  # of a sum that is not linear in the outputs, so that rules are differentiated in `grad` too
            curved = _weighted_sum(lib, [x + x.sin() for x in outputs if x.is_floating_point()], 1)
            found["recorded gradients"] = slopes = _gradients(lib, curved, leaves, create_graph=True)
            found["second derivatives"] = _gradients(lib, _weighted_sum(lib, slopes, 2), leaves)
    return found


def assert_matches_finite_differences(program, arrays, device):
    """Along a random direction in each input, the gradient predicts how the output changes."""
    arrays = [np.array(x, np.float64) if np.asarray(x).dtype.kind == "f" else x for x in arrays]
    gradients = iter(_derivatives(minigrad, program, arrays, device, second=False).get("gradients", ()))

    def total(position, nudge):
        nudged = [x + nudge if i == position else x for i, x in enumerate(arrays)]
        return float(_weighted_sum(minigrad, _as_list(program(minigrad, *_tensors(minigrad, nudged, device))), 1))

    for position, x in enumerate(arrays):
        if np.asarray(x).dtype.kind == "f":
            direction, step = np.random.default_rng(position).normal(size=x.shape), 1e-6
            measured = (total(position, step * direction) - total(position, -step * direction)) / (2 * step)
            predicted = (to_numpy(next(gradients)) * direction).sum()
            np.testing.assert_allclose(predicted, measured, rtol=1e-5, atol=1e-6, err_msg=f"input {position}")


def assert_agrees(program, *arrays, device, smooth=True, second=True):
    """`program(lib, *tensors)` gives the same values and derivatives on both libraries.

    Floating-point arrays become leaves. Pass smooth=False where finite differences mean nothing: at a tie, a kink or
    an infinity. Pass second=False where PyTorch has no second derivative.
    """
    ours = _derivatives(minigrad, program, arrays, device, second)
    theirs = _derivatives(torch, program, arrays, "cpu", second)
    for what in theirs:
        assert_same(ours[what], theirs[what], what)
    if smooth:
        assert_matches_finite_differences(program, arrays, device)


def assert_same_result(program, device):
    """`program(lib, device)` returns the same tensors and plain values on both libraries."""
    assert_same(program(minigrad, device), program(torch, "cpu"))


def assert_same_error(program, device, message):
    """`program(lib, device)` raises PyTorch's type of error, and ours says `message`."""
    with pytest.raises(Exception) as theirs:  # noqa: B017
        program(torch, "cpu")
    with pytest.raises(theirs.type, match=message) as ours:
        program(minigrad, device)
    assert ours.type is not NotImplementedError
