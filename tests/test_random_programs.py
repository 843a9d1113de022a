"""Random programs, run a step at a time on minigrad and PyTorch: ops, views, writes, reuse, mixed dtypes, and first
and second derivatives. The two must agree on every tensor after every step, and on which steps are errors.

MINIGRAD_PROGRAMS=20000 pytest -s tests/test_random_programs.py -k cpu    runs many more, and counts how they ended.
"""

import collections
import os
import re

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad
from tests.oracle import to_numpy

# A step makes a tensor from two earlier ones and a small integer. Those that write return None.
STEPS = """
x + y; x - y; x * y; x / (y * y + 1); x * 0.5; x + n; 2 - x; x ** 2; -x; x.abs(); x.relu(); x.tanh(); x.sigmoid()
x.sin(); (x * 0.25).exp(); (x * x + 1).log(); (x * x + 1).sqrt(); x.clamp(-1, 1); lib.maximum(x, y); x > y; x == y
lib.where(x > 0, x, y); x.masked_fill(y > 0, 2); x.sum(); x.sum(n); x.mean(n, keepdim=True); x.amax(n); x.min(n)[0]
x.max(); x.cumsum(n); x.prod(n); x.logsumexp(n); x.softmax(n); x.log_softmax(n); x.sort(dim=n, stable=True)[0]
x @ y; x @ x.transpose(0, -1); F.linear(x, y); F.gelu(x); F.layer_norm(x, x.shape[-1:], eps=0.1); x.tril(n)
lib.cat([x, y], n); lib.stack([x, x], n); x.flip(n); x.clone(); x.float(); x.double(); x.long(); x.contiguous()
x[[0, -1, 0]]; x[..., [n, 1]]; x[x > 0]; x[y > 0]; x.repeat(2, 1, 1)
x[n]; x[1:]; x[..., ::2]; x[:, n]; x[None]; x.t(); x.transpose(0, n); x.view(-1); x.reshape(-1); x.reshape(3, -1)
x.flatten(); x.squeeze(); x.unsqueeze(n); x.expand(2, *x.shape); x.detach(); x.chunk(2, n)[-1]; x.diagonal()
"""
WRITES = """
x.add_(y.clone()); x.mul_(y.clone()); x.sub_(1); x.mul_(2); x.relu_(); x.tanh_(); x.clamp_(max=1); x.zero_()
x.copy_(y.clone()); x.masked_fill_(y > 0, 1); x[n].mul_(3); x[..., 1:].add_(y.sum()); x.__setitem__(n, y.sum())
x.__setitem__(x > 0, 0); x.__setitem__((..., [1, 0]), x[..., :2] * y.sum()); lib.no_grad()(x.mul_)(2)
"""
READING, WRITING = ([step.strip() for step in text.strip().replace("\n", ";").split(";")] for text in (STEPS, WRITES))
SHAPES = [(3, 3), (3, 3), (3, 3), (3,), (1, 3), (3, 1), (2, 3, 3), ()]
DTYPES = ["float64", "float64", "float32", "float32", "int64"]
# The errors that only one library may raise. The two save different values for backward; we refuse every write to an
# expanded tensor, and the softmax of integers even if there are none; PyTorch lacks some integer kernels, and
# rejects a chunk after any write to its base, even one that changes no history.
ONLY_OURS = "modified by an inplace|share one place in memory|softmax needs"
ONLY_THEIRS = "modified by an inplace|not implemented for|is a view and its base"

recent = st.integers(0, 5)
steps = st.tuples(st.sampled_from(READING * 2 + WRITING * 4), recent, recent, st.integers(-1, 1))
leaves = st.tuples(st.sampled_from(SHAPES), st.sampled_from(DTYPES), st.sampled_from([True, True, True, False]))


class Stop(Exception):
    """The two libraries can no longer be compared, for a reason that is not silent."""


def both(run):
    """Run on each library. None if both refuse."""
    results = []
    for side in (0, 1):
        try:
            results.append(run(side))
        except (RuntimeError, IndexError, TypeError, ValueError) as error:
            results.append(error)
    ours, theirs = (isinstance(result, Exception) for result in results)
    if ours and not theirs:
        assert isinstance(results[0], NotImplementedError) or re.search(ONLY_OURS, str(results[0])), results[0]
        raise Stop("only minigrad raised")
    if theirs and not ours:
        assert re.search(ONLY_THEIRS, str(results[1])), results[1]
        raise Stop("only PyTorch raised")
    return None if ours else results


