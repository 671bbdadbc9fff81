"""What every trained model can do, whether PyTorch or ONNX Runtime runs it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...checkpoints.card import Card
from ...datasets import as_clip
from ...datasets.profile import Profile
from ...errors import InputError
from ...skeleton import Layout, get_layout

#: Clips in one pass. More are no faster on a CPU, because they leave its cache.
BATCH_SIZE = 8
NO_EMBEDDINGS = 'an export gives only probabilities; for embeddings, use the model it was made from'


@dataclass(frozen=True)
class Prediction:
    """The likeliest class, its probability (``score``), and those of all classes.

    A clip that is far from all training clips has none of the first three, but a ``reason``.
    ``embedding`` is there if it was asked for; see :meth:`Predictor.embed`.
    """

    label: int | None
    name: str | None
    score: float | None
    probabilities: np.ndarray = field(repr=False, compare=False)
    embedding: np.ndarray | None = field(default=None, repr=False, compare=False)
    reason: str | None = None


def _finite(rows: np.ndarray) -> np.ndarray:
    if not np.isfinite(rows).all():
        raise InputError('the scores are NaN or infinite')
    return rows


def _setting(card: Card, key: str, default: Any) -> Any:
    return next((step[key] for step in card.pipeline if key in step), default)


def card_class_names(card: Card) -> list[str]:
    return card.class_names or list(map(str, range(card.model['cls_head']['num_classes'])))


def card_layout(card: Card) -> Layout:
    """The layout of the raw clips, which for the limb stream is not the backbone's."""
    return get_layout(_setting(card, 'layout', 'ntu25'))


def _inputs_and_outputs(card: Card) -> tuple[list[str], Layout, int]:
    return card_class_names(card), card_layout(card), _setting(card, 'num_person', 2)


class Predictor(ABC):
    """A trained model, from raw joints to probabilities. Get one from :func:`load_predictor`.

    Attributes:
        cards: Each stream's model card.
        class_names: A name for each label; its number if the model has none.
        layout: The joints and channels that it takes.
        num_person: The most bodies in a clip.
        clip_frames: The median length of its training clips.
        pair_classes: The labels that it learnt from clips with several bodies.
        check: Whether a clip that is far from all training clips gets no class.
    """

    def __init__(self, cards: Sequence[Card], source: object) -> None:
        self.cards = list(cards)
        self.class_names, self.layout, self.num_person = _inputs_and_outputs(cards[0])
        for names, layout, slots in map(_inputs_and_outputs, cards[1:]):
            same_joints = layout.declaration == self.layout.declaration
            if not (same_joints and (names, slots) == (self.class_names, self.num_person)):
                raise InputError(f'{source}: its streams differ in classes, layout or bodies')
        self.clip_frames = max(cards[0].clip_frames or 64, 2)
        self.check = True
        self._profile = (
            None
            if cards[0].profile is None
            else Profile.from_data(cards[0].profile, self.layout, source)
        )
        self._scale_matters = any(
            'ScaleSkeleton' not in {step.get('type') for step in card.pipeline} for card in cards
        )
        every = range(len(self.class_names)) if (cards[0].clip_bodies or 1) > 1 else ()
        self.pair_classes = set(self._profile.pair_classes if self._profile else every)

    @property
    def takes_fractions(self) -> bool:
        """Whether it was trained on x and y as fractions of the image."""
        return bool(self._profile and self._profile.fractions)

    def doubt(self, clip: np.ndarray, *, whole: bool = True) -> str | None:
        """Why a checked clip, or a window of one, should get no class, if it should not."""
        if not (self.check and self._profile):
            return None
        return self._profile.doubt(clip, scale=self._scale_matters, length=whole)

    def is_pair(self, clip: np.ndarray, label: int) -> bool:
        """Whether two bodies do class ``label`` together, and not each an action of their own."""
        if label not in self.pair_classes:
            return False
        return self._profile is None or not self._profile.act_apart(clip, label)

    @abstractmethod
    def _run(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        """The (N, classes) probabilities of a batch of checked clips."""

    def _run_and_embed(self, clips: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        raise InputError(NO_EMBEDDINGS)

    def classify(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        """As :meth:`probabilities`, for clips that ``read_clip`` or ``as_clip`` has checked."""
        rows = np.empty((len(clips), len(self.class_names)), np.float32)
        for start in range(0, len(clips), BATCH_SIZE):
            rows[start : start + BATCH_SIZE] = self._run(clips[start : start + BATCH_SIZE])
        return _finite(rows)

    def predict_batch(self, clips: Sequence[np.ndarray], embed: bool = False) -> list[Prediction]:
        """A prediction for each of a few checked clips."""
        embeddings: Any
        if embed and clips:
            rows, embeddings = map(_finite, self._run_and_embed(clips))
        else:
            rows, embeddings = self.classify(clips), [None] * len(clips)
        predictions = []
        for clip, row, embedding in zip(clips, rows, embeddings, strict=True):
            label, reason = int(row.argmax()), self.doubt(clip)
            best = Prediction(label, self.class_names[label], float(row[label]), row, embedding)
            predictions.append(
                Prediction(None, None, None, row, embedding, reason) if reason else best
            )
        return predictions

    def embed(self, clips: Iterable[ArrayLike]) -> np.ndarray:
        """(N, features): what each stream's classifier reads, side by side in the cards' order."""
        checked = (as_clip(clip, self.layout, self.num_person) for clip in clips)
        rows = [self._run_and_embed(batch)[1] for batch in batched(checked, BATCH_SIZE)]
        return _finite(np.concatenate(rows or [np.empty((0, 0), np.float32)]))

    def probabilities(self, clips: Iterable[ArrayLike]) -> np.ndarray:
        """(N, classes), for arrays of any lengths such as :meth:`predict` takes, unchecked."""
        return self.classify([as_clip(clip, self.layout, self.num_person) for clip in clips])

    def top(self, prediction: Prediction, k: int) -> list[tuple[int, str, float]]:
        """The label, name and probability of the ``k`` likeliest classes."""
        scores, k = prediction.probabilities, 0 if prediction.reason else k
        labels = np.argsort(-scores, kind='stable')[:k].tolist()
        return [(label, self.class_names[label], float(scores[label])) for label in labels]

    def predict(self, keypoint: ArrayLike) -> Prediction:
        """Classify a clip of raw joints, (bodies, frames, joints, channels) or one body's."""
        return self.predict_batch([as_clip(keypoint, self.layout, self.num_person)])[0]
