"""A clip as an animation, with its prediction and the joints that mattered."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets import as_clip, read_clip
from ...datasets.formats.checks import Fault
from ...datasets.formats.clip_files import clip_at, layout_in
from ...datasets.formats.reading import Reading
from ...errors import InputError
from ...files import StrPath
from ...outputs import Output
from ...skeleton import LayoutSpec, get_layout
from ...skeleton.glitches import drop_glitches
from ...skeleton.steps import is_present, mark_missing
from .predictor import Prediction, Predictor


def joint_importance(model: Predictor, keypoint: np.ndarray) -> np.ndarray:
    """(M, V): how far the predicted class's log-odds fall when one joint is held still.

    The joint keeps its mean offset from the body's middle, so the clip stays a plausible one.
    """
    clip, dims = as_clip(keypoint, model.layout, model.num_person), model.layout.dims
    seen = is_present(clip)[..., None] & ~np.isnan(mark_missing(clip, model.layout)).any(axis=-1)
    points = np.ma.masked_where(~seen[..., None].repeat(dims, axis=-1), clip[..., :dims])
    middle = np.ma.median(points, axis=2, keepdims=True)
    still = (middle + (points - middle).mean(axis=1, keepdims=True)).filled(0)

    (original,) = model.classify([clip])
    label = original.argmax()

    def log_odds(probabilities: np.ndarray) -> float:
        rest = np.delete(probabilities, label).sum()
        return np.log(max(probabilities[label], 1e-37)) - np.log(max(rest, 1e-37))

    falls = np.zeros(clip.shape[::2])
    for body, joint in np.argwhere(seen.any(axis=1)):
        held, frames = clip.copy(), seen[body, :, joint]
        held[body, frames, joint, :dims] = still[body, frames, joint]
        changed = model.classify([held])[0]
        falls[body, joint] = log_odds(original) - log_odds(changed)
    return falls


def show_clip(
    file: StrPath,
    out: StrPath,
    *,
    model: Predictor | None = None,
    layout: LayoutSpec | None = None,
    fps: float = 30,
    **options: Any,
) -> Prediction | None:
    """Write a GIF of a clip file, and return the prediction that it shows, if given a model.

    Args:
        layout: The file's layout, if there is no model to tell it; by default what the file tells,
            or else ``'ntu25'``.
        fps: The clip's frame rate.
        options: As for ``read_clip``.
    """
    from ...visualization.animation import write_gif  # matplotlib is slow to import

    if Path(out).suffix.lower() != '.gif':
        raise InputError(f"{out}: an animation's name must end in .gif")
    if not 0.1 <= fps <= 10_000:
        raise InputError(f'fps is {fps}; it must be from 0.1 to 10000')
    prediction, classes, importance = None, [], None
    if model is None:
        with suppress(Fault):  # the reading itself will say what is wrong
            layout = layout or layout_in(clip_at(file), Reading.of(None, **options))
        skeleton, clip = (
            get_layout(layout or 'ntu25'),
            read_clip(file, layout or 'ntu25', **options),
        )
    elif layout is not None:
        raise InputError('a model has its own layout, so give only one of the two')
    else:
        skeleton, options['to_fractions'] = model.layout, model.takes_fractions
        clip = read_clip(file, skeleton, model.num_person, **options)
        (prediction,) = model.predict_batch([clip])
        importance = None if prediction.reason else joint_importance(model, clip)
        classes = [(name, score) for _, name, score in model.top(prediction, 3)]
    with Output(Path(out), 'show', [file]).replacing() as partial:
        write_gif(
            partial,
            drop_glitches(clip, skeleton),
            skeleton,
            title=Path(file).name,
            fps=fps,
            classes=classes,
            importance=importance,
        )
    return prediction
