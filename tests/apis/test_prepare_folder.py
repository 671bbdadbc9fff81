"""A user's own clips, from their files to trained models."""

import json
import pickle
import shutil
import unicodedata
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmaction.registry import DATASETS, RUNNERS
from mmengine.config import Config

from mmaff_ext import InputError
from mmaff_ext.apis import prepare_folder, write_report
from mmaff_ext.apis.run.experiments import find_experiment
from mmaff_ext.cli.main import main
from mmaff_ext.datasets import Preprocess, read_clip
from mmaff_ext.datasets.sources.labels import plain_spelling
from mmaff_ext.datasets.sources.random_split import choose_test_clips

from ..helpers import TINY, build_runner, cfg_options, write_annotations

STICK = dict(
    joints=['hip', 'chest', 'head', 'left_hand', 'right_hand'],
    parents=[None, 'hip', 'chest', 'chest', 'chest'],
    limb=['chest', 'left_hand', 'right_hand'],
)


def write_clips(folder, names, shape=(6, 5, 3)):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / name, np.random.rand(*shape) * (1 + (shape[-2] == 5)))
    (folder / 'layout.json').write_text(json.dumps(STICK))
    return folder


def by_class(*classes, each=5):
    return [f'{name}/{i}.npy' for name in classes for i in range(each)]


def prepare(tmp_path, **options):
    summary = prepare_folder(tmp_path / 'raw', tmp_path / 'out', **options)
    data = pickle.loads((tmp_path / 'out' / 'clips.pkl').read_bytes())
    labels = {c['frame_dir']: data['class_names'][c['label']] for c in data['annotations']}
    return summary, data['split'], labels


def test_two_commands_learn_from_csv_files_in_pixels(tmp_path, monkeypatch, capsys):
    """Which hand is raised, anywhere in the image, with a tenth of the joints undetected."""
    header = ';'.join(['frame', *(f'{j}_{c}' for j in STICK['joints'] for c in ('x', 'y', 'conf'))])
    for hand, name in ((3, 'links'), (4, 'rechts ü')):
        (tmp_path / 'raw' / name).mkdir(parents=True)
        for i in range(20):
            pose = np.tile([[0, 0], [0, -5], [0, -7], [-3, 0], [3, 0.0]], (12, 1, 1))
            pose[:, hand, 1] = np.linspace(0, -9, 12)
            pixels = pose * np.random.uniform(10, 40) + np.random.uniform(400, 1500, 2)
            joints = np.dstack([pixels, np.random.uniform(0.5, 1, (12, 5))])
            joints[np.random.rand(12, 5) < 0.1] = np.nan
            rows = [';'.join(map(str, [t, *row])) for t, row in enumerate(joints.reshape(12, -1))]
            text = '\r\n'.join([header, *rows]).replace('.', ',').replace('nan', '')
            (tmp_path / 'raw' / name / f'{i}.CSV').write_text(text, encoding='utf-8-sig')
    (tmp_path / 'stick.json').write_text(json.dumps(STICK))
    monkeypatch.chdir(tmp_path)
    main(['prepare', 'folder', 'raw', '--layout', 'stick.json'])
    assert '5 joints of xyc' in (out := capsys.readouterr().out) and 'mmaff run data/raw' in out
    with open('data/raw/joint.py', 'a') as file:
        file.write("__import__('mmaff_ext').datasets.set_input(_base_, frames=12)\n")
        file.write('default_hooks = dict(checkpoint=dict(interval=99))\n')
    (tmp_path / 'data').rename(tmp_path / 'it\'s "moved"')
    options = cfg_options(**{'train_cfg.val_interval': 99})
    main(['run', 'it\'s "moved"/raw', '--epochs', '12', *options])
    results = json.loads((tmp_path / 'work_dirs/raw/results.json').read_text())
    assert results['clips'] == 8 and results['top1']['fused'] == 1


def test_a_seeded_stratified_split_and_class_names(tmp_path):
    accented = unicodedata.normalize('NFD', 'é')
    names = [*by_class('a10', accented), *by_class('a2', each=20), 'stray.npy']
    write_clips(tmp_path / 'raw', names)
    summary, split, labels = prepare(tmp_path)
    assert list(summary.classes.items()) == [('a2', 20), ('a10', 5), ('é', 5)]
    assert summary.left_out['in no class folder'] == 1
    assert Counter(labels[name] for name in split['test']) == {'a2': 4, 'a10': 1, 'é': 1}
    assert sorted(split['train'] + split['test']) == sorted(names[:-1])
    assert prepare(tmp_path)[1] == split != prepare(tmp_path, seed=1)[1]


