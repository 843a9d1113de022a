"""What keeps a GPU busy through a step: the host never waits for it, and a weight's products are flat."""

import numpy as np
import pytest

import minigrad
from minigrad import nn
from tests import cuda_on_cpu, fake_cupy
from tests.transformer.helpers import random_examples, small_model
from transformer.text import make_batch
from transformer.text.windows import make_text_batch, next_tokens

SIZES = {
    "transformer": {},
    "single-head": {"heads": 1, "layers": 1, "norm": "plain"},
    "bahdanau": {"heads": 1, "score": "additive", "cell": "gru"},
    "luong": {"heads": 1, "score": "bilinear", "cell": "lstm"},
    "gpt": {"context": 8},
    "bert": {"context": 8},
}


def step_of(kind):
    """A function that takes a whole step, from the batch's numbers on the host to the update."""
    model = small_model("cuda", kind=kind, dropout=0.1, **SIZES[kind]).float().train()
    optimizer = minigrad.optim.AdamW(model.parameters())

    def step():
        if kind in ("gpt", "bert"):
            batch = make_text_batch([next_tokens(np.arange(4, end)) for end in (7, 10)], "cuda")
        else:
            batch = make_batch(random_examples(0), "cuda")
        optimizer.zero_grad()
        model.loss(batch, 0.1).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

    return step


@pytest.mark.parametrize(("kind", "kernels"), [*[(kind, "0") for kind in SIZES], ("single-head", "1")])
def test_the_host_never_waits(host_syncs, monkeypatch, kind, kernels):
    if kernels == "1" and not cuda_on_cpu.COMPILER:
        pytest.skip("without a GPU, running a kernel needs a C++ compiler")
    monkeypatch.setenv("MINIGRAD_KERNELS", kernels)
    step = step_of(kind)
    before = host_syncs()
    step(), step()
    assert host_syncs() == before


@pytest.mark.parametrize("kind", SIZES)
def test_a_product_is_batched_only_if_both_sides_are(stand_in, monkeypatch, kind):
    step, batches = step_of(kind), set()
    operator, ufunc = fake_cupy.ndarray.__matmul__, fake_cupy.ndarray.__array_ufunc__

    def note(*operands):
        batches.add(tuple(np.prod(x.shape[:-2]) if x.ndim > 2 else None for x in operands))

    def noting_ufunc(self, function, method, *operands, **options):
        if function is np.matmul:
            note(*operands)
        return ufunc(self, function, method, *operands, **options)

    monkeypatch.setattr(fake_cupy.ndarray, "__matmul__", lambda a, b: note(a, b) or operator(a, b))
    monkeypatch.setattr(fake_cupy.ndarray, "__array_ufunc__", noting_ufunc)
    step()
    batches.remove((None, None))
    assert batches and all(left == right > 1 for left, right in batches)
