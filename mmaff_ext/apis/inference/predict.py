"""Opening a trained model, and classifying clip files."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets import read_clip
from ...datasets.formats.clip_files import clip_at, clips_in, log_notes
from ...datasets.formats.finding import ClipFile, about_ignored, natural_order
from ...datasets.formats.reading import Notes, Reading
from ...errors import InputError
from ...files import StrPath
from ...registry import import_modules
from ..model_files import is_export
from .onnx_predictor import OnnxPredictor
from .predictor import BATCH_SIZE, Prediction, Predictor
from .torch_predictor import TorchPredictor

Outcome = tuple[Path, Prediction | InputError | OSError]


def load_predictor(
    model: StrPath, device: str = 'cpu', *, check: bool = True, imports: Sequence[StrPath] = ()
) -> Predictor:
    """Open a checkpoint, a work directory, an imported model or an ONNX export.

    Args:
        device: A PyTorch device, such as ``'cuda'``. An export runs on the CPU.
        check: Give no class to a clip that is far from all training clips.
        imports: Your own modules, by name or file, whose classes the model has. A checkpoint
            imports nothing by itself.
    """
    import_modules(imports)
    if is_export(model) and device != 'cpu':
        raise InputError(f"{model}: an export is run on the CPU, so device must be 'cpu'")
    predictor = OnnxPredictor(model) if is_export(model) else TorchPredictor(model, device)
    predictor.check = check
    return predictor


def _clips_in(folder: Path, notes: Notes) -> list[ClipFile]:
    """A folder for ``mmaff prepare`` may also hold its table of labels and its layout."""
    clips, others = clips_in(folder)
    others += [clip for clip in clips if clip.path.name.lower() in ('labels.csv', 'layout.json')]
    if not (clips := sorted(set(clips) - set(others), key=lambda clip: natural_order(clip.name))):
        raise InputError('; '.join([f'{folder}: holds no clip files', *about_ignored(others)]))
    notes.add(folder, about_ignored(others))
    return clips


def _predict_batch(
    model: Predictor, batch: list[tuple[Path, np.ndarray]], embed: bool
) -> list[Outcome]:
    try:
        predictions = model.predict_batch([clip for _, clip in batch], embed)
    except InputError as error:
        if len(batch) == 1:
            return [(batch[0][0], InputError(f'{batch[0][0]}: {error}'))]
        return [outcome for one in batch for outcome in _predict_batch(model, [one], embed)]
    return list(zip((path for path, _ in batch), predictions, strict=True))


def predict_files(
    model: Predictor, paths: Iterable[StrPath], *, embed: bool = False, **options: Any
) -> Iterator[Outcome]:
    """Yield each clip, also those in folders, with its prediction or with what is wrong.

    Predictions come in the order of the files. An error may come before earlier predictions. What
    the readers ignored is logged at the end.

    Args:
        embed: Give each prediction its embedding.
        options: As for ``read_clip``.
    """
    Reading.of(None, **options)  # a bad option is no file's fault
    options |= {'to_fractions': model.takes_fractions}
    batch, notes = [], Notes()
    for given in map(Path, paths):
        try:
            files = _clips_in(given, notes) if given.is_dir() else [clip_at(given)]
        except (InputError, OSError) as error:
            yield given, error
            continue
        for file in files:
            said: list[str] = []
            try:
                clip = read_clip(file, model.layout, model.num_person, notes=said, **options)
                batch.append((file.path, clip))
                notes.add(file, said)
            except (InputError, OSError) as error:
                yield file.path, error
            if len(batch) == BATCH_SIZE:
                yield from _predict_batch(model, batch, embed)
                batch = []
    yield from _predict_batch(model, batch, embed)
    log_notes(notes.lines())