def test_copies_of_a_clip_stay_on_one_side(tmp_path):
    raw = write_clips(tmp_path / 'raw', by_class('a', 'b'))
    for name in by_class('a', 'b'):
        shutil.copy(raw / name, raw / name.replace('.npy', ' copy.npy'))
    summary, split, _ = prepare(tmp_path)
    assert summary.duplicates == {'test': []} and len(split['test']) == 4


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 7)), max_size=60), st.integers(0, 9))
def test_no_split_parts_a_group_or_leaves_a_class_untrained(clips, seed):
    labels, groups = ({str(i): clip[field] for i, clip in enumerate(clips)} for field in (0, 1))
    test = choose_test_clips(labels, groups, 0.3, seed)
    train = set(labels) - test
    assert not {groups[name] for name in train} & {groups[name] for name in test}
    assert {labels[name] for name in train} == set(labels.values())


def test_folders_of_splits(tmp_path):
    parts = {'Train': 'train', 'valid': 'val', 'test': 'test'}
    write_clips(tmp_path / 'raw', by_class(*(f'all/{p}/{c}' for p in parts for c in 'ab'), each=2))
    summary, split, _ = prepare(tmp_path)
    assert summary.classes == {'a': 6, 'b': 6}
    for folder, part in parts.items():
        assert {name.split('/')[1] for name in split[part]} == {folder}
        assert Config.fromfile(tmp_path / 'out/limb.py')[f'{part}_dataloader'].dataset.split == part


def write_table(tmp_path, header, cells, delimiter=','):
    raw = write_clips(tmp_path / 'raw', [f'clips/c{i}.npy' for i in range(20)])
    rows = [*header, *map(cells, range(20))]
    text = '\r\n'.join(delimiter.join(map(str, row)) for row in rows)
    (raw / 'labels.csv').write_text(text, encoding='utf-8-sig')


