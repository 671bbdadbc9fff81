"""A clip as a GIF."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, get_data_path
from PIL import Image, ImageDraw, ImageFont

from ..skeleton import Layout
from .pose import upright

MAX_FRAMES = 150
_ZOOM = 2  # Pillow draws jagged lines, so frames are drawn larger and then reduced
_VIEW, _PANEL, _MARGIN = 300 * _ZOOM, 230 * _ZOOM, 16 * _ZOOM
_INK, _FAINT, _BAR = '#1f2933', '#7b8794', '#a9cdf2'
_BODIES = ('#52606d', '#3f83c6', '#4c9a6a', '#9467bd')
_HEAT = colormaps['YlOrRd']


def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(get_data_path(), 'fonts/ttf/DejaVuSans.ttf'), size * _ZOOM)


def _heat(share: float) -> tuple[int, ...]:
    return tuple(map(int, _HEAT(0.2 + 0.7 * share, bytes=True)[:3]))


def _write(draw: ImageDraw.ImageDraw, x: float, y: float, text: str, room: float, ink: str) -> None:
    """One line, cut to fit."""
    font, text = _font(12), ' '.join(text[:200].split())
    while len(text) > 1 and font.getlength(text) > room:
        text = text[:-2] + '…'
    draw.text((x, y), text, ink, font, anchor='lm')


def _draw_bars(
    draw: ImageDraw.ImageDraw, x: int, y: int, title: str, bars: Sequence[tuple[str, float, Any]]
) -> int:
    """A titled list of (text, share of the width, colour). Returns the y below it."""
    width, line = _PANEL - _MARGIN, 22 * _ZOOM
    _write(draw, x, y, title, width, _FAINT)
    for text, share, colour in bars:
        y += line
        draw.rectangle((x, y - 0.4 * line, x + width * share, y + 0.4 * line), colour)
        _write(draw, x + 4 * _ZOOM, y, text, width - 4 * _ZOOM, _INK)
    return y + line + _MARGIN


def _to_pixels(points: np.ndarray) -> np.ndarray:
    """(M, T, V, D) to (views, M, T, V, 2). The camera follows the bodies, but not up or down."""
    middle = np.ma.median(np.ma.masked_invalid(points), axis=2, keepdims=True)
    middle = middle.mean(axis=0, keepdims=True).filled(0)
    middle[..., 1] = (np.nanmin(points[..., 1]) + np.nanmax(points[..., 1])) / 2
    centred = points - middle
    scaled = centred * (_VIEW / 2 - 2 * _MARGIN) / (np.nanmax(abs(centred)) or 1)
    across = (0, 2)[: points.shape[-1] - 1]
    return np.stack(
        [
            scaled[..., [axis, 1]] * (1, -1) + ((view + 0.5) * _VIEW, _VIEW / 2)
            for view, axis in enumerate(across)
        ]
    )


def _draw_body(
    draw: ImageDraw.ImageDraw, joints: np.ndarray, layout: Layout, ink: str, shares: np.ndarray
) -> None:
    seen = ~np.isnan(joints[:, 0])
    for joint in np.flatnonzero(seen & seen[layout.parents]):
        draw.line([*joints[joint], *joints[layout.parents[joint]]], ink, 3 * _ZOOM)
    for joint in sorted(np.flatnonzero(seen), key=lambda joint: shares[joint]):
        share = shares[joint]
        radius = (2.5 + 5.5 * share) * _ZOOM
        box = [*(joints[joint] - radius), *(joints[joint] + radius)]
        draw.ellipse(box, _heat(share) if share > 0.1 else ink)


def write_gif(
    path: Path,
    clip: np.ndarray,
    layout: Layout,
    *,
    title: str,
    fps: float,
    classes: Sequence[tuple[str, float]] = (),
    importance: np.ndarray | None = None,
) -> None:
    """Animate (M, T, V, C) joints, in at most ``MAX_FRAMES`` pictures that take the clip's time.

    Args:
        classes: Names and probabilities to list.
        importance: (M, V); the joints with the largest values are marked and listed.
    """
    points = upright(clip, layout)
    points = points[:, ~np.isnan(points).all(axis=(0, 2, 3))]
    stride = max(math.ceil(points.shape[1] / MAX_FRAMES), math.ceil(fps / 50))  # GIF's top rate
    pixels = _to_pixels(points[:, ::stride])
    shares = np.zeros(clip.shape[::2]) if importance is None else importance.clip(min=0)
    shares = shares / (shares.max() or 1)

    left = len(pixels) * _VIEW
    ground = Image.new('RGB', (left + _PANEL * bool(classes), _VIEW), 'white')
    draw = ImageDraw.Draw(ground)
    _write(draw, _MARGIN, _MARGIN, title, left - 2 * _MARGIN, _FAINT)
    for view, name in enumerate(('front', 'side') if len(pixels) == 2 else ()):
        draw.text(((view + 0.5) * _VIEW, _VIEW - _MARGIN), name, _FAINT, _font(11), anchor='mm')
    if classes:
        bars = [(f'{score:.0%}  {name}', score, _BAR) for name, score in classes]
        y = _draw_bars(draw, left, _MARGIN, 'Prediction', bars)
        ranked = sorted(zip(shares.max(axis=0), layout.joints, strict=True), reverse=True)[:5]
        joints = [(name, share, _heat(share / 2)) for share, name in ranked if share > 0.1]
        _draw_bars(draw, left, y, 'Joints whose movement mattered', joints)

    frames = []
    for frame in range(pixels.shape[2]):
        picture = ground.copy()
        draw = ImageDraw.Draw(picture)
        for view in pixels:
            for body, joints in enumerate(view[:, frame]):
                _draw_body(draw, joints, layout, _BODIES[body % len(_BODIES)], shares[body])
        frames.append(picture.reduce(_ZOOM))
    palette = frames[len(frames) // 2].quantize(96, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    # A GIF counts in hundredths of a second, so the rounding is spread over the pictures.
    hundredths = np.diff(np.round(np.arange(len(frames) + 1) * stride * 100 / fps)).clip(2, 65535)
    durations = [int(10 * time) for time in hundredths]
    first.save(
        path, 'GIF', save_all=True, append_images=rest, duration=durations if rest else 0, loop=0
    )
