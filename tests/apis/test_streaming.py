import io
import json
import pickle
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmaff_ext import InputError
from mmaff_ext.apis import ActionStream, Predictor
from mmaff_ext.checkpoints.card import Card
from mmaff_ext.cli.main import main
from mmaff_ext.datasets import read_clip


class Voter(Predictor):
    """Each frame votes for the class that its z spells; a clip with two bodies is class 3."""

    def __init__(self, clip_bodies=1):
        names = ['a', 'b', 'c', 'together']
        super().__init__([Card({}, [], names, clip_frames=40, clip_bodies=clip_bodies)], 'test')

    def _run(self, clips):
        votes = [[3] if len(clip) > 1 else clip[0, :, 0, 2].astype(int) for clip in clips]
        return np.array([np.bincount(row, minlength=4) / len(row) for row in votes])


def pose(label, x=0.0):
    """A body of height 2."""
    joints = np.zeros((25, 3)) + np.array([x, 0, 0])
    joints[:, 1], joints[0, 2] = np.linspace(0, 2, 25), label
    return joints


def events_of(frames, model=None, **options):
    stream = ActionStream(model or Voter(), **{'step': 4, **options})
    events = [event for people in frames for event in stream.update(people)] + stream.close()
    return [(event.person, event.name, event.start, event.end) for event in events]


def doing(*spans, person=1):
    return [{} if k is None else {person: pose(k)} for k, count in spans for _ in range(count)]


def test_events_are_dated_to_the_action():
    found = events_of(doing((None, 7), (0, 100), (1, 83), (2, 120)))
    assert [name for _, name, _, _ in found] == ['a', 'b', 'c']
    times = np.array([event[2:] for event in found])
    assert abs(times - [(7, 107), (107, 190), (190, 310)]).max() <= 2
    assert (times[0, 0], times[-1, 1]) == (7, 310)


def test_a_flicker_or_a_short_absence_does_not_split_an_event():
    flicker = doing((0, 60), (1, 6), (0, 60))
    assert events_of(flicker, window=4, smoothing=1, min_frames=12) == [(1, 'a', 0, 126)]
    assert len(events_of(flicker, window=4, smoothing=1, min_frames=1)) == 3
    assert events_of(doing((0, 60), (None, 15), (0, 60))) == [(1, 'a', 0, 135)]
    assert events_of(doing((0, 60), (None, 16), (0, 60))) == [(1, 'a', 0, 60), (1, 'a', 76, 136)]


def test_doubt_and_glimpses_make_no_event():
    assert events_of([{1: pose(frame % 3)} for frame in range(200)]) == []
    assert events_of(doing((0, 9), (None, 30))) == []
    assert events_of([{1: np.zeros((25, 3)), 2: np.full((25, 3), np.nan)}] * 50) == []
    assert events_of(doing((0, 10), (None, 30))) == [(1, 'a', 0, 10)]


def test_a_class_needs_the_threshold_to_lead_and_half_of_it_to_stay():
    unsure = [{1: pose(label)} for label in (0, 0, 1, 2, 0, 1, 2, 0, 1, 2) * 20]  # 0.4 for a
    assert events_of(unsure) == []
    assert events_of(doing((0, 60)) + unsure) == [(1, 'a', 0, 260)]


def test_a_leap_starts_afresh_but_running_while_unseen_does_not():
    here, there = doing((0, 60)), [{1: pose(0, x=1.5)}] * 60
    assert events_of(here + there) == [(1, 'a', 0, 60), (1, 'a', 60, 120)]
    assert events_of(here + there, max_leap=np.inf) == [(1, 'a', 0, 120)]
    assert events_of(here + [{}] * 5 + there) == [(1, 'a', 0, 125)]


def test_people_come_and_go_and_their_buffers_may_be_reused():
    stream, buffer, ended = ActionStream(Voter()), pose(0), {}
    for frame in range(200):
        buffer[:] = pose(0)
        people = {'ann': buffer} if frame < 100 else {}
        for event in stream.update(people | ({'bo': pose(1)} if frame >= 50 else {})):
            ended[frame] = (event.person, event.name, event.start, event.end, event.score)
        buffer[:] = pose(2)
    assert ended == {115: ('ann', 'a', 0, 100, 1)}
    assert [(event.person, event.name, event.start) for event in stream.ongoing] == [
        ('bo', 'b', 50)
    ]
    assert [event.end for event in stream.close()] == [200] and not stream.ongoing


