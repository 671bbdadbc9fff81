import numpy as np
import pytest
from PIL import Image, ImageSequence

from mmaff_ext import InputError
from mmaff_ext.apis import Predictor, joint_importance, show_clip
from mmaff_ext.checkpoints.card import Card
from mmaff_ext.cli.main import main
from mmaff_ext.datasets import read_clip


class WatchesOneHand(Predictor):
    def _run(self, clips):
        hands = [clip[1, :, 7] - clip[1, :, 0] for clip in clips]
        odds = np.exp([20 * np.nanstd(hand, axis=0).sum() for hand in hands])
        return np.stack([odds, np.ones_like(odds)], axis=1) / (1 + odds[:, None])


def test_the_joint_that_a_model_watches_is_the_one_that_mattered():
    clip = np.ones((2, 30, 25, 3)) + np.random.rand(2, 1, 25, 3) * 0.01
    clip[:, :, [7, 11], 1] += np.sin(np.arange(30))[:, None] / 2
    clip[1, 3, 7] = clip[0, :, 4] = np.nan
    falls = joint_importance(WatchesOneHand([Card({}, [], ['moving', 'still'])], 'test'), clip)
    assert falls[1, 7] > 5 and abs(np.delete(falls, 25 + 7)).max() < 0.1


def pictures(path):
    with Image.open(path) as gif:
        return [
            (np.array(f.convert('RGB')), f.info['duration']) for f in ImageSequence.Iterator(gif)
        ]


def test_a_gif_takes_the_clips_time_and_shows_the_prediction(
    tmp_path, capsys, clips, export, model
):
    file = clips / 'S001C001P003R001A003.skeleton'
    clip = read_clip(file, model.layout)
    main(['show', str(file), '--model', str(export), '--out', str(tmp_path / 'a.gif')])
    assert model.predict(clip).name in capsys.readouterr().out
    frames, durations = zip(*pictures(tmp_path / 'a.gif'), strict=True)
    assert sum(durations) == pytest.approx(clip.shape[1] / 30 * 1000, abs=10)
    assert (frames[0][:, :600] != frames[9][:, :600]).any()
    assert (frames[0][:, 600:] == frames[9][:, 600:]).all() and frames[0][:, 600:].min() < 100
    red, green, _ = np.moveaxis(frames[0][:, :600].astype(int), 2, 0)
    assert (red - green > 100).any()


def test_long_2d_clips_with_gaps_and_single_frames_need_no_model(tmp_path):
    clip = np.random.rand(1, 1000, 17, 3)
    clip[0, 100:, 3, 2] = 0
    for frames, most in ((1000, 150), (1, 1)):
        np.save(tmp_path / 'a.npy', clip[:, :frames])
        show_clip(tmp_path / 'a.npy', tmp_path / 'a.gif', layout='coco17')
        with Image.open(tmp_path / 'a.gif') as gif:
            assert most * 0.9 <= gif.n_frames <= most and gif.size == (300, 300)
    with pytest.raises(InputError, match=r'must end in \.gif'):
        show_clip(tmp_path / 'a.npy', tmp_path / 'a.npy', layout='coco17')
