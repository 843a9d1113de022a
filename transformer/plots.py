"""Pictures of a run and of attention."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from transformer.checkpoints import write_atomically


def plot_loss(training: dict[int, float], validation: dict[int, float], path: Path) -> None:
    """Both losses, each given by step."""
    figure = Figure(figsize=(7, 4))
    axes = figure.subplots()
    axes.plot(list(training), list(training.values()), linewidth=0.6, label="training (each batch)")
    if validation:
        axes.plot(list(validation), list(validation.values()), marker=".", label="validation (no dropout or smoothing)")
    axes.set(xlabel="step", ylabel="loss per token", ylim=(0, None))
    axes.legend(loc="upper right")
    _save(figure, path)


def plot_attention(source: Sequence[str], target: Sequence[str], weights: NDArray[np.floating], path: Path) -> None:
    """One panel for each layer and head of `weights`, which is [layer, head, target token, source token]."""
    layers, heads = weights.shape[:2]
    size = heads * (0.6 + 0.17 * len(source)), layers * (1 + 0.17 * len(target))
    figure = Figure(figsize=size, layout="constrained")
    for (layer, head), axes in np.ndenumerate(figure.subplots(layers, heads, squeeze=False)):
        axes.imshow(weights[layer, head], cmap="Blues", vmin=0, vmax=1)
        axes.set_title(f"layer {layer + 1}, head {head + 1}", fontsize=10)
        across, down = source if layer == layers - 1 else [], target if head == 0 else []  # Label the outer edges.
        axes.set_xticks(range(len(across)), across, parse_math=False)  # A "$" in the text is only a "$".
        axes.set_yticks(range(len(down)), down, parse_math=False)
        for label in axes.get_xticklabels():
            label.set_rotation(90 if len(label.get_text()) > 1 else 0)
    figure.suptitle("Where the decoder looks in the source (across) as it writes each token (down)")
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    write_atomically(path, picture.getvalue())
