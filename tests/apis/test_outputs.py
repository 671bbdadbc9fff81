"""A command replaces only what it made from the same source."""

import shutil
from pathlib import Path

import pytest

from mmaff_ext import InputError, config_path
from mmaff_ext.apis import prepare_folder, prepare_ntu, run_benchmark, run_demo, write_report
from mmaff_ext.cli.main import main
from mmaff_ext.outputs import Output

from ..helpers import ROOT, TINY, build_runner, write_dump
from .test_prepare import TEXT, write
from .test_prepare_folder import by_class, write_clips


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('sys.argv', ['mmaff'])


def contents(folder='.'):
    files = (path for path in Path(folder).rglob('*') if path.is_file() and path.name != '.lock')
    return {path: path.read_bytes() for path in files}


def test_another_source_of_the_same_name_is_refused_and_more_clips_are_not():
    jan, feb = (write_clips(Path(month, 'clips'), by_class('a', 'b')) for month in ('jan', 'feb'))
    prepare_folder(jan)
    before = contents()
    with pytest.raises(
        InputError, match=r'data/clips/clips\.pkl: would be lost.* from .*jan/clips'
    ):
        prepare_folder(feb)
    assert contents() == before
    assert prepare_folder(write_clips(jan, by_class('c')).resolve(), seed=1).clips == 15

    moved = jan.rename('moved')
    prepare_folder(moved, 'data/clips', seed=1)  # the same clips, so nothing is lost
    assert prepare_folder(write_clips(moved, by_class('d')), 'data/clips').clips == 20
    moved.rename('gone')
    before = contents()
    with pytest.raises(InputError, match='would be lost'):
        prepare_folder(feb)
    assert contents() == before


@pytest.mark.parametrize('name', ['prepared.py', 'clips.pkl'])
@pytest.mark.parametrize('prepared_before', [False, True])
def test_a_users_own_file_in_the_output_folder(name, prepared_before):
    raw = write_clips(Path('raw'), by_class('a', 'b'))
    if prepared_before:
        prepare_folder(raw, 'out')
    write(Path('out'), {name: 'mine = 1'})
    before = contents()
    with pytest.raises(InputError, match=f'{name}: would be lost'):
        prepare_folder(raw, 'out')
    assert contents() == before


def test_an_annotation_file_of_a_user_or_of_another_command():
    raw = write(Path('raw'), {f'S001C001P001R001A0{n}.skeleton': TEXT for n in ('01', '61')})
    prepare_ntu('ntu120', raw, 'a.pkl')
    Path('b.pkl').write_text('mine')
    before = contents()
    for out, cause in (('a.pkl', 'mmaff prepare ntu120'), ('b.pkl', 'is not known to come from')):
        with pytest.raises(InputError, match=f'{out}: would be lost.*{cause}'):
            prepare_ntu('ntu60', raw, out)
    assert contents() == before


@pytest.mark.parametrize(
    'name', ['settings.json', 'report.html', 'results.json', 'joint/joint.py', 'limb.pkl']
)
def test_a_users_own_file_in_the_work_directory(ann_file, name):
    write(Path('work'), {name: '{"nproc": 2}', 'notes.txt': 'mine', '.partial-notes': 'mine'})
    before = contents()
    with pytest.raises(InputError, match=f'{name}: could be lost'):
        run_benchmark('ntu60_xsub', ann_file=ann_file, work_dir='work', cfg_options=TINY)
    assert contents() == before


def test_a_changed_report_is_kept(work_dir):
    with open(shutil.copytree(work_dir, Path('run')) / 'report.html', 'a') as file:
        file.write('<p>My notes')
    with pytest.raises(InputError, match=r'report\.html: would be lost, and has changed'):
        write_report('run')


def test_train_py_keeps_a_config_of_the_same_name(ann_file):
    write(Path('work'), {'mmaff_ntu120_xsub_joint.py': "_base_ = 'mine.py'"})
    with pytest.raises(InputError, match=r'joint\.py: would be lost.*--work-dir'):
        build_runner('work', ann_file=ann_file).train()
    assert Path('work/mmaff_ntu120_xsub_joint.py').read_text() == "_base_ = 'mine.py'"


@pytest.mark.parametrize('name', ['synthetic.pkl', 'synthetic/S001C001P001R001A001.skeleton'])
def test_the_demo_keeps_a_users_clips(name):
    write(Path('work'), {name: TEXT})
    with pytest.raises(InputError, match=name):
        run_demo('work')
    assert Path('work', name).read_text() == TEXT


@pytest.mark.parametrize(
    'command',
    [
        ['export', ROOT / 'tests' / 'fixtures' / 'format_1.pth', '--out', 'a.onnx'],
        ['show', 'clip.skeleton', '--out', 'a.gif'],
        ['confusion_matrix', config_path('mmaff_ntu60_xsub_joint'), 'scores.pkl', '--out', 'a.pkl'],
    ],
)
def test_other_outputs_are_made_again_but_replace_nothing_else(command):
    write_dump(Path('scores.pkl'), [[1, 0], [0, 1]], [0, 1])
    Path('clip.skeleton').write_text(TEXT.replace('1.0000', '2', 7))
    for _ in range(2):
        main(list(map(str, command)))
    Path(command[-1]).write_text('mine')
    with pytest.raises(SystemExit, match=f'{command[-1]}: would be lost'):
        main(list(map(str, command)))
    assert Path(command[-1]).read_text() == 'mine'


def test_a_dump_does_not_replace_the_annotation_file(ann_file):
    with pytest.raises(SystemExit, match=r'clips\.pkl: would be lost, and is no dump'):
        main(['test', config_path('mmaff_ntu60_xsub_joint'), 'a.pth', '--dump', ann_file])


def test_a_kill_between_the_record_and_the_file_disowns_neither():
    output = Output(Path('a.txt'), 'demo')
    for text in ('first', 'second'):
        output.write_text(text)
    output.path.write_text('first')
    output.write_text('third')
    assert output.path.read_text() == 'third'


def test_another_table_is_another_source():
    clips = write_clips(Path('clips'), by_class('a', 'b'))
    files = sorted(path.relative_to(clips).as_posix() for path in clips.glob('*/*'))
    for table, classes in (('two.csv', 2), ('three.csv', 3)):
        rows = (f'{file},c{i % classes}\n' for i, file in enumerate(files))
        Path(table).write_text('file,label\n' + ''.join(rows))
    prepare_folder(clips, table='two.csv')
    with pytest.raises(InputError, match=r'would be lost.*two\.csv'):
        prepare_folder(clips, table='three.csv')
