"""What a command's MODEL argument refers to."""

import json
from pathlib import Path
from typing import Any

from ..checkpoints.reading import POINTER, last_checkpoint, lost_checkpoint
from ..errors import InputError, check_fusion_weights
from ..files import StrPath, file_digest, read_record

#: In a stream's folder: its data, and the checkpoint that its scores are from, once there are any.
TESTED = 'tested.json'


def is_export(model: StrPath) -> bool:
    return Path(model).suffix.lower() == '.onnx' and not Path(model).is_dir()


def read_results(work_dir: Path) -> dict[str, Any]:
    """``results.json`` of a finished ``mmaff run``; its ``weights`` name the streams."""
    file = work_dir / 'results.json'
    if not file.is_file():
        if (work_dir / 'settings.json').is_file():
            raise InputError(f'{work_dir}: its run has not finished; run `mmaff run` again')
        raise InputError(f'{work_dir}: is not a work directory of `mmaff run`')
    try:
        results = json.loads(file.read_bytes())
        weights = results['weights']
        if not all(name.isidentifier() for name in weights):
            raise ValueError(f'the streams are {list(weights)}')
        check_fusion_weights(weights.values())
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f'{file}: is damaged ({error!r}); `mmaff run` writes it again') from error
    return results


def read_tested(folder: Path) -> dict[str, Any]:
    return read_record(folder / TESTED, 'checkpoint')


def final_checkpoint(folder: Path) -> Path:
    """The last checkpoint that the run in ``folder`` wrote. An earlier one never stands in."""
    checkpoint, lost = last_checkpoint(folder), lost_checkpoint(folder)
    if checkpoint is None:
        raise InputError(f'{folder}: holds no checkpoint')
    tested = read_tested(folder).get('checkpoint')
    if tested and not (folder / POINTER).exists() and tested != checkpoint.name:
        lost = folder / tested
    if lost:
        raise InputError(
            f'{lost}: the last checkpoint is missing; repeat the training command to make it '
            f'again, or name an earlier one, such as {checkpoint}'
        )
    return checkpoint


def tested_checkpoint(folder: Path) -> Path:
    """The checkpoint of a stream that ``mmaff run`` has finished."""
    record = read_tested(folder)
    if record.get('checkpoint', '') is None:
        raise InputError(f'{folder}: its run has not finished; run `mmaff run` again')
    checkpoint = final_checkpoint(folder)
    if record.get('digests') and record['digests'][0] != file_digest(checkpoint):
        raise InputError(
            f'{checkpoint}: is not the checkpoint that the run tested; name it by itself, '
            'or run `mmaff run` again to test it'
        )
    return checkpoint


def tested_scores(folder: Path) -> Path:
    """The dump of a stream that ``mmaff run`` has finished."""
    dump, digests = folder.with_name(f'{folder.name}.pkl'), read_tested(folder).get('digests')
    if digests and digests[-1] != file_digest(dump):
        raise InputError(f'{dump}: is not what the run wrote; `mmaff run` writes it again')
    return dump


def find_checkpoints(model: StrPath) -> dict[Path, float]:
    """The checkpoint of each of a model's streams, with its fusion weight.

    Args:
        model: A checkpoint, or a folder that ``mmaff run``, ``mmaff import`` or ``train.py`` wrote.
    """
    path = Path(model)
    if is_export(path):
        raise InputError(f'{path}: an export only predicts; give the model that it was made from')
    if not path.is_dir():
        return {path: 1.0}
    if (path / 'results.json').is_file() or (path / 'settings.json').is_file():
        weights = read_results(path)['weights']
        return {tested_checkpoint(path / name): weight for name, weight in weights.items()}
    return {path / 'model.pth' if (path / 'model.pth').is_file() else final_checkpoint(path): 1.0}
