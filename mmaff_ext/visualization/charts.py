"""The report's charts, each as a ``data:`` address for an ``<img>``."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

_STYLE: Any = {
    'axes.spines.right': False,
    'axes.spines.top': False,
    'svg.hashsalt': 'mmaff',  # the same run gives the same file
    'text.parse_math': False,
}
Curve = Sequence[tuple[float, float]]


def _address(kind: str, data: io.BytesIO) -> str:
    return f'data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}'


@rc_context(_STYLE)
def line_chart(curves: Mapping[str, Curve], label: str, *, percent: bool = False) -> str:
    """A line for each name's (epoch, value) points."""
    figure = Figure(figsize=(6, 3.4), layout='constrained')
    axes = figure.subplots()
    for name, points in curves.items():
        axes.plot(*zip(*points, strict=True), label=name, marker='.' if len(points) <= 100 else '')
    axes.set(xlabel='epoch', ylabel=label, xlim=(0, None), ylim=(0, 1.03 if percent else None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    data = io.BytesIO()
    figure.savefig(data, format='svg', metadata={'Date': None})
    return _address('svg+xml', data)


def heat_map(matrix: np.ndarray) -> str:
    """A pixel for each value: red above zero, blue below. Roots make weak ones show."""
    scaled = np.sign(matrix) * np.sqrt(abs(matrix) / (abs(matrix).max() or 1))
    data = io.BytesIO()
    Image.fromarray(colormaps['RdBu_r']((scaled + 1) / 2, bytes=True)).save(data, 'PNG')
    return _address('png', data)
