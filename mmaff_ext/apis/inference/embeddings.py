"""The file of ``mmaff predict --embeddings``."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...files import StrPath
from ...outputs import Output
from ..model_files import is_export
from .predictor import NO_EMBEDDINGS


def embeddings_file(path: StrPath, model: StrPath, clips: Sequence[StrPath]) -> Output:
    """Raise before any work, if the embeddings could not be made or would replace another file."""
    if is_export(model):
        raise InputError(f'{model}: {NO_EMBEDDINGS}')
    if Path(path).suffix.lower() != '.npz':
        raise InputError(f"{path}: the embeddings' name must end in .npz")
    output = Output(Path(path), 'predict', [model, *clips], option='--embeddings')
    output.check()
    return output


def write_embeddings(output: Output, rows: Mapping[Path, np.ndarray]) -> None:
    """``files`` has the clips' paths, and ``embeddings`` a row for each."""
    with output.replacing() as partial, partial.open('wb') as file:
        np.savez(file, files=list(map(str, rows)), embeddings=np.stack(list(rows.values())))
