"""``mmaff stream``."""

import json
import sys
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...text import printable
from ..arguments import add_check, add_device, add_imports, add_model, add_reading

_OPTIONS = (
    ('--window', int, "frames classified at once; default: a typical training clip's"),
    ('--step', int, 'frames from one window to the next; default: 8'),
    ('--smoothing', int, 'windows whose probabilities are averaged; default: 3'),
    ('--threshold', float, 'the probability that an event needs; default: 0.5'),
    ('--min-frames', int, 'the shortest event, or break in one; default: a quarter of the window'),
    ('--patience', int, 'frames that a person may be missing for; default: 15'),
    ('--max-leap', float, 'body heights in a frame that mean someone else; default: 0.5'),
    (
        '--pair-within',
        float,
        'classify people together within this many body heights; '
        'default: 1 if the model learnt a class from pairs, else 0',
    ),
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_model(parser)
    add(
        'recording',
        nargs='?',
        default='-',
        metavar='RECORDING',
        help='a clip, or a .jsonl file with a line like {"people": {"7": [[x, y, z], ...]}} '
        'for each frame; default: such lines on standard input',
    )
    for flag, kind, meaning in _OPTIONS:
        add(flag, type=kind, default=SUPPRESS, metavar='N', help=meaning)
    add('--live', action='store_true', help='after each step, also print the ongoing events')
    add_check(parser)
    add_device(parser)
    add_imports(parser)
    add_reading(parser)


def main(
    model: str,
    recording: str,
    live: bool,
    check: bool,
    device: str,
    imports: list[str],
    **options: Any,
) -> None:
    from ...apis import ActionStream, load_predictor
    from ...apis.live.frames import LineReader, Recording, has_own_lines, lines_of

    reading = {key: options.pop(key) for key in ('columns', 'axes', 'image_size', 'drop')}
    stream = ActionStream(load_predictor(model, device, check=check, imports=imports), **options)
    source: LineReader | Recording = LineReader(stream.model, **reading)
    failed, said = False, set()

    def show(events: Iterable[Any], **more: Any) -> None:
        for event in events:
            print(json.dumps({**vars(source.dated(event)), **more}), flush=True)
        for note in [*stream.doubts, *source.notes]:
            if note not in said:
                said.add(note)
                print(printable(f'note: {note}'), file=sys.stderr, flush=True)

    def take(frame: Any, place: str) -> None:
        """A bad frame counts as an empty one, so that later frames keep their numbers."""
        nonlocal failed
        taken = stream.frames
        try:
            show(stream.update(source.people(frame)))
        except InputError as error:
            print(f'error: {place}: {error}', file=sys.stderr)
            failed = True
            show(stream.update({}) if stream.frames == taken else [])
        if live and stream.frames % stream.step == 0:
            show(stream.ongoing, ongoing=True)

    try:
        if recording == '-' or has_own_lines(Path(recording)):
            with nullcontext(sys.stdin.buffer) if recording == '-' else open(recording, 'rb') as f:
                for number, line in lines_of(f):
                    take(line, f'{f.name}, line {number}')
        else:
            source = Recording(recording, stream.model, **reading)
            for tick, frame in source:
                show(stream.skip_to(tick))
                take(frame, f'{recording}, frame {source.number(tick)}')
    finally:  # Ctrl-C is the usual end of a live stream
        show(stream.close())
    if not stream.windows:
        print(
            f'note: nobody was seen for {stream.min_frames} frames, so nothing was classified',
            file=sys.stderr,
        )
    if failed:
        sys.exit(1)
