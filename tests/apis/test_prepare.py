import json
import pickle
import re
import shutil
import tarfile
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.io
from mmaction.datasets import PoseDataset

from mmaff_ext import InputError
from mmaff_ext.apis import prepare_ctrgcn, prepare_ntu, prepare_small_set
from mmaff_ext.cli.main import main
from mmaff_ext.datasets import SkeletonDataset, ntu
from mmaff_ext.datasets.formats.skeleton_file import format_clip

from ..helpers import run

MISSING_LIST = 'NTU_RGBD_samples_with_missing_skeletons.txt'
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
        f'raw/deep/er/{b}.SKELETON': TEXT.replace('1.0000', '2'),
        f'raw/{c}.skeleton': TEXT.replace('1.0000', '3'),
        'raw/S001C001P001R001A002.skeleton': '2\n0\n0\n',
        'raw/S001C001P001R001A003.skeleton': 'listed, so never read',
        f'raw/._{a}.skeleton': '\0',
        'raw/notes.txt': '',
        MISSING_LIST: 'Some prose.\r\n\r\nS001C001P001R001A003\r\n',
    }
    source, out = write(tmp_path, files) / 'raw', tmp_path / 'out.pkl'
    assert list(prepare_ntu('ntu60', source, out).left_out.values()) == [1, 1, 1]
    data = pickle.loads(out.read_bytes())
    assert data['split'] == dict(xsub_train=[a], xsub_val=[b], xview_train=[b], xview_val=[a])
    assert [clip['label'] for clip in data['annotations']] == [0, 59]
    out.unlink()
    prepare_ntu('ntu120', source, out)
    splits = pickle.loads(out.read_bytes())['split']
    assert splits == dict(xsub_train=[a, c], xsub_val=[b], xset_train=[b, c], xset_val=[a])


@pytest.mark.parametrize(('dataset', 'performers'), [('ntu60', 40), ('ntu120', 106)])
def test_half_of_the_performers_train(dataset, performers):
    names = [ntu.ClipName(1, 1, performer, 1, 1) for performer in range(1, performers + 1)]
    assert sum(map(ntu.training_rules(dataset)['xsub'], map(str, names))) == performers // 2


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
        (['S018C001P001R001A061.skeleton'], r'no usable clip \(1 not in ntu60'),
        (['S001C001P001R001A001.skeleton', 'b/S001C001P001R001A001.skeleton'], 'the same clip'),
    ],
)
def test_unusable_sources(tmp_path, names, message):
    source = write(tmp_path / 'raw', dict.fromkeys(names, TEXT))
    with pytest.raises(InputError, match=message):
        prepare_ntu('ntu60', source, tmp_path / 'out.pkl')
    assert not (tmp_path / 'out.pkl').exists()


def load(path):
    data = pickle.loads(path.read_bytes())
    return data['split'], {clip['frame_dir']: clip for clip in data['annotations']}


def test_skip_bad_and_the_summary(tmp_path, capsys, monkeypatch):
    files = {f'raw/S001C00{c}P00{p}R001A001.skeleton': TEXT for c, p in ((1, 3), (2, 1))}
    write(tmp_path, {**files, 'raw/S001C001P001R001A002.skeleton': TEXT[:99], 'raw/a.skeleton': ''})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=r'2 file.*--skip-bad'):
        main(['prepare', 'ntu60', 'raw'])
    main(['prepare', 'ntu60', 'raw', '--skip-bad'])
    out, err = capsys.readouterr()
    assert 'A002.skeleton, line' in err and 'a.skeleton: the name' in err
    for text in ('wrote 2 clips', '2 bad', '1 clips of xsub_val are copies', 'run ntu60_xsub\n'):
        assert text in out
    assert len(load(tmp_path / 'data/skeleton/ntu60_3d.pkl')[1]) == 2


def test_archives_and_folders_together(tmp_path):
    names = [f'S00{i}C001P001R001A001' for i in range(1, 5)]
    texts = [format_clip(np.full((1, 2, 25, 3), i)) for i in range(1, 5)]
    (tmp_path / 'zips').mkdir()
    with zipfile.ZipFile(tmp_path / 'zips' / 'a.ZIP', 'w', zipfile.ZIP_DEFLATED) as archive:
        for name, text in zip(names[:3], texts, strict=False):
            archive.writestr(f'nturgb+d_skeletons/{name}.skeleton', text)
        archive.writestr(f'__MACOSX/nturgb+d_skeletons/._{names[0]}.skeleton', '\0')
    write(tmp_path, {f'more/{names[3]}.skeleton': texts[3], 'bad.txt': f'{names[1]}.skeleton'})
    for source in ('zips', 'zips/a.ZIP'):
        sources = [tmp_path / source, tmp_path / 'more']
        out = tmp_path / f'{len(source)}.pkl'
        prepare_ntu('ntu120', sources, out, missing=[tmp_path / 'bad.txt'])
        clips = load(out)[1]
        assert {name: clip['keypoint'].mean() for name, clip in clips.items()} == {
            names[i]: i + 1 for i in (0, 2, 3)
        }


