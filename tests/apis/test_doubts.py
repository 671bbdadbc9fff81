"""Spoiled clips are mended or get no class, and people are paired only for a class of pairs."""

import json

import numpy as np
import pytest
import torch

from benchmarks.spoiling import spoilings
from mmaff_ext.apis import ActionStream, load_predictor
from mmaff_ext.cli.main import main
from mmaff_ext.datasets import list_clips, read_clip
from mmaff_ext.datasets.profile import Profile
from mmaff_ext.skeleton import get_layout
from mmaff_ext.skeleton.glitches import drop_glitches

from ..helpers import ROOT

NTU = get_layout('ntu25')
SPOIL = dict(spoilings(NTU))
REASONS = {
    'y flipped': 'upside down: is y flipped?',
    'Joints in a random order': "are its joints in the order of 'ntu25'?",
    'Joints sorted by name': "are its joints in the order of 'ntu25'?",
    'Millimetres': 'is it in other units?',
    'y and z swapped': 'is z the vertical axis, and not y?',
}


@pytest.fixture(scope='module')
def walks(gait25):
    return [read_clip(path) for path in list_clips(gait25)[::3]]


def motion(clips, action):
    return read_clip(clips / f'S001C001P003R001A00{action}.skeleton')


def profile_of(clips, layout):
    made = Profile.of([dict(keypoint=clip, label=i % 2) for i, clip in enumerate(clips)], layout)
    return Profile.from_data(json.loads(json.dumps(made.to_data(), allow_nan=False)), layout, 'x')


def test_real_clips_are_left_alone_and_their_glitches_become_missing(walks):
    rng = np.random.default_rng(0)
    for clip in walks[::10]:
        for same in (clip, clip - clip[0, 0, 1], clip - clip[:, :, :1], clip * 1000):
            np.testing.assert_array_equal(drop_glitches(same, NTU), same)
        for name in SPOIL.keys() - REASONS.keys():
            spoiled = SPOIL[name](clip.copy() + np.float32([0, 0, 3]), rng)
            changed = (spoiled != clip + np.float32([0, 0, 3])).any(axis=-1)
            for x in (spoiled, torch.from_numpy(spoiled)):
                np.testing.assert_array_equal(
                    np.isnan(np.asarray(drop_glitches(x, NTU))[..., 0]), changed
                )


def test_other_peoples_walks_are_doubted_only_when_spoiled(walks):
    profile, rng = profile_of(walks[:30], NTU), np.random.default_rng(0)
    for clip in walks[30::6]:
        for name, spoil in SPOIL.items():
            reason = profile.doubt(spoil(clip.copy(), rng), scale=True)
            assert reason.endswith(REASONS[name]) if name in REASONS else reason is None, name
        assert profile.doubt(clip * 1000, scale=False) is None
    assert 'has 2 frames' in profile.doubt(clip[:, :2], scale=True)
    assert 'mmaff stream' in profile.doubt(np.tile(clip, (1, 20, 1, 1)), scale=True)


def test_pixels_are_not_fractions_of_the_image(walks):
    layout = get_layout('ntu25:xy')
    pixels = [clip[..., :2] * np.float32([200, -200]) + 600 for clip in walks[:20]]
    fractions = [clip / np.float32([1920, 1080]) for clip in pixels]
    for trained, other in ((pixels, fractions), (fractions, pixels)):
        profile = profile_of(trained, layout)
        assert profile.doubt(trained[0], scale=False) is None
        assert profile.doubt(other[0], scale=False).endswith('give --image-size')


@pytest.mark.parametrize('kind', ['work_dir', 'export'])
def test_a_model_mends_glitches_and_gives_no_class_to_a_flipped_clip(
    request, kind, clips, tmp_path, capsys
):
    path, clip = request.getfixturevalue(kind), motion(clips, 2)
    model, spiked = load_predictor(path), clip.copy()
    spiked[0, 9:12, 7], spiked[0, 20, 3] = 60, -1
    missing = np.where(spiked == clip, clip, np.nan)
    assert model.predict(spiked).probabilities == pytest.approx(
        model.predict(missing).probabilities, abs=1e-5
    )
    assert model.predict(spiked).label == model.predict(clip).label is not None

    np.save(file := tmp_path / 'a.npy', clip * [1, -1, 1])
    main(['predict', str(path), str(file), '--json'])
    expected = dict(label=None, name=None, score=None, reason=REASONS['y flipped'])
    assert json.loads(capsys.readouterr().out) == {'file': str(file), **expected}
    main(['stream', str(path), str(file)])
    assert capsys.readouterr()[:2] == (
        '',
        f'note: some windows get no class: {expected["reason"]}\n',
    )
    main(['predict', str(path), str(file), '--json', '--no-check'])
    assert json.loads(capsys.readouterr().out)['label'] is not None


def test_an_earlier_checkpoint_has_no_check():
    model = load_predictor(ROOT / 'tests' / 'fixtures' / 'format_1.pth')
    assert model.predict(np.random.normal(size=(9, 25, 3)) * 1000).label is not None


def test_two_people_are_a_pair_only_when_they_act_as_one(model, clips):
    def names(*bodies):
        stream = ActionStream(model, threshold=0, pair_within=9)
        frames = zip(*bodies, strict=False)
        events = [event for poses in frames for event in stream.update(dict(enumerate(poses)))]
        return {event.person: event.name for event in events + stream.close()}

    assert model.pair_classes == {4, 5}
    together = motion(clips, 6)
    assert names(*together) == dict.fromkeys((0, 1), 'high ten')
    solos = [motion(clips, action)[0] for action in (1, 3)]
    solos = [x - x[0, 0] + body[0, 0] for x, body in zip(solos, together, strict=True)]
    length = min(map(len, solos))
    assert model.predict(np.stack([x[:length] for x in solos])).label in model.pair_classes
    assert names(*solos) == {i: names(x[:length])[0] for i, x in enumerate(solos)}
