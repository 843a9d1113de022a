"""On a GPU: the base model's step against eager PyTorch's, at the same precision."""

from importlib import import_module

import numpy as np

import minigrad
from tests.benchmarks.measuring import alone, in_turns, median, missing, print_table, require_agreement, time_steps
from transformer import PRESETS
from transformer.models import Config, EncoderDecoder
from transformer.text import END, make_batch
from transformer.training import train_step

RATE, SMOOTHING = 1e-4, 0.1


def preset_case(preset, length):
    """A preset's model, and one full batch of generated sentences of this length."""
    settings = PRESETS[preset]
    sizes = ("vocabulary_size", "width", "heads", "layers", "feed_forward", "dropout", "norm")
    minigrad.manual_seed(0)
    model = EncoderDecoder(Config(**{name: getattr(settings, name) for name in sizes}))
    shape = settings.batch_tokens // length, 2, length - 1
    pairs = np.random.default_rng(0).integers(END + 1, settings.vocabulary_size, shape).tolist()
    return model, [([*source, END], [*target, END]) for source, target in pairs]


def our_step(model, examples, device="cpu"):
    optimizer, batch = (
        minigrad.optim.AdamW(model.to(device).parameters(), betas=(0.9, 0.98)),
        make_batch(examples, device),
    )
    return lambda: train_step(model, optimizer, batch, RATE, SMOOTHING)


def on_minigrad(precision, preset="base", device="cuda"):
    minigrad.set_float32_matmul_precision(precision)
    return time_steps(our_step(*preset_case(preset, length=32), device))


def on_pytorch(precision, preset="base", device="cuda"):
    import torch

    from tests.benchmarks import pytorch_translator as peer

    torch.set_float32_matmul_precision(precision)
    ours, examples = preset_case(preset, length=32)
    weights = {name: weight.numpy() for name, weight in ours.state_dict().items()}
    (model, optimizer), batch = peer.build(ours.config, weights, device), peer.make_batch(examples, device)
    return time_steps(lambda: peer.train_step(model, optimizer, batch, RATE, SMOOTHING))


def why_skipped():
    if not minigrad.cuda.is_available():
        return "skipped: no GPU"
    return missing("torch") or (None if import_module("torch").cuda.is_available() else "skipped: PyTorch has no CUDA")


def row(name, precision):
    """Each step ends by reading its loss, which waits for the GPU."""
    ours, theirs = in_turns((on_minigrad, precision), (on_pytorch, precision))
    require_agreement(f"{name}, with other dropout masks", ours[0]["losses"], theirs[0]["losses"], tolerance=0.03)
    seconds = median(ours, "seconds")
    return name, f"{1000 * seconds:.1f}", f"{seconds / median(theirs, 'seconds'):.2f}"


def report():
    if reason := alone(why_skipped):
        print(f"Unmeasured ({reason}).")
    else:
        print_table(["Precision", "Our ms", "Against PyTorch"], [row("float32", "highest"), row("TF32", "high")])
