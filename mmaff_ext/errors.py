"""The one exception that means "your input is wrong", as opposed to a fault in the code."""

import math
from collections.abc import Collection
from numbers import Real

MULTI_LABEL = 'multi_class=True is not supported: a clip has one label, and gets one class'


class InputError(ValueError):
    """A file, option or config value cannot be used. The message names it and the cause."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Raise unless the option called ``name`` has one of the allowed values."""
    if value not in tuple(choices):
        allowed = ', '.join(map(repr, choices))
        raise InputError(f'{name} is {value!r}; it must be one of {allowed}')


def check_fusion_weights(weights: Collection[object]) -> None:
    numbers = [w for w in weights if isinstance(w, Real) and 0 <= float(w) < math.inf]
    if len(numbers) < len(weights) or not any(numbers):
        raise InputError(
            f'fusion weights must be finite, not negative and not all zero: {list(weights)}'
        )