def test_an_archive_beside_what_was_unpacked_from_it(tmp_path):
    names = [f'S001C001P001R001A00{i}.skeleton' for i in (1, 2)]
    source = write(tmp_path / 'raw', {names[0]: TEXT, 'videos.zip': 'not read'})
    with zipfile.ZipFile(source / 'nturgbd_skeletons_s001_to_s017.zip', 'w') as archive:
        for name in names:
            archive.writestr(name, TEXT)
    assert prepare_ntu('ntu60', source, tmp_path / 'out.pkl').clips == 2


def test_damaged_and_endless_archives(tmp_path):
    path, out = tmp_path / 'a.zip', tmp_path / 'out.pkl'
    with zipfile.ZipFile(path, 'w', zipfile.ZIP_DEFLATED) as archive:
        archive.writestr('S001C001P001R001A001.skeleton', TEXT)
    whole = path.read_bytes()
    size = whole.index(b'PK\x01\x02') + 24  # where the directory gives the expanded size

    def announcing(count):
        return whole[:size] + count.to_bytes(4, 'little') + whole[size + 4 :]

    for data, message in (
        (whole[:-30], 'a.zip: is cut or damaged'),
        (announcing(2**32 - 2), 'a.zip: would expand'),
        (announcing(100), 'A001.skeleton: is cut or damaged'),
    ):
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            prepare_ntu('ntu60', path, out)


def test_the_official_list_is_read_whole(shared, tmp_path):
    names = (shared / 'data' / 'ntu_missing_skeletons.txt').read_text().split()
    names = [name for name in names if ntu.ClipName.parse(name)]
    write(tmp_path / 'raw', {f'{name}.skeleton': '' for name in names})
    write(tmp_path / 'raw', {'S001C001P001R001A001.skeleton': TEXT})
    shutil.copy(shared / 'data' / 'ntu_missing_skeletons.txt', tmp_path)
    for dataset, left_out in (('ntu60', [233, 302, 0]), ('ntu120', [0, 535, 0])):
        summary = prepare_ntu(dataset, tmp_path / 'raw', tmp_path / f'{dataset}.pkl')
        assert list(summary.left_out.values()) == left_out


def test_a_nearly_complete_set_is_compared_with_the_published_one():
    def notes(train, val):
        return ntu.compare_with_published('ntu60', dict(xsub_train=train, xsub_val=val))

    assert notes(40_091, 56_578 - 40_091) == ['the splits have the published sizes']
    assert notes(40_088, 16_487) == ['xsub_train has -3 clips against the published 40091']
    assert '--missing' in notes(40_320, 16_560)[-1]
    assert notes(216, 144) == []


def write_npz(path, save=np.savez, classes=120, **changes):
    x = np.random.randn(4, 9, 2, 25, 3).astype(np.float32)
    x[0, 5:] = x[2, :, 1] = x[3] = 0
    x[1, :, 1] = x[1, :, 0]
    rows, y = x.reshape(4, 9, 150), np.eye(classes)[[7, 0, 9, 3]]
    save(path, **dict(x_train=rows[:2], y_train=y[:2], x_test=rows[2:], y_test=y[2:]) | changes)
    return x.swapaxes(1, 2)


@pytest.mark.parametrize('save', [np.savez, np.savez_compressed])
def test_ctrgcn_files(tmp_path, save):
    x, out = write_npz(tmp_path / 'NTU120_CSet.npz', save), tmp_path / 'out.pkl'
    summary = prepare_ctrgcn(tmp_path / 'NTU120_CSet.npz', out)
    assert summary.run == ['ntu120_xset', '--ann-file', str(out)]
    assert summary.left_out == {'with no body': 1}
    split, clips = load(out)
    assert split == dict(xset_train=['train_0', 'train_1'], xset_val=['test_0'])
    assert [clip['label'] for clip in clips.values()] == [7, 0, 9]
    for clip, expected in zip(clips.values(), (x[0, :, :5], x[1, :1], x[2, :1]), strict=True):
        np.testing.assert_array_equal(clip['keypoint'], expected, strict=True)


