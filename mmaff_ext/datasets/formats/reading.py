"""What every reader is given, and the one form that it gives back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ...errors import InputError
from ...skeleton import Layout, LayoutSpec, get_layout


def _image_size(size: str | Sequence[float]) -> tuple[float, float]:
    try:
        width, height = map(float, re.split('[xX,]', size) if isinstance(size, str) else size)
        if 0 < width < 1e6 and 0 < height < 1e6:
            return width, height
    except (TypeError, ValueError):
        pass
    raise InputError(f'image_size is {size!r}; it must be a width and a height, such as 1920x1080')


@dataclass(frozen=True)
class Reading:
    """How to read clip files. Make one with :meth:`of`.

    Attributes:
        layout: None while it is still to be found from the files.
        own_channels: Whether the user named the layout's channels, and did not take its default.
        columns: What each column of a text file holds, such as ``'time,(skip,x,y,z)'``.
        axes: The order of an array's axes, in the letters M, T, V and C.
        image_size: The width and height that x and y were divided by.
        drop: The channels ``'z'`` and ``'c'``, or words in the names of columns and keys.
        to_fractions: With ``image_size``, turn pixels into fractions, and not the other way.
    """

    layout: Layout | None = None
    own_channels: bool = True
    columns: str | None = None
    axes: str | None = None
    image_size: tuple[float, float] | None = None
    drop: tuple[str, ...] = ()
    to_fractions: bool = False

    @classmethod
    def of(
        cls,
        layout: LayoutSpec | Layout | None,
        *,
        columns: str | None = None,
        axes: str | None = None,
        image_size: str | Sequence[float] | None = None,
        drop: str | Sequence[str] | None = None,
        to_fractions: bool = False,
    ) -> Self:
        if axes is not None and sorted(axes.upper()) not in (list('CTV'), list('CMTV')):
            raise InputError(
                f'axes is {axes!r}; it must have T (frames), V (joints), C (channels) and perhaps '
                "M (bodies), once each and in the array's order"
            )
        named = ':' if isinstance(layout, str) else 'channels'
        words = (drop or '').split(',') if isinstance(drop, str | None) else drop
        return cls(
            None if layout is None else get_layout(layout),
            isinstance(layout, Layout) or named in (layout or ()),
            columns,
            axes and axes.upper(),
            None if image_size is None else _image_size(image_size),
            tuple(word.strip().lower() for word in words if word.strip()),
            to_fractions,
        )


@dataclass
class Detections:
    """A row for each person in each frame of a file, as the file has them.

    Attributes:
        frames: (K,) whole numbers.
        joints: (K, V, C). A row that could not be read is infinite.
        people: Each row's ID, which is ``''`` if it has none. None if no row has one.
        channels: What the C values are, if the file says so.
        scores_apart: Whether the confidences came apart, so that a layout may do without them.
        names: The joints' names, if the file has them.
        links: The pairs of joints that it connects.
        layout: The name of the layout that its format has.
        lines: Each row's line in a text file.
        damage: What is wrong with some of the infinite rows.
        notes: What was ignored or assumed.
        used: Which of the options of :class:`Reading` applied.
    """

    frames: np.ndarray
    joints: np.ndarray
    people: Sequence[str] | None = None
    channels: str | None = None
    scores_apart: bool = False
    names: Sequence[str] | None = None
    links: Sequence[Any] = ()
    layout: str | None = None
    lines: Sequence[int] | np.ndarray | None = None
    damage: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(0, int), np.zeros((0, 0, 0)))


def some(names: Sequence[object], most: int = 6) -> str:
    """A short list for a message."""
    more = f' and {len(names) - most} more' if len(names) > most else ''
    return ', '.join(f'{name!r:.40}' for name in names[:most]) + more


class Notes:
    """What the readers said of many clips, with each sentence once."""

    def __init__(self) -> None:
        self.clips: dict[str, list[str]] = {}

    def add(self, clip: object, notes: Sequence[str]) -> None:
        for note in dict.fromkeys(notes):
            self.clips.setdefault(note, []).append(str(clip))

    def lines(self) -> list[str]:
        return [
            f'{clips[0]}{f" and {len(clips) - 1} more" if clips[1:] else ""}: {note}'
            for note, clips in self.clips.items()
        ]
