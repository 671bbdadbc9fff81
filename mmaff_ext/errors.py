"""The one exception that means "your input is wrong", as opposed to a fault in the code."""

from collections.abc import Collection


class InputError(ValueError):
    """A file, option or config value cannot be used. The message names it and the cause."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Raise unless the option called ``name`` has one of the allowed values."""
    if value not in tuple(choices):
        allowed = ', '.join(map(repr, choices))
        raise InputError(f'{name} is {value!r}; it must be one of {allowed}')
