"""Top-k and mean class accuracy, for the Runner and for fusion alike."""

from typing import Any

import numpy as np
from mmaction.evaluation import AccMetric
from mmaction.registry import METRICS
from scipy.special import log_softmax

from ..compat.dump import THROUGH_PROCESS_GROUP
from ..errors import InputError


def check_scores(scores: np.ndarray) -> None:
    broken = ~np.isfinite(scores).all(axis=1)
    if broken.any():
        raise InputError(f'{broken.sum()} of {len(scores)} clips have NaN or infinite scores')


def as_logits(scores: np.ndarray) -> np.ndarray:
    """MMAction2's own heads give probabilities, whose logarithms rank as their logits do."""
    if scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-2):
        return np.log(scores.clip(min=np.finfo(np.float32).smallest_subnormal))
    return scores


def accuracies(scores: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """``top1``, ``top5`` and ``mean1`` of (clips, classes) scores, as fractions.

    ``mean1`` averages over the classes that occur in ``labels``. Among equal scores the lower
    class index ranks first, as in ``argmax``.
    """
    check_scores(scores)
    outside = (labels < 0) | (labels >= scores.shape[1])
    if outside.any():
        raise InputError(f'label {labels[outside][0]} is outside the {scores.shape[1]} classes')
    hits = np.argsort(-scores, axis=1, kind='stable')[:, :5] == labels[:, None]
    return {
        'top1': float(hits[:, 0].mean()),
        'top5': float(hits.any(axis=1).mean()),
        'mean1': float(np.mean([hits[labels == label, 0].mean() for label in np.unique(labels)])),
    }


@METRICS.register_module()
class SkeletonAccMetric(AccMetric):
    """``AccMetric`` with the figures of :func:`accuracies`, and the cross-entropy as ``loss``.

    Upstream's gives NaN scores an accuracy, and its ``mean1`` counts a class that is predicted
    but absent from the labels as a zero.
    """

    def __init__(
        self, collect_device: str = THROUGH_PROCESS_GROUP, prefix: str | None = None
    ) -> None:
        super().__init__(collect_device=collect_device, prefix=prefix)

    def calculate(self, preds: list[np.ndarray], labels: list[Any]) -> dict[str, float]:
        scores, truth = np.stack(preds), np.array(labels)
        figures = accuracies(scores, truth)
        loss = -log_softmax(as_logits(scores), axis=1)[np.arange(len(truth)), truth].mean()
        return {**figures, 'loss': float(loss)}

    def evaluate(self, size: int) -> dict[str, float]:
        """``save_best='loss'`` looks for that key, and would maximise ``acc/loss``."""
        figures = super().evaluate(size)
        return {key.replace('acc/loss', 'loss'): value for key, value in figures.items()}
