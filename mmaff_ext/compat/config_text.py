"""``Config.fromfile`` fills in ``{{ ... }}`` templates even inside strings.

So a class name with double braces would change, or add code, when ``pretty_text`` is read again.
"""

from mmengine.config import Config

_pretty_text = Config.pretty_text.fget


def escape_templates(source: str) -> str:
    """The same Python literals without a template's opening. Only a string can hold one."""
    return source.replace('{{', '{\\x7b')


def keep_braces_as_text() -> None:
    Config.pretty_text = property(lambda cfg: escape_templates(_pretty_text(cfg)))
