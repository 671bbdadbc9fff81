import pickle

import numpy as np
import pytest
from mmaction.datasets import PoseDataset

from mmaff_ext import InputError
from mmaff_ext.apis import prepare_ntu
from mmaff_ext.datasets import ntu
from mmaff_ext.datasets.skeleton_file import format_clip

TEXT = format_clip(np.ones((1, 2, 25, 3)))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_real_recordings(gait25, tmp_path):
    out = tmp_path / 'gait.pkl'
    assert prepare_ntu('ntu120', gait25, out).clips == 360
    train, val = (PoseDataset(str(out), [], split=f'xsub_{part}') for part in ('train', 'val'))
    assert (len(train), len(val)) == (216, 144)
    clip = val[0]
    rows = map(str.split, (gait25 / f'{clip["frame_dir"]}.skeleton').read_text().splitlines())
    expected = np.array([row[:3] for row in rows if len(row) == 12], np.float32)
    np.testing.assert_array_equal(
        clip['keypoint'], expected.reshape(1, clip['total_frames'], 25, 3)
    )


def test_splits_and_what_is_left_out(tmp_path):
    a, b, c = 'S001C001P001R001A001', 'S002C002P003R001A060', 'S018C003P103R002A061'
    files = {
        f'raw/{a}.skeleton': TEXT,
        f'raw/deep/er/{b}.SKELETON': TEXT,
        f'raw/{c}.skeleton': TEXT,
        'raw/S001C001P001R001A002.skeleton': '2\n0\n0\n',
        'raw/S001C001P001R001A003.skeleton': 'listed, so never read',
        f'raw/._{a}.skeleton': '\0',
        'raw/notes.txt': '',
        ntu.MISSING_LISTS[0]: 'Some prose.\r\n\r\nS001C001P001R001A003\r\n',
    }
    source, out = write(tmp_path, files) / 'raw', tmp_path / 'out.pkl'
    assert list(prepare_ntu('ntu60', source, out).left_out.values()) == [1, 1, 1]
    data = pickle.loads(out.read_bytes())
    assert data['split'] == dict(xsub_train=[a], xsub_val=[b], xview_train=[b], xview_val=[a])
    assert [clip['label'] for clip in data['annotations']] == [0, 59]
    prepare_ntu('ntu120', source, out)
    splits = pickle.loads(out.read_bytes())['split']
    assert splits == dict(xsub_train=[a, c], xsub_val=[b], xset_train=[b, c], xset_val=[a])


@pytest.mark.parametrize(('dataset', 'performers'), [('ntu60', 40), ('ntu120', 106)])
def test_half_of_the_performers_train(dataset, performers):
    names = [ntu.ClipName(1, 1, performer, 1, 1) for performer in range(1, performers + 1)]
    assert len(ntu.make_splits(dataset, names)['xsub_train']) == performers // 2


def test_all_cut_files_are_listed_and_the_old_output_stays(tmp_path):
    files = {f'raw/S001C001P001R001A00{i}.skeleton': TEXT[: 10**i] for i in (2, 3, 4)}
    write(tmp_path, {**files, 'out.pkl': 'old'})
    with pytest.raises(
        InputError, match=r'2 file.*\n.*A002.skeleton, line.*\n.*A003.skeleton, line'
    ):
        prepare_ntu('ntu60', tmp_path / 'raw', tmp_path / 'out.pkl')
    assert sorted(path.name for path in tmp_path.iterdir()) == ['out.pkl', 'raw']
    assert (tmp_path / 'out.pkl').read_text() == 'old'


@pytest.mark.parametrize(
    ('names', 'message'),
    [
        ([], 'no such folder'),
        (['a.txt'], 'no .skeleton files'),
        (['walk.skeleton'], 'walk.skeleton: the name is not like'),
        (['S018C001P001R001A061.skeleton'], 'none of its 1 files'),
        (['S001C001P001R001A001.skeleton', 'b/S001C001P001R001A001.skeleton'], 'the same clip'),
    ],
)
def test_unusable_sources(tmp_path, names, message):
    source = write(tmp_path / 'raw', dict.fromkeys(names, TEXT))
    with pytest.raises(InputError, match=message):
        prepare_ntu('ntu60', source, tmp_path / 'out.pkl')
    assert not (tmp_path / 'out.pkl').exists()
