"""Noticing that a user has edited a class or stream since a model was trained with it."""

import ast
import hashlib
import inspect
import textwrap
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from mmaction.registry import MODELS, TRANSFORMS

from ..registry import find_class, is_own, is_upstream
from ..skeleton import STREAMS


def _named(node: Any) -> Iterator[Any]:
    if isinstance(node, list | tuple):
        for item in node:
            yield from _named(item)
    elif isinstance(node, Mapping):
        for registry in (MODELS, TRANSFORMS):
            if kind := find_class(registry, node.get('type')):
                yield from kind.__mro__[:-1]
        if stream := STREAMS.get(str(node.get('stream'))):
            yield from (part.args[0] for part in stream.parts if hasattr(part, 'args'))
        yield from _named(list(node.values()))


@cache
def _digest(part: Any) -> str | None:
    """Comments and spacing do not count."""
    try:
        code = ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(part))))
    except (OSError, TypeError, SyntaxError):  # as for a class that was typed in
        return None
    return hashlib.sha256(code.encode()).hexdigest()[:16]


def source_digests(config: Any) -> dict[str, str]:
    """Of each class and stream of a user's own that a part of a config names."""
    parts = (
        x for x in _named(config) if not (is_own(x) or is_upstream(x) or x.__module__ == 'abc')
    )
    return {part.__name__: digest for part in parts if (digest := _digest(part))}
