"""Reading a checkpoint's card and weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from torch import Tensor, nn

from ..compat.checkpoints import check_weights_fit, load_safely
from ..errors import InputError
from ..files import StrPath
from ..progress import say
from .card import Card
from .matching import differences, without_test_only_steps
from .own_code import source_digests

#: Where in a checkpoint's ``meta`` the card's JSON is. ``publish_model`` keeps ``meta``.
CARD_KEY = 'mmaff_card'
#: The file in a work directory that names its newest checkpoint, relative to itself.
POINTER = 'last_checkpoint'


@dataclass(frozen=True)
class Checkpoint:
    """A file's weights, its card if it has one, and all its ``contents``."""

    path: StrPath
    card: Card | None
    contents: Any

    @classmethod
    def of(cls, path: StrPath, contents: Any) -> Self:
        state = contents.get('state_dict', contents) if isinstance(contents, Mapping) else None
        if not isinstance(state, Mapping) or not all(
            isinstance(key, str) and isinstance(value, Tensor) for key, value in state.items()
        ):
            raise InputError(f'{path}: is not a state dict of names and tensors')
        meta = contents.get('meta')
        text = meta.get(CARD_KEY) if isinstance(meta, Mapping) else None
        return cls(path, None if text is None else Card.from_json(text, path), contents)

    @property
    def weights(self) -> dict[str, Tensor]:
        """Those in ``contents`` now, which a hook may have swapped."""
        state = self.contents.get('state_dict', self.contents)
        return {key.removeprefix('module.'): value for key, value in state.items()}

    def load_into(self, model: nn.Module, card: Card, cfg: Any = None) -> None:
        """Load all the weights into ``model``, which ``card`` describes, or raise.

        Args:
            cfg: The config that ``card`` is of, which tells the steps that only its test has.
        """
        check_weights_fit(self.path, self.weights, model.state_dict())
        if self.card and cfg is not None:
            card = without_test_only_steps(card, self.card, cfg)
        if self.card and (found := differences(self.card, card)):
            raise InputError(
                f'{self.path}: the weights do not fit the config: {"; ".join(found.values())}'
            )
        trained_with = (self.card and self.card.code) or {}
        for name, digest in (
            source_digests([card.model, card.pipeline]).items() if trained_with else ()
        ):
            if trained_with.get(name, digest) != digest:
                say(
                    f'warning: {self.path}: {name} has been edited since these weights were trained'
                )
        check_finite(self.path, self.weights)
        model.load_state_dict(self.weights)


def check_finite(path: StrPath, weights: Mapping[str, Tensor]) -> None:
    for key, value in weights.items():
        if not value.isfinite().all():
            raise InputError(f'{path}: {key} has NaN or infinite values')


def read_checkpoint(path: StrPath) -> Checkpoint:
    """Read a checkpoint or a bare state dict onto the CPU. No code in the file is run."""
    return Checkpoint.of(path, load_safely(path))


def _pointed_at(folder: StrPath) -> Path | None:
    pointer = Path(folder, POINTER)
    return Path(folder, pointer.read_text(encoding='utf-8').strip()) if pointer.is_file() else None


def last_checkpoint(folder: StrPath) -> Path | None:
    """The newest checkpoint that is left in ``folder``, wherever that folder has been moved."""
    if (named := _pointed_at(folder)) and named.is_file():
        return named
    # A kill can come between a checkpoint and its pointer.
    saved = [*Path(folder).glob('epoch_*.pth'), *Path(folder).glob('iter_*.pth')]
    return max(saved, key=lambda path: (len(path.name), path.name), default=None)


def lost_checkpoint(folder: StrPath) -> Path | None:
    """The newest checkpoint that the run in ``folder`` wrote, if it is no longer there."""
    named = _pointed_at(folder)
    if named is None or named.is_file() or Path(folder, named.name).is_file():
        return None
    return named