def test_people_are_paired_only_when_close_and_if_the_model_knows_pairs():
    frames = [{1: pose(0), 2: pose(1, x=1.5), 3: pose(2, x=4)}] * 60
    assert [event[1] for event in events_of(frames)] == ['a', 'b', 'c']
    assert [event[1] for event in events_of(frames, Voter(2))] == ['together', 'together', 'c']


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 2, None]), st.integers(1, 25)), max_size=8),
    st.fixed_dictionaries(
        {key: st.integers(2, 9) for key in ('window', 'min_frames')}
        | {key: st.integers(1, 9) for key in ('step', 'smoothing', 'patience')}
    ),
)
def test_events_are_in_order_long_enough_and_never_overlap(spans, options):
    frames = doing(*spans)
    times = [event[2:] for event in events_of(frames, **options)]
    assert all(0 <= start <= end - options['min_frames'] for start, end in times)
    assert all(a[1] <= b[0] for a, b in pairwise([*times, (len(frames), None)]))


def test_nothing_is_kept_of_old_frames_or_of_people_who_left():
    stream, sizes = ActionStream(Voter()), []
    for frame in range(2400):
        stream.update({'stays': pose(frame // 100 % 3), frame // 30: pose(1)})
        if frame in (599, 2399):
            sizes.append(len(pickle.dumps(stream)))
    assert sizes[1] < 1.02 * sizes[0]


def test_a_bad_frame_or_option_is_refused():
    stream = ActionStream(Voter())
    for people in ({1: pose(0), 2: np.ones((17, 3))}, [pose(0)], dict.fromkeys(range(257))):
        with pytest.raises(InputError, match=r'person 2: has shape|must map|257 people'):
            stream.update(people)
    assert stream.frames == 0
    for key, value in (('window', 1), ('step', 0), ('threshold', np.nan), ('patience', -1)):
        with pytest.raises(InputError, match=key):
            ActionStream(Voter(), **{key: value})


def test_null_stands_for_a_joint_or_a_person():
    frames = [{1: [*pose(1).tolist()[:-1], None], 2: None}] * 60
    assert events_of(frames) == [(1, 'b', 0, 60)]


def test_a_recording_keeps_its_own_frame_numbers(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr('mmaff_ext.apis.load_predictor', lambda *_, **__: Voter())
    header = ['frame', *(f'{axis}{joint}' for joint in range(25) for axis in 'xyz')]

    def spans(*starts, step=1):
        rows = [[start + i * step, *pose(1).ravel()] for start in starts for i in range(50)]
        (tmp_path / 'a.csv').write_text('\n'.join(','.join(map(str, r)) for r in [header, *rows]))
        main(['stream', 'model', str(tmp_path / 'a.csv')])
        events = map(json.loads, capsys.readouterr().out.splitlines())
        return [(event['start'], event['end']) for event in events]

    assert spans(5, 60, 10**12) == [(5, 110), (10**12, 10**12 + 50)]
    assert spans(340, step=17) == [(340, 340 + 50 * 17)]
    with pytest.raises(SystemExit, match='has frame -30'):
        spans(-30)


def test_the_command_on_lines_and_on_a_recording(
    tmp_path, capsys, monkeypatch, clips, work_dir, model
):
    files = sorted(clips.glob('*P001R001A00[1-4].skeleton'))
    alone = [read_clip(file, model.layout) for file in files]
    surest = sorted(alone, key=lambda clip: -model.predict(clip).score)
    parts = [clip - clip[0, 0, 0] for clip in surest[:2] for _ in range(2)]  # with no leap
    recording = np.concatenate([np.zeros((1, 20, 25, 3), np.float32), *parts], axis=1)
    np.save(tmp_path / 'long.npy', recording)

    def events(*arguments):
        main(['stream', str(work_dir), *arguments, '--threshold', '0'])
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    first, second = found = events(str(tmp_path / 'long.npy'))
    assert [first['name'], second['name']] == [model.predict(part).name for part in parts[1:3]]
    assert (first['start'], second['end']) == (20, recording.shape[1])
    change = 20 + 2 * parts[0].shape[1]
    assert abs(first['end'] - change) < 30 and abs(second['start'] - change) < 30

    lines = [json.dumps({'people': {first['person']: pose.tolist()}}) for pose in recording[0]]
    source = io.BytesIO(('\ufeff' + '\r\n'.join(lines) + '\r\n\r\n').encode())
    source.name = '<stdin>'
    monkeypatch.setattr('sys.stdin', SimpleNamespace(buffer=source))
    live = events('--live')
    assert [event for event in live if 'ongoing' not in event] == found
    assert live[0]['ongoing'] and live[0]['start'] == 20

    lines[2:6] = ['{"people": {"1": [[1, 2]]}}', '[1]', '{"peo', '{"people": {"1": 1, "1": 2}}']
    (tmp_path / 'bad.jsonl').write_text('\n'.join(lines))
    with pytest.raises(SystemExit, match='1'):
        events(str(tmp_path / 'bad.jsonl'))
    out, err = capsys.readouterr()
    assert [json.loads(line) for line in out.splitlines()] == found
    assert [f'bad.jsonl, line {n}' in text for n, text in enumerate(err.splitlines(), 3)] == [
        True
    ] * 4
