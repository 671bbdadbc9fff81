"""A trained model from its checkpoint alone, or through MMAction2's ``init_recognizer``."""

from mmengine.config import Config
from mmengine.dataset import Compose
from torch import nn

from ..card import Card
from ..compat.inference import load_in_init_recognizer
from ..errors import InputError
from ..files import StrPath
from ..models import MMAFFRecognizer
from .card_build import build_from_card
from .checkpoint import read_checkpoint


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


def _load_for_inference(model: nn.Module, path: str, cfg: Config) -> None:
    # inference_recognizer runs test_pipeline, not the test loader's copy of it.
    read_checkpoint(path).load_into(model, Card.from_config(cfg, cfg.get('test_pipeline')), cfg)


load_in_init_recognizer(MMAFFRecognizer, _load_for_inference)
