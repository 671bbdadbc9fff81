"""``mmaff stream``."""

import json
import sys
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ...errors import InputError
from ..arguments import add_device, add_imports, add_model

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
        'default: 1 if the model was trained on pairs, else 0',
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
        help='a clip file, or a .jsonl file with a line like {"people": {"7": [[x, y, z], ...]}} '
        'for each frame; default: such lines on standard input',
    )
    for flag, kind, meaning in _OPTIONS:
        add(flag, type=kind, default=SUPPRESS, metavar='N', help=meaning)
    add('--live', action='store_true', help='after each step, also print the ongoing events')
    add_device(parser)
    add_imports(parser)


def _print(events: Iterable[Any], **more: Any) -> None:
    for event in events:
        print(json.dumps({**vars(event), **more}), flush=True)


def main(
    model: str, recording: str, live: bool, device: str, imports: list[str], **options: Any
) -> None:
    from ...apis import ActionStream, load_predictor
    from ...apis.live.frames import lines_of, parse_frame, recorded_frames

    stream = ActionStream(load_predictor(model, device, imports=imports), **options)
    failed = False

    def take(frame: Any, place: str) -> None:
        """A bad frame counts as an empty one, so that later frames keep their numbers."""
        nonlocal failed
        taken = stream.frames
        try:
            _print(stream.update(parse_frame(frame) if isinstance(frame, bytes) else frame))
        except InputError as error:
            print(f'error: {place}: {error}', file=sys.stderr)
            failed = True
            _print(stream.update({}) if stream.frames == taken else [])
        if live and stream.frames % stream.step == 0:
            _print(stream.ongoing, ongoing=True)

    try:
        if recording == '-' or Path(recording).suffix.lower() in ('.jsonl', '.ndjson'):
            with nullcontext(sys.stdin.buffer) if recording == '-' else open(recording, 'rb') as f:
                for number, line in lines_of(f):
                    take(line, f'{f.name}, line {number}')
        else:
            for number, frame in recorded_frames(recording, stream.model.layout):
                _print(stream.skip_to(number))
                take(frame, f'{recording}, frame {number}')
    finally:  # Ctrl-C is the usual end of a live stream
        _print(stream.close())
    if failed:
        sys.exit(1)
