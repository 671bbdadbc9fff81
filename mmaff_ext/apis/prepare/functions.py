"""From a data set's own files to an MMAction2 annotation file.

Each function lists all bad files in one ``InputError``, unless ``skip_bad`` is set, and replaces
only what it made from the same source. By default it writes where the shipped configs read.
"""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ...datasets import ntu
from ...datasets.annotation_file import check_annotation_name
from ...datasets.formats.checks import MAX_BODIES
from ...datasets.sources.base import Source
from ...datasets.sources.ctrgcn import ctrgcn_source
from ...datasets.sources.folder import folder_source
from ...datasets.sources.ntu_files import ntu_source
from ...datasets.sources.small_sets import SMALL_SETS, small_set_source
from ...errors import InputError, check_choice
from ...files import StrPath, replacing
from ...outputs import Output
from ...registry import import_modules
from ...skeleton import LayoutSpec
from ..run.experiments import EXPERIMENTS
from .conversion import Prepared, convert
from .own_configs import ANN_FILE, check_folder, missing_configs, prepared_config, prepared_file


def _default(name: str) -> Path:
    return Path('data', 'skeleton', f'{name}.pkl')


def _write(
    source: Source, output: Output, skip_bad: bool, benchmark: str, default: Path
) -> Prepared:
    """Convert for a shipped ``benchmark``, whose configs read ``default``."""
    out = output.path
    check_annotation_name(out)
    with output.replacing() as partial:
        summary = convert(source, partial, ', '.join(map(str, output.sources)), skip_bad)
    summary.out = out
    summary.run = [benchmark] if out == default else [benchmark, '--ann-file', str(out)]
    return summary


def prepare_ntu(
    dataset: str,
    source: StrPath | Sequence[StrPath],
    out: StrPath | None = None,
    *,
    missing: Sequence[StrPath] = (),
    skip_bad: bool = False,
) -> Prepared:
    """Convert NTU's ``.skeleton`` files.

    Args:
        dataset: ``'ntu60'`` or ``'ntu120'``.
        source: One or more folders or zip archives.
        missing: Lists of clips to leave out, besides NTU's own in or beside a source.
    """
    check_choice('dataset', dataset, ntu.NUM_CLASSES)
    sources = [source] if isinstance(source, str | os.PathLike) else source
    clips, default = ntu_source(dataset, sources, missing), _default(f'{dataset}_3d')
    output = Output(Path(out or default), f'prepare {dataset}', sources)
    summary = _write(clips, output, skip_bad, f'{dataset}_xsub', default)
    summary.notes += ntu.compare_with_published(dataset, summary.splits)
    return summary


def prepare_ctrgcn(
    source: StrPath,
    out: StrPath | None = None,
    *,
    protocol: str | None = None,
    skip_bad: bool = False,
) -> Prepared:
    """Convert one of CTR-GCN's ``.npz`` files, by default to a file named after its benchmark.

    Args:
        protocol: ``'xsub'``, ``'xview'`` or ``'xset'``, if the file's name does not say.
    """
    dataset, protocol, clips = ctrgcn_source(Path(source), protocol)
    benchmark = f'{dataset}_{protocol}'
    out = out or _default(benchmark)  # the data set's default file would lose its other protocol
    output = Output(Path(out), 'prepare ctrgcn-npz', [source])
    summary = _write(clips, output, skip_bad, benchmark, _default(f'{dataset}_3d'))
    summary.notes += ntu.compare_with_published(dataset, summary.splits)
    return summary


def prepare_small_set(
    dataset: str, source: StrPath, out: StrPath | None = None, *, skip_bad: bool = False
) -> Prepared:
    """Convert ``'utd_mhad'`` or ``'nw_ucla'`` from a folder or zip archive."""
    check_choice('dataset', dataset, SMALL_SETS)
    clips = small_set_source(SMALL_SETS[dataset], source)
    output = Output(
        Path(out or _default(dataset)), f'prepare {dataset.replace("_", "-")}', [source]
    )
    return _write(clips, output, skip_bad, dataset, _default(dataset))


def prepare_folder(
    source: StrPath,
    out: StrPath | None = None,
    *,
    layout: LayoutSpec | StrPath | None = None,
    table: StrPath | None = None,
    bodies: int | None = None,
    mirror: bool = False,
    test_share: float = 0.2,
    seed: int = 0,
    skip_bad: bool = False,
    imports: Sequence[StrPath] = (),
    **options: Any,
) -> Prepared:
    """Convert a user's own clips, and write three stream configs for ``run_benchmark(out)``.

    Args:
        source: A folder or zip archive, with a folder for each class unless there is a table.
        out: The folder to write; by default ``data/<name of source>``.
        layout: A name, a declaration or a JSON file; by default the source's ``layout.json``,
            or else the layout that the clips tell.
        table: A CSV file of file, label, and subject or split; by default its ``labels.csv``.
        bodies: The most bodies to keep in a clip; by default all.
        mirror: Train on mirrored clips too. Classes must not differ by left and right.
        test_share: The share of each class to test on, where no split is given.
        seed: The seed of that split.
        imports: Your own modules, by name or file, that register file formats.
        options: ``columns``, ``axes``, ``image_size`` and ``drop``, as for ``read_clip``.
    """
    import_modules(imports)
    if not 0 < test_share < 1:
        raise InputError(f'test_share is {test_share}; it must be between 0 and 1')
    if bodies is not None and not 1 <= bodies <= MAX_BODIES:
        raise InputError(f'bodies is {bodies}; it must be from 1 to {MAX_BODIES}')
    source = Path(source)
    folder = Path(out or Path('data', source.resolve().name.removesuffix('.zip')))
    check_folder(folder)
    clips = folder_source(source, layout, table, bodies, test_share, seed, options)
    if mirror and not clips.layout.mirror:
        raise InputError(f'layout {clips.layout.name!r} has no mirror pairs, which --mirror needs')
    with ExitStack() as outputs:  # the last is replaced first, so its refusal keeps them all
        for path, text in missing_configs(folder).items():
            outputs.enter_context(replacing(path)).write_text(text, encoding='utf-8')
        config = outputs.enter_context(prepared_file(folder).replacing())
        given = [path for path in (table, layout) if isinstance(path, str | os.PathLike)]
        sources = [source, *filter(os.path.isfile, given)]
        annotations = Output(folder / ANN_FILE, 'prepare folder', sources)
        summary = convert(clips, outputs.enter_context(annotations.replacing()), source, skip_bad)
        config.write_text(prepared_config(summary, clips.layout, mirror), encoding='utf-8')
    summary.out = folder
    summary.run = [f'./{folder}' if str(folder) in EXPERIMENTS else str(folder)]
    return summary
