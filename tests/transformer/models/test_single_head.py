"""Our single-head model against the PyTorch program that it comes from."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas
import pytest

import minigrad
from tests.transformer.helpers import to_numpy
from transformer.models import Config, SingleHead
from transformer.text import pad

ORIGINAL = Path(__file__).parents[4] / "shared" / "suites" / "single_head.py"

OUR_NAMES = {
    "embedding_fn": "embedding",
    "encoder_self_attention": "encoder.0.self_attention.sublayer",
    "encoder_ff": "encoder.0.feed_forward.sublayer",
    "decoder_masked_attention": "decoder.0.self_attention.sublayer",
    "cross_attention": "decoder.0.cross_attention.sublayer",
    "decoder_ff": "decoder.0.feed_forward.sublayer",
    "linear": "output",
    "fc1": "expand",
    "fc2": "contract",
}


def our_name(name):
    return ".".join(OUR_NAMES.get(part, part.removesuffix("_layer")) for part in name.split("."))


@pytest.mark.skipif(not ORIGINAL.exists(), reason="the original program is not in ../shared/suites")
def test_the_same_weights_give_the_originals_logits(device, monkeypatch):
    torch = pytest.importorskip("torch")
    words = SimpleNamespace(to_pandas=lambda: pandas.DataFrame({"text": list("abcdefghijkl")}))
    monkeypatch.setitem(sys.modules, "datasets", SimpleNamespace(load_dataset=lambda *_, **__: words))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    original = runpy.run_path(str(ORIGINAL))["Transformer"](embedding_dim=64)

    model = SingleHead(Config(vocabulary_size=12, width=64, heads=1, layers=1, feed_forward=256, norm="plain"))
    model.load_state_dict({our_name(name): minigrad.tensor(x.numpy()) for name, x in original.state_dict().items()})

    sources, targets = [[4, 9, 5, 11, 6], [7, 8]], [[2, 10], [2, 5, 5, 6]]
    logits = to_numpy(model.to(device)(*(minigrad.tensor(pad(side), device=device) for side in (sources, targets))))
    for ours, source, target in zip(logits, sources, targets, strict=True):
        theirs = original(torch.tensor(source), torch.tensor(target)).detach().numpy()
        np.testing.assert_allclose(ours[: len(target)], theirs, rtol=0, atol=1e-5)
