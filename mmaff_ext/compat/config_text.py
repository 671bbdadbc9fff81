"""Faults in ``Config.pretty_text``.

It runs yapf anew for every checkpoint, and reports Ctrl-C as bad syntax. And ``Config.fromfile``
fills in ``{{ ... }}`` templates even inside strings, so a class name with double braces would
change, or add code, when that text is read again.
"""

from functools import lru_cache
from typing import Any

from mmengine.config import Config, config

_format_code = config.FormatCode
_pretty_text = Config.pretty_text.fget


def escape_templates(source: str) -> str:
    """The same Python literals without a template's opening. Only a string can hold one."""
    return source.replace('{{', '{\\x7b')


@lru_cache(maxsize=8)
def _formatted(text: str, style: tuple[tuple[str, Any], ...]) -> tuple[str, bool]:
    return _format_code(text, style_config=dict(style))


def _mended_text(cfg: Config) -> str:
    try:
        return escape_templates(_pretty_text(cfg))
    except SyntaxError as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


def mend_pretty_text() -> None:
    config.FormatCode = lambda text, style_config, **_: _formatted(text, (*style_config.items(),))
    Config.pretty_text = property(_mended_text)
