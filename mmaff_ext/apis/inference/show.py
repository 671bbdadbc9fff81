"""A clip as an animation, with its prediction and the joints that mattered."""

from pathlib import Path

import numpy as np

from ...datasets import as_clip, read_clip
from ...errors import InputError
from ...files import StrPath
from ...outputs import Output
from ...skeleton import LayoutSpec, get_layout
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

    original = model.predict(clip)

    def log_odds(probabilities: np.ndarray) -> float:
        rest = np.delete(probabilities, original.label).sum()
        return np.log(max(probabilities[original.label], 1e-37)) - np.log(max(rest, 1e-37))

    falls = np.zeros(clip.shape[::2])
    for body, joint in np.argwhere(seen.any(axis=1)):
        held, frames = clip.copy(), seen[body, :, joint]
        held[body, frames, joint, :dims] = still[body, frames, joint]
        changed = model.classify([held])[0]
        falls[body, joint] = log_odds(original.probabilities) - log_odds(changed)
    return falls


def show_clip(
    file: StrPath,
    out: StrPath,
    *,
    model: Predictor | None = None,
    layout: LayoutSpec | None = None,
    fps: float = 30,
) -> Prediction | None:
    """Write a GIF of a clip file, and return the prediction that it shows, if given a model.

    Args:
        layout: The file's layout, if there is no model to tell it; ``'ntu25'`` by default.
        fps: The clip's frame rate.
    """
    from ...visualization.animation import write_gif  # matplotlib is slow to import

    if Path(out).suffix.lower() != '.gif':
        raise InputError(f"{out}: an animation's name must end in .gif")
    if not 0.1 <= fps <= 10_000:
        raise InputError(f'fps is {fps}; it must be from 0.1 to 10000')
    prediction, classes, importance = None, [], None
    if model is None:
        skeleton = get_layout(layout or 'ntu25')
        clip = read_clip(file, skeleton)
    elif layout is not None:
        raise InputError('a model has its own layout, so give only one of the two')
    else:
        skeleton, clip = model.layout, read_clip(file, model.layout, model.num_person)
        prediction, importance = model.predict(clip), joint_importance(model, clip)
        classes = [(name, score) for _, name, score in model.top(prediction, 3)]
    with Output(Path(out), 'show', [file]).replacing() as partial:
        write_gif(
            partial,
            clip,
            skeleton,
            title=Path(file).name,
            fps=fps,
            classes=classes,
            importance=importance,
        )
    return prediction
