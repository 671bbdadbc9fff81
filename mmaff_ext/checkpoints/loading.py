"""A trained model from its checkpoint alone, or through MMAction2's ``init_recognizer``."""

from copy import deepcopy

from mmengine.config import Config
from mmengine.dataset import Compose
from torch import nn

from ..compat.inference import finish_init_recognizer
from ..errors import InputError
from ..files import StrPath
from ..models import MMAFFRecognizer
from .building import build_from_card
from .card import Card
from .reading import read_checkpoint


def load_model(path: StrPath) -> tuple[Card, nn.Module, Compose]:
    """A checkpoint's card, its recognizer on the CPU in eval mode, and its pipeline."""
    checkpoint = read_checkpoint(path)
    if checkpoint.card is None:
        raise InputError(
            f'{path}: has no model card, so it was not written by mmaff_ext; '
            "convert weights of the authors' code or CTR-GCN with `mmaff import`"
        )
    model, pipeline = build_from_card(checkpoint.card, path)
    checkpoint.load_into(model, checkpoint.card)
    return checkpoint.card, model, pipeline


def _for_inference(model: nn.Module, path: str | None, cfg: Config) -> Config:
    # inference_recognizer runs test_pipeline, not the test loader's copy of it.
    card = Card.from_config(cfg, cfg.get('test_pipeline'))
    if path is not None:
        read_checkpoint(path).load_into(model, card, cfg)
    steps = {step['type']: step for step in card.pipeline}
    if 'test_pipeline' in cfg and {'PadBodies', 'SkeletonStream'} <= steps.keys():
        cfg = deepcopy(cfg)  # a video may have a passer-by
        slots, layout = (
            steps['PadBodies'].get('num_person', 2),
            steps['SkeletonStream'].get('layout', 'ntu25'),
        )
        cfg.test_pipeline.insert(0, dict(type='SelectBodies', num_person=slots, layout=layout))
    return cfg


finish_init_recognizer(MMAFFRecognizer, _for_inference)