@pytest.mark.parametrize(
    ('name', 'changes', 'message'),
    [
        ('data.npz', {}, 'give --protocol'),
        ('NTU120_CV.npz', {}, "is 'xview'"),
        ('NTU60_CS.npz', dict(classes=10), 'not 60 or 120'),
        ('NTU60_CS.npz', dict(y_test=np.array([9, 3])), 'y_test is not one-hot'),
        ('NTU60_CS.npz', dict(x_test=np.ones((3, 9, 150))), 'x_test has shape'),
        ('NTU60_CS.npz', dict(x_test=np.array([None])), 'not an array of numbers'),
        ('NTU60_CS.npz', dict(x_test=np.full((2, 9, 150), np.inf)), 'clip test_1: .*infinite'),
    ],
)
def test_wrong_ctrgcn_files(tmp_path, name, changes, message):
    write_npz(tmp_path / name, **changes)
    with pytest.raises(InputError, match=f'{name}.*{message}'):
        prepare_ctrgcn(tmp_path / name, tmp_path / 'out.pkl')
    assert not (tmp_path / 'out.pkl').exists()


def unpack(shared, name, folder):
    with tarfile.open(shared / 'data' / f'{name}.tar.xz') as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name.rpartition('/')[2]).write_bytes(
                archive.extractfile(member).read()
            )


def test_utd_mhad(shared, tmp_path):
    unpack(shared, 'utd_mhad', tmp_path)
    summary = prepare_small_set('utd_mhad', tmp_path, tmp_path / 'out.pkl')
    assert (summary.splits, len(summary.classes)) == (dict(xsub_train=431, xsub_val=430), 27)
    split, clips = load(tmp_path / 'out.pkl')
    name = 'a27_s2_t1_skeleton'
    assert name in split['xsub_val'] and clips[name]['label'] == 26
    original = scipy.io.loadmat(tmp_path / f'{name}.mat')['d_skel']
    np.testing.assert_allclose(clips[name]['keypoint'][0, 5], original[..., 5], rtol=1e-7)


def test_nw_ucla_and_its_duplicates(shared, tmp_path):
    unpack(shared, 'nw_ucla', tmp_path)
    summary = prepare_small_set('nw_ucla', tmp_path, tmp_path / 'out.pkl')
    assert (summary.splits, summary.frames[0]) == (dict(xview_train=1020, xview_val=464), 1)
    split, clips = load(tmp_path / 'out.pkl')
    listed = {n for n in (tmp_path / 'DUPLICATES.txt').read_text().split() if n.endswith('v03')}
    assert set(summary.duplicates['xview_val']) == listed and len(listed) == 95
    assert set(split['xview_val_unique']) == set(split['xview_val']) - listed
    for name in list(clips)[::20]:
        original = json.loads((tmp_path / f'{name}.json').read_text())
        assert clips[name]['label'] == original['label'] - 1


def test_data_sets_on_one_file_share_it_until_it_changes(tmp_path):
    out = tmp_path / 'out.pkl'
    source = write(tmp_path / 'raw', {'S001C002P001R001A001.skeleton': TEXT})
    prepare_ntu('ntu60', source, out)
    first, second = (SkeletonDataset(str(out), [], split=f'{p}_train') for p in ('xsub', 'xview'))
    assert first.data_list[0]['keypoint'] is second.data_list[0]['keypoint']
    prepare_ntu('ntu60', write(source, {'S001C002P001R001A002.skeleton': TEXT}), out)
    assert len(SkeletonDataset(str(out), [], split='xsub_train')) == 2


def test_a_script_needs_no_main_guard_and_its_workers_import_nothing(tmp_path):
    names = (f'raw/S001C001P{p:03}R001A001.skeleton' for p in range(1, 100))
    script = "import mmaff_ext.apis as a; print(a.prepare_ntu('ntu60', 'raw', 'a.pkl').clips)"
    write(tmp_path, {**dict.fromkeys(names, TEXT), 'script.py': script})
    result = run('python', 'script.py', cwd=tmp_path, PYTHONPROFILEIMPORTTIME='1')
    assert result.stdout == '99\n' and len(re.findall(r'\| +torch$', result.stderr, re.M)) == 1


def test_threads_read_the_same_where_nothing_is_forked(tmp_path, clips, monkeypatch):
    archive = shutil.make_archive(tmp_path / 'clips', 'zip', clips)
    monkeypatch.setattr('mmaff_ext.datasets.sources.base.sys', SimpleNamespace(platform='win32'))
    monkeypatch.delattr('os.fork')
    prepare_ntu('ntu60', archive, tmp_path / 'a.pkl')
    assert (tmp_path / 'a.pkl').read_bytes() == clips.with_suffix('.pkl').read_bytes()
