"""The model card: what a checkpoint or an export says about itself, as plain data."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from ..datasets.settings import innermost_dataset
from ..errors import InputError, check_fusion_weights

#: Raised whenever a file of the new form would be misread by an earlier release.
FORMAT_VERSION = 2
MAX_CARD_CHARACTERS = 1 << 24
#: Options that matter only in training, or only to MMEngine's config reader.
TRAINING_OPTIONS = ('_scope_', 'init_cfg', 'pretrained', 'loss_cls', 'train_cfg', 'frozen_stages')


def _without_training_options(node: Any) -> Any:
    if isinstance(node, Mapping):
        if not all(isinstance(key, str) for key in node):
            raise InputError(
                f'a checkpoint stores options as JSON, so the keys of {node} must be strings'
            )
        return {
            k: _without_training_options(v) for k, v in node.items() if k not in TRAINING_OPTIONS
        }
    if isinstance(node, list | tuple):
        return [_without_training_options(value) for value in node]
    if node is None or isinstance(node, str | int | float):
        return node
    return node.tolist() if hasattr(node, 'tolist') else getattr(node, '__name__', str(node))


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


@dataclass(frozen=True)
class Card:
    """Everything besides the weights that using a model takes.

    Args:
        model: The recognizer's config.
        pipeline: The steps from a clip's raw ``keypoint`` to the recognizer's input.
        class_names: A name for each label, if the config has them.
        fusion_weight: This stream's weight among its siblings, if the config has one.
        clip_frames: The median length of a training clip, if known.
        clip_bodies: The most bodies in a training clip, if known.
        profile: What the training clips were like, if known; see ``datasets.profile``.
        code: A digest of each class and stream of a user's own.
    """

    model: dict[str, Any]
    pipeline: list[dict[str, Any]]
    class_names: list[str] | None = None
    fusion_weight: float | None = None
    clip_frames: int | None = None
    clip_bodies: int | None = None
    profile: dict[str, Any] | None = None
    code: dict[str, str] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.model, dict) and _is_list_of(self.pipeline, dict)):
            raise InputError('model must be a dict, and the pipeline a list of dicts')
        parts = [self.model.get(key) or {} for key in ('backbone', 'neck', 'cls_head')]
        if not _is_list_of(parts, dict):
            raise InputError("the model's backbone, neck and cls_head must be dicts")
        names, weight = self.class_names, self.fusion_weight
        if not isinstance(self.code or {}, dict):
            raise InputError('code must be a dict')
        if names is not None and not _is_list_of(names, str):
            raise InputError('class_names must be a list of strings')
        if weight:
            check_fusion_weights([weight])
        for count in (self.clip_frames, self.clip_bodies):
            if count is not None and not (isinstance(count, int) and 0 < count <= 1_000_000):
                raise InputError(f'{count!r} is not a number of frames or bodies in a clip')

    @property
    def stream(self) -> str | None:
        """Such as ``'bone'``; None for a pipeline without a ``SkeletonStream``."""
        steps = (step for step in self.pipeline if step.get('type') == 'SkeletonStream')
        return next((step.get('stream', 'joint') for step in steps), None)

    @classmethod
    def from_config(cls, cfg: Any, pipeline: Sequence[Any] | None = None) -> Self:
        """The card of a config. ``pipeline`` is by default the one that its test loader runs."""
        if pipeline is None:
            loader = innermost_dataset(cfg.get('test_dataloader') or {})
            pipeline = loader.get('pipeline', cfg.get('test_pipeline', []))
        names = cfg.get('class_names')
        classes = (cfg['model'].get('cls_head') or {}).get('num_classes')
        if isinstance(names, list | tuple) and len(names) != classes:
            names = None  # a base config's, under an override of num_classes
        fields = (cfg['model'], pipeline, names, cfg.get('fusion_weight'))
        return cls(*map(_without_training_options, fields))

    def to_json(self) -> str:
        return json.dumps({'format_version': FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str, source: object) -> Self:
        """Read a card from the file ``source``, which errors name."""
        try:
            if len(text) > MAX_CARD_CHARACTERS:
                raise ValueError(f'it is longer than {MAX_CARD_CHARACTERS} characters')
            fields = dict(json.loads(text))
            version = fields.pop('format_version')
            if version <= FORMAT_VERSION:
                return cls(**fields)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise InputError(f'{source}: its model card is damaged: {error}') from error
        raise InputError(
            f'{source}: has format version {version}, but this mmaff_ext reads up to '
            f'{FORMAT_VERSION}; upgrade mmaff_ext'
        )