def test_a_table_with_subjects(tmp_path):
    header = [['Study 3, spring'], ['', '', ''], ['Subject', 'File name', 'Label']]
    forms = ('c{}', 'C{}.NPY', 'clips\\c{}.npy', 'D:\\raw\\clips\\c{}.npy')
    subjects = ('{:.0e}', '0{}', '{},0', ' {}')

    def cells(i):
        return subjects[i % 4].format(i // 4), forms[i % 4].format(i), 'xü'[i % 2]

    write_table(tmp_path, header, cells, ';')
    _, split, labels = prepare(tmp_path)
    assert labels == {f'clips/c{i}.npy': 'xü'[i % 2] for i in range(20)}
    assert len(split['test']) == 4 and len({int(n[7:-4]) // 4 for n in split['test']}) == 1


@pytest.mark.parametrize('spelling', ['1e+00', '1.000000000000000000e+00', '1,00E+00', '+1', '01.'])
def test_a_number_is_one_subject_however_it_is_written(spelling):
    assert plain_spelling(spelling) == plain_spelling('1') != plain_spelling('1e+01')
    assert plain_spelling(str(2**60)) != plain_spelling(str(2**60 + 1))
    assert plain_spelling('1_1') != plain_spelling('11')


def test_a_zipped_folder_keeps_its_table_and_layout(tmp_path):
    write_table(tmp_path, [['file', 'label', 'person_id']], lambda i: (f'c{i}', i % 2, i // 4))
    archive = shutil.make_archive(tmp_path / 'packed', 'zip', tmp_path, 'raw')
    summary = prepare_folder(archive, tmp_path / 'out')
    assert summary.classes == {'0': 10, '1': 10} and not summary.notes
    test = pickle.loads((tmp_path / 'out/clips.pkl').read_bytes())['split']['test']
    assert len(test) == 4 and len({int(name[11:-4]) // 4 for name in test}) == 1


def test_the_subject_with_most_clips_is_not_the_test_split():
    subjects = ['anna'] * 80 + ['ben'] * 10 + ['cara'] * 10
    labels = {str(i): i % 2 for i in range(100)}
    groups = dict(zip(labels, subjects, strict=True))
    for seed in range(10):
        for share, expected in ((0.2, 20), (0.01, 10)):
            assert len(choose_test_clips(labels, groups, share, seed)) == expected


@pytest.mark.parametrize(('dims', 'channels'), [(2, 'xyc'), (3, 'xyz')])
def test_confidences_that_are_apart_mark_missing_joints(tmp_path, dims, channels):
    scores = np.tile([0, 0.5, 0.5, 0.5, 0.5], (6, 1))
    for name in by_class('a', 'b'):
        (path := tmp_path / 'raw' / name).parent.mkdir(parents=True, exist_ok=True)
        joints = np.random.rand(6, 5, dims)
        np.savez(path.with_suffix('.npz'), keypoint=joints, keypoint_score=scores)
    summary = prepare(tmp_path, layout=STICK)[0]
    assert summary.layout.endswith(channels) and summary.missing == 0.2
    assert summary.notes[0] == 'no subjects were given, so one person may be in both splits'
    assert 'confidence of 0 count as missing; --drop c keeps them' in summary.notes[1]


def test_a_table_with_splits_or_no_header(tmp_path):
    parts = ['val'] * 3 + ['train'] * 17
    write_table(tmp_path, [['file', 'label', 'split']], lambda i: (f'c{i}', i % 2, parts[i]))
    assert prepare(tmp_path)[1]['test'] == [f'clips/c{i}.npy' for i in range(3)]
    write_table(tmp_path, [], lambda i: (f'c{i}.npy', i % 2))
    assert prepare(tmp_path)[0].classes == {'0': 10, '1': 10}


@pytest.mark.parametrize(
    ('row', 'message'),
    [
        (('gone', 'a', 1), "line 9: 'gone' is the name of no clip files"),
        (('../raw/../c7', 'a', 1), 'line 9: .* is the name of no clip files'),
        (('c7', 'a', 'NaN'), 'line 9: has no subject'),
        (('c7', '', 1), 'line 9: has no label'),
        (('c7', 'sit', 'then stand', 1), 'line 9: has more cells'),
        (('c6', 'b', 1), "line 9: 'c6' is also in an earlier row"),
        (('c7', 'A', 1), "are 'A' and 'a' one class"),
    ],
)
def test_wrong_tables(tmp_path, row, message):
    header = [['file', 'label', 'subject']]
    write_table(tmp_path, header, lambda i: row if i == 7 else (f'c{i}', 'ab'[i % 2], i))
    with pytest.raises(InputError, match=message):
        prepare(tmp_path)


def test_odd_class_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.setenv('ODD', 'changed')
    names = [
        'it\'s "so"',
        'back\\slash\\',
        '{{ fileDirname }}',
        "{{{'$ODD:x'}}}",
        '{{_base_.model}}',
        'two\nlines',
        '挥手\u2028 {0} %s',
    ]
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    write_table(tmp_path, [['file', 'label']], lambda i: (f'c{i}', quoted[i % len(names)]))
    layout = {**STICK, 'joints': names[:5], 'parents': [-1, 0, 1, 1, 1], 'limb': [1, 3, 4]}
    prepare(tmp_path, layout=layout)
    cfg = Config.fromfile(tmp_path / 'out' / 'bone.py')
    cfg.dump(tmp_path / 'again.py')
    for read in (cfg, Config.fromfile(tmp_path / 'again.py')):
        assert sorted(read.class_names) == sorted(names)
        assert read.model.backbone.layout.joints == names[:5]


def test_bad_files_leave_the_output_and_a_users_edits_stay(tmp_path):
    raw, out = write_clips(tmp_path / 'raw', by_class('a', 'b')), tmp_path / 'out'
    prepare(tmp_path)
    with open(out / 'joint.py', 'a') as file:
        file.write('train_dataloader = dict(batch_size=3)\n')
    before = {path: path.read_bytes() for path in out.iterdir()}
    write_clips(raw, by_class('c'))
    write_clips(raw, ['a/wide.npy'], shape=(6, 7, 3))
    (raw / 'b' / 'cut.json').write_text('[[[1, 2')
    with pytest.raises(InputError, match=r'2 file.*\n.*wide.npy: has 7 joints.*\n.*cut.json, line'):
        prepare(tmp_path)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    assert prepare(tmp_path, skip_bad=True)[0].clips == 15
    cfg = Config.fromfile(out / 'limb.py')
    assert (cfg.model.cls_head.num_classes, cfg.train_dataloader.batch_size) == (3, 3)
    (out / 'prepared.py').unlink()
    with pytest.raises(InputError, match='was not made by'):
        prepare(tmp_path, skip_bad=True)


@pytest.mark.parametrize(
    ('layout', 'shape', 'options', 'expected'),
    [
        ('coco17', (6, 17, 2), {}, (1, 32, 12, 8)),
        ('coco17', (3, 6, 17, 3), dict(mirror=True), (3, 32, 12, 12)),
        ('mediapipe33', (5, 6, 33, 4), dict(bodies=2), (2, 32, 22, 16)),
    ],
)
def test_channels_and_bodies_follow_the_clips(tmp_path, layout, shape, options, expected):
    raw = write_clips(tmp_path / 'raw', by_class('a', 'b'), shape)
    prepare(tmp_path, layout=layout, **options)
    cfg = Config.fromfile(tmp_path / 'out' / 'limb.py')
    backbone, sample = cfg.model.backbone, DATASETS.build(cfg.test_dataloader.dataset)[0]
    assert sample['inputs'].shape[1:] == expected
    assert (backbone.num_person, backbone.in_channels) == expected[::3]
    assert cfg.train_pipeline[3].probability == 0.5 * options.get('mirror', 0)
    preprocess = Preprocess(cfg.test_pipeline)
    clip = read_clip(raw / sample['data_samples'].frame_dir, preprocess.layout, expected[0])
    torch.testing.assert_close(torch.from_numpy(preprocess(clip)), sample['inputs'][0])


def test_data_of_other_classes_or_joints_is_refused_before_training(tmp_path):
    prepare_folder(write_clips(tmp_path / 'one', by_class('a', 'b', 'c')), tmp_path / 'abc')
    prepare_folder(write_clips(tmp_path / 'two', by_class('a', 'c')), tmp_path / 'ac')
    reordered = {**STICK, 'joints': ['hip', 'chest', 'left_hand', 'right_hand', 'head']}
    prepare_folder(tmp_path / 'one', tmp_path / 'other', layout=reordered)
    for data, message in (('ac', "label 1 is 'c'"), ('other', 'joints of layout')):
        cfg = Config.fromfile(tmp_path / 'abc' / 'joint.py')
        options = dict(ann_file=str(tmp_path / data / 'clips.pkl'), work_dir=str(tmp_path))
        cfg.merge_from_dict({**TINY, **options, 'log_level': 'ERROR'})
        with pytest.raises(InputError, match=message):
            RUNNERS.build(cfg).train()


def test_missing_joints_never_reach_a_stock_pipeline(tmp_path, ann_file):
    with open(ann_file, 'rb') as file:
        data = pickle.load(file)
    data['annotations'][2]['keypoint'][0, 3, 5] = np.nan
    (tmp_path / 'nan.pkl').write_bytes(pickle.dumps(data))
    name, ann_file = 'examples/stgcnpp_taffneck_ntu60_xsub_joint', str(tmp_path / 'nan.pkl')
    with pytest.raises(InputError, match='c2: has missing joints'):
        build_runner(tmp_path / 'run', name, base={}, ann_file=ann_file).train()


@pytest.mark.parametrize(
    ('names', 'options', 'message'),
    [
        (by_class('a'), {}, 'at least two classes'),
        (by_class('a', 'b', each=1), {}, '2 clips to train on and 0 to test on'),
        (by_class('train/a', 'test/a', 'more'), {}, "but also 'more'"),
        (by_class('a', 'b'), dict(layout='coco'), "layout is 'coco'"),
        (by_class('a', 'b'), dict(layout='gone.json'), 'gone.json: cannot be read'),
        (by_class('a', 'b'), dict(layout={**STICK, 'channels': 'xy'}), 'has 3 channels'),
        (by_class('a', 'b'), dict(layout={**STICK, 'mirror': []}, mirror=True), 'no mirror pairs'),
        (by_class('a', 'b'), dict(test_share=20), 'between 0 and 1'),
    ],
)
def test_unusable_folders(tmp_path, names, options, message):
    write_clips(tmp_path / 'raw', names)
    with pytest.raises(InputError, match=message):
        prepare(tmp_path, **options)
    assert not list(tmp_path.glob('out/*'))


def test_either_recipe_runs_under_a_users_edits(tmp_path):
    write_clips(tmp_path / 'raw', by_class('a', 'b'))
    prepare(tmp_path)
    with open(tmp_path / 'out' / 'joint.py', 'a') as file:
        file.write('train_dataloader = dict(batch_size=3)\n')
    for recipe, name, optimizer in (
        ('paper', 'out_paper', 'SGD'),
        ('strong', 'out', 'MuonAdamW'),
        (None, 'out', 'MuonAdamW'),
    ):
        experiment = find_experiment(tmp_path / 'out', recipe)
        cfg = experiment.configs['limb']
        assert (experiment.name, cfg.optim_wrapper.optimizer.type) == (name, optimizer)
        assert cfg.train_dataloader.batch_size == 3


def test_files_and_folders_that_are_no_clips_are_named(tmp_path):
    raw = write_clips(tmp_path / 'raw', by_class('wave'))
    for name in ('kick', 'jump'):
        (raw / name).mkdir()
    for i in range(5):
        np.savetxt(raw / 'kick' / f'{i}.txt', np.random.normal(size=(6, 15)))
    (raw / 'kick' / 'README.txt').write_text('Kicks of 2 people, from 3 May.')
    (raw / 'jump' / 'a.bvh').touch()
    summary = prepare(tmp_path)[0]
    assert summary.classes == {'kick': 5, 'wave': 5}
    assert summary.notes[:3] == [
        "ignored 1 .bvh file(s) that are no clips: 'jump/a.bvh'",
        "ignored 1 .txt file(s) that are no clips: 'kick/README.txt'",
        "these folders have no clip, and are no classes: 'jump'",
    ]


@pytest.mark.parametrize(
    'names', [('train_set', 'test_set'), ('Training Data', 'eval'), ('xsub_train', 'xsub_val')]
)
def test_other_names_for_folders_of_splits(tmp_path, names):
    write_clips(tmp_path / 'raw', by_class(*(f'{part}/{c}' for part in names for c in 'ab')))
    summary = prepare(tmp_path)[0]
    assert (summary.classes, summary.splits) == ({'a': 10, 'b': 10}, {'train': 10, 'test': 10})


def test_split_folders_count_inside_classes_and_beside_a_table(tmp_path):
    names = by_class(*(f'{c}/{part}' for part in ('train', 'test') for c in 'ab'))
    write_clips(tmp_path / 'raw', names)
    assert prepare(tmp_path)[1]['test'] == names[10:]
    rows = (f'{name},{"xy"[i % 2]}\n' for i, name in enumerate(names))
    (tmp_path / 'raw' / 'labels.csv').write_text('file,label\n' + ''.join(rows))
    assert prepare(tmp_path)[1]['test'] == names[10:]


@pytest.mark.parametrize('column', ['partition', 'fold', 'usage'])
def test_a_split_under_any_name_and_a_subject_on_both_sides(tmp_path, column, capsys):
    header = [['file', 'label', column, 'subject', 'mood']]
    write_table(
        tmp_path,
        header,
        lambda i: (f'c{i}', i % 2, ('test', 'train')[i > 3], ('Na', 'Bo')[i > 7], 'x'),
    )
    summary = prepare(tmp_path)[0]
    caveat = "1 subject(s) are both trained and tested on, which flatters the accuracy: 'na'"
    assert summary.splits['test'] == 4 and summary.notes == [
        "ignored the table's columns 'mood'",
        caveat,
    ]
    if column == 'fold':
        main(
            [
                'run',
                str(tmp_path / 'out'),
                f'--work-dir={tmp_path}/run',
                '--epochs=1',
                *cfg_options(),
            ]
        )
        assert f'note: {caveat}' in capsys.readouterr().out
        assert json.loads((tmp_path / 'run/results.json').read_text())['notes'] == [caveat]
        assert 'flatters the accuracy' in write_report(tmp_path / 'run').read_text()


@pytest.mark.parametrize(
    ('column', 'message'),
    [
        ('fold', 'must be train, val or test'),
        ('is_test', 'may be a split'),
        ('start', 'whole file'),
    ],
)
def test_columns_that_would_change_the_meaning_are_refused(tmp_path, column, message):
    write_table(tmp_path, [['file', 'label', column]], lambda i: (f'c{i}', i % 2, i % 3))
    with pytest.raises(InputError, match=message):
        prepare(tmp_path)


def test_joints_that_are_hardly_ever_seen_are_named(tmp_path):
    for path in write_clips(tmp_path / 'raw', by_class('a', 'b')).glob('*/*.npy'):
        np.save(path, np.load(path) * [[1], [1], [0], [1], [np.nan]])
    assert (
        "missing or zero in nearly every frame: 'head', 'right_hand'" in prepare(tmp_path)[0].notes
    )


def test_z_is_not_taken_for_a_confidence_nor_the_other_way(tmp_path):
    for path in write_clips(tmp_path / 'raw', by_class('a', 'b')).glob('*/*.npy'):
        np.save(path, np.load(path) / 2)
    with pytest.raises(
        InputError, match=r'^\S+npy: .* may be z or a confidence.*"channels": "xyz"'
    ):
        prepare(tmp_path)

    def seventeen_joints(clips):
        for clip in clips:
            clip['keypoint'] = clip['keypoint'][:, :, :17] - 3

    ann_file = write_annotations(tmp_path / 'xyz.pkl', edit=seventeen_joints)
    with pytest.raises(InputError, match=r'xyz\.pkl: the third value of a joint is no confidence'):
        build_runner(tmp_path / 'run', 'mmaff_ntu60_xsub_2d_joint', ann_file=ann_file).train()
