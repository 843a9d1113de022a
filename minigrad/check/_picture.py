"""The two Jacobians side by side, and their difference."""

import base64
import io
from typing import TYPE_CHECKING

import numpy as np

from minigrad.check._jacobian import Comparison
from minigrad.check._subject import largest, subscript

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(comparison: Comparison, title: str) -> "Figure":
    from matplotlib import colormaps
    from matplotlib.figure import Figure  # not pyplot, which would open windows and keep the figure for ever

    rows = comparison.upstreams.rows
    claimed, measured, wrong = (t[: len(rows)] for t in (comparison.claimed, comparison.measured, comparison.wrong))
    difference = np.where(wrong, claimed - measured, 0.0)
    shared_limit = max(largest(claimed), largest(measured))
    panels = [
        ("What backward says", claimed, shared_limit),
        ("What finite differences say", measured, shared_limit),
        (f"Difference: {wrong.sum()} of {wrong.size} entries wrong", difference, largest(difference)),
    ]
    column_labels = [comparison.input.element(column) for column in comparison.columns]
    row_labels = [subscript(row, comparison.subject.output_shape) for row in rows]

    figure = Figure(figsize=(13, 4.8 if len(rows) > 3 else 3.2), layout="constrained")
    figure.suptitle(title, parse_math=False, fontweight="bold")
    colours = colormaps["RdBu_r"].with_extremes(bad="black")  # black is NaN or inf
    for axes, (heading, table, limit) in zip(figure.subplots(1, 3, sharey=True), panels, strict=True):
        limit = limit or shared_limit or 1.0
        figure.colorbar(axes.imshow(table, cmap=colours, vmin=-limit, vmax=limit, aspect="auto"), ax=axes)
        axes.set_title(heading)
        axes.set_xlabel(f"element of {comparison.input.name}", parse_math=False)
        axes.set_xticks(*_ticks(column_labels), rotation=90)
        axes.set_yticks(*_ticks(row_labels))
        if len(table) <= 16 and len(table.T) <= 12:
            for (row, column), value in np.ndenumerate(table):
                colour = "black" if abs(value) < 0.6 * limit else "white"
                text = f"{value:.2g}" if not abs(value) <= 1e-9 * limit else ""
                axes.text(column, row, text, ha="center", va="center", fontsize=7, color=colour)
    figure.axes[0].set_ylabel("element of the output")
    return figure


def _ticks(labels: list[str]) -> tuple[range, list[str]]:
    every = 1 + len(labels) // 17
    return range(0, len(labels), every), labels[::every]


def inline_png(figure: "Figure") -> str:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=80)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
