"""``Config.pretty_text`` runs yapf anew for every checkpoint, and reports Ctrl-C as bad syntax."""

from functools import lru_cache
from typing import Any

from mmengine.config import Config, config

_format_code = config.FormatCode


@lru_cache(maxsize=8)
def _formatted(text: str, style: tuple[tuple[str, Any], ...]) -> tuple[str, bool]:
    return _format_code(text, style_config=dict(style))


def format_configs_once() -> None:
    pretty_text = Config.pretty_text.fget

    def interruptible(cfg: Config) -> str:
        try:
            return pretty_text(cfg)
        except SyntaxError as error:
            if isinstance(error.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise

    config.FormatCode = lambda text, style_config, **_: _formatted(text, (*style_config.items(),))
    Config.pretty_text = property(interruptible)
