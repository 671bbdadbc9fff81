"""Opening a trained model, and classifying clip files."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ...datasets import list_clips, read_clip
from ...errors import InputError
from ...files import StrPath
from ...registry import import_modules
from ..model_files import is_export
from .onnx_predictor import OnnxPredictor
from .predictor import BATCH_SIZE, Prediction, Predictor
from .torch_predictor import TorchPredictor

Outcome = tuple[Path, Prediction | InputError | OSError]


def load_predictor(
    model: StrPath, device: str = 'cpu', *, imports: Sequence[StrPath] = ()
) -> Predictor:
    """Open a checkpoint, a work directory, an imported model or an ONNX export.

    Args:
        device: A PyTorch device, such as ``'cuda'``. An export runs on the CPU.
        imports: Your own modules, by name or file, whose classes the model has. A checkpoint
            imports nothing by itself.
    """
    import_modules(imports)
    if not is_export(model):
        return TorchPredictor(model, device)
    if device != 'cpu':
        raise InputError(f"{model}: an export is run on the CPU, so device must be 'cpu'")
    return OnnxPredictor(model)


def _clips_in(folder: Path) -> list[Path]:
    """A folder for ``mmaff prepare`` may also hold its table of labels and its layout."""
    files = [f for f in list_clips(folder) if f.name.lower() not in ('labels.csv', 'layout.json')]
    if not files:
        raise InputError(f'{folder}: holds no clip files')
    return files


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
    model: Predictor, paths: Iterable[StrPath], *, embed: bool = False
) -> Iterator[Outcome]:
    """Yield each clip file, also those in folders, with its prediction or with what is wrong.

    Predictions come in the order of the files. An error may come before earlier predictions.
    With ``embed``, each prediction has its embedding.
    """
    batch = []
    for given in map(Path, paths):
        try:
            files = _clips_in(given) if given.is_dir() else [given]
        except (InputError, OSError) as error:
            yield given, error
            continue
        for file in files:
            try:
                batch.append((file, read_clip(file, model.layout, model.num_person)))
            except (InputError, OSError) as error:
                yield file, error
            if len(batch) == BATCH_SIZE:
                yield from _predict_batch(model, batch, embed)
                batch = []
    yield from _predict_batch(model, batch, embed)
