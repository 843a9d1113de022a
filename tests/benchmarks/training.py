"""`transformer train` against the same model and batches in PyTorch.

Ours is the real trainer with its defaults, and the clock runs through all that it does between steps. Its first
weights, batches and learning rates are noted down as it goes, and PyTorch is then given those.
"""

import contextlib
import io
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

import transformer
from tests.benchmarks.measuring import ROUNDS, alone, median, missing, print_table, require_agreement
from transformer.text import END, PAD, make_batch
from transformer.training import loop

MULTI30K = Path(__file__).parents[3] / "shared" / "data" / "multi30k"
STEPS, WARM_UP = 55, 5


def sentence_pairs():
    """Multi30k, English to German, or else generated sentences of about its lengths."""
    if MULTI30K.is_dir():
        return transformer.read_parallel(MULTI30K / "train.en.gz", MULTI30K / "train.de.gz")
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("abcdefghijkl"), (4000, 4))]
    picks = (rng.integers(len(words), size=(2, length)) for length in 4 + rng.poisson(8, 20_000))
    return [tuple(" ".join(words[index] for index in side) for side in pair) for pair in picks]


def examples_in(shards):
    sources = [[token for token in row if token != PAD] for shard in shards for row in shard.source.tolist()]
    labels = np.concatenate([shard.labels.numpy() for shard in shards])
    targets = np.split(labels, np.flatnonzero(labels == END)[:-1] + 1)
    return [(source, target.tolist()) for source, target in zip(sources, targets, strict=True)]


def tokens_per_second(steps, ends):
    tokens = sum(len(target) for examples, *_ in steps[WARM_UP:] for _, target in examples)
    return tokens / (ends[-1] - ends[WARM_UP - 1])


def on_minigrad(workers=None):
    real_step, noted, steps, ends = loop.train_step, {}, [], []

    def noting_step(model, optimizer, shards, rate, label_smoothing, workers):
        if not steps:
            noted["config"] = model.config
            noted["weights"] = {name: weight.numpy().copy() for name, weight in model.state_dict().items()}
            noted["first loss"] = model.eval().loss(make_batch(examples_in(shards))).item()
            model.train()
        loss = real_step(model, optimizer, shards, rate, label_smoothing, workers)
        steps.append((shards, rate, label_smoothing))
        ends.append(time.perf_counter())
        noted["last loss"] = loss
        return loss

    quiet = contextlib.redirect_stderr(io.StringIO())
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(loop, "train_step", noting_step), quiet:
        transformer.train(pairs := list(sentence_pairs()), folder, validation=pairs[:1], steps=STEPS, workers=workers)
    steps = [(examples_in(shards), *rest) for shards, *rest in steps]
    return noted | {"steps": steps, "speed": tokens_per_second(steps, ends)}


def on_pytorch(ours):
    from tests.benchmarks import pytorch_translator as peer

    model, optimizer = peer.build(ours["config"], ours["weights"])
    first_loss, ends = model.eval().loss(peer.make_batch(ours["steps"][0][0])).item(), []
    model.train()
    for examples, rate, label_smoothing in ours["steps"]:
        loss = peer.train_step(model, optimizer, peer.make_batch(examples), rate, label_smoothing)
        ends.append(time.perf_counter())
    require_agreement("the first batch, without dropout", [ours["first loss"]], [first_loss], tolerance=1e-5)
    require_agreement("the last batch, with other dropout masks", [ours["last loss"]], [loss], tolerance=0.03)
    return {"speed": tokens_per_second(ours["steps"], ends)}


def report():
    print(f"Steps {WARM_UP + 1} to {STEPS}, on {'Multi30k' if MULTI30K.is_dir() else 'generated sentences'}.\n")
    ours, theirs, skipped = [], [], missing("torch")
    for _ in range(ROUNDS):
        ours.append(alone(on_minigrad))
        theirs += [] if skipped else [alone(on_pytorch, ours[-1])]

    def row(name, runs):
        speeds = ", ".join(f"{run['speed']:,.0f}" for run in runs)
        return name, speeds, skipped or f"{median(runs, 'speed') / median(theirs, 'speed'):.2f}"

    rows = [row("minigrad", ours), row("minigrad, `--workers 1`", [alone(on_minigrad, 1)]), row("PyTorch", theirs)]
    print_table(["Trainer", "Target tokens a second, in each round", "The median, against PyTorch's"], rows)