def assert_close(ours, theirs, tolerance, program):
    got, want = to_numpy(ours), to_numpy(theirs)
    assert (got.shape, got.dtype) == (want.shape, want.dtype), program
    scale = np.abs(want[np.isfinite(want)] * 1.0).max(initial=1)
    np.testing.assert_allclose(got * 1.0, want * 1.0, rtol=tolerance, atol=tolerance * scale, err_msg=program)


def compare(seed, given_leaves, given_steps, device):
    rng, libs = np.random.default_rng(seed), (minigrad, torch)
    pools, inputs, program = ([], []), ([], []), ""
    for shape, dtype, tracked in given_leaves:
        values = np.array(rng.integers(-4, 5, shape) / 2).astype(dtype)  # few values, so ties and kinks are common
        for side, lib in enumerate(libs):
            leaf = lib.tensor(values, device=(device, "cpu")[side], requires_grad=tracked and dtype != "int64")
            pools[side].extend([leaf, leaf * 1])
            inputs[side].extend([leaf] * leaf.requires_grad)
    for text, i, j, n in given_steps:
        i, j = (-1 - k % len(pools[0]) for k in (i, j))
        program += f"{text}   # x=pool[{i}], y=pool[{j}], n={n}\n"
        names = [
            {"lib": lib, "F": lib.nn.functional, "x": p[i], "y": p[j], "n": n}
            for lib, p in zip(libs, pools, strict=True)
        ]
        results = both(lambda side, text=text, names=names: eval(text, names[side]))
        if results and text in READING:
            for pool, result in zip(pools, results, strict=True):
                pool.append(result)
        if any(x.requires_grad and not x.is_floating_point() for x in pools[1]):
            raise Stop("PyTorch tracked an integer tensor, which it cannot differentiate")
        tolerance = 1e-4 if any(x.dtype == torch.float32 for x in pools[1]) else 1e-9
        for ours, theirs in zip(*pools, strict=True):
            assert_close(ours, theirs, tolerance, program)
            if not np.abs(to_numpy(theirs) * 1.0).max(initial=0) < 1e4:
                raise Stop("a value grew too large to compare gradients")
            if (to_numpy(ours) != to_numpy(theirs)).any():  # or the last digit would decide the next tie
                ours.data.copy_(minigrad.tensor(to_numpy(theirs)))
    for order in ("first", "second"):
        weights = [np.array(rng.uniform(0.5, 1.5, tuple(x.shape))) for x in pools[1]]

        def differentiate(side, pools=pools, weights=weights, order=order):
            pairs = zip(pools[side], weights, strict=True)
            total = sum((x * libs[side].tensor(w, device=x.device)).sin().sum() for x, w in pairs)
            if not total.requires_grad:
                return []
            grad = libs[side].autograd.grad
            plain = grad(total, inputs[side], retain_graph=True, materialize_grads=True)
            return plain + grad(total, inputs[side], create_graph=order == "first", materialize_grads=True)

        if not (pools := both(differentiate)):
            raise Stop("both raised in backward")
        for ours, theirs in zip(*pools, strict=True):
            assert_close(ours, theirs, 10 * tolerance, f"{program}{order} derivative")
        if not pools[0]:
            raise Stop("nothing to differentiate")


@pytest.mark.filterwarnings("ignore::UserWarning")  # PyTorch's, about what it has deprecated
def test_no_silent_difference(device):
    endings, count = collections.Counter(), int(os.environ.get("MINIGRAD_PROGRAMS", 200))

    @settings(max_examples=count)
    @given(st.integers(0, 2**32), st.lists(leaves, min_size=2, max_size=3), st.lists(steps, min_size=4, max_size=12))
    def run(seed, given_leaves, given_steps):
        try:
            compare(seed, given_leaves, given_steps, device)
            endings["agreed to the second derivative"] += 1
        except Stop as reason:
            endings[str(reason)] += 1

    run()
    print(endings)
    assert endings["agreed to the second derivative"] > count / 2
