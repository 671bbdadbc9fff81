"""``clip_feature_extraction.py`` reads its annotation file as text, to name each clip's output.

It does so after all the work, and a skeleton set's file is a pickle.
"""

from collections.abc import Sequence
from typing import Any

from mmengine.fileio import parse

_get_text = parse.get_text
_names: dict[str, Sequence[object]] = {}


def list_clips_as(ann_file: str, names: Sequence[object]) -> None:
    """Have ``list_from_file(ann_file)`` give a line for each of the clips that were last loaded."""
    _names[ann_file] = names


def _file_name(name: str) -> str:
    """The script cuts a name at its first space, and would follow a path."""
    return ''.join(c if c.isalnum() or c in '._-' else f'%{ord(c):02X}' for c in name)


def _text(filename: Any, *args: Any, **kwargs: Any) -> str:
    if filename not in _names:
        return _get_text(filename, *args, **kwargs)
    names = (str(i if name is None else name) for i, name in enumerate(_names[filename]))
    return '\n'.join(map(_file_name, names))


parse.get_text = _text
