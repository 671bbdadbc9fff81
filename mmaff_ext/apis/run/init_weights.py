"""Which weights each stream of ``mmaff run --init`` starts from."""

from collections.abc import Mapping

from mmengine.config import Config

from ...checkpoints import read_checkpoint
from ...files import StrPath
from ..model_files import find_checkpoints

#: The backbone's options that weights depend on, whatever the data.
_ARCHITECTURE = ('widths', 'kernel_size', 'dilation', 'tff')
#: The same, but a config that has these asks for them.
_OWN_PARTS = ('gate', 'extra_branches')


def start_from(model: StrPath, configs: Mapping[str, Config]) -> None:
    """Give each stream's config the weights and the architecture of ``model``'s same stream.

    A stream that ``model`` lacks takes its first one.
    """
    cards = {path: read_checkpoint(path).card for path in find_checkpoints(model)}
    by_stream = {card.stream: path for path, card in cards.items() if card}
    for stream, cfg in configs.items():
        path = by_stream.get(stream, next(iter(cards)))
        cfg.load_from = str(path)
        card = cards[path]
        if card and card.model['backbone']['type'] == cfg.model.backbone.type:
            trained = card.model['backbone']
            for key in _ARCHITECTURE:
                cfg.model.backbone.pop(key, None)
            cfg.model.backbone.update(
                {key: trained[key] for key in _ARCHITECTURE if key in trained}
            )
            for key in trained.keys() & _OWN_PARTS:
                cfg.model.backbone.setdefault(key, trained[key])
            cfg.model.cls_head.in_channels = card.model['cls_head']['in_channels']
