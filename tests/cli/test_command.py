import json

import pytest
import torch

from benchmarks.plain import PlainMMAFF
from mmaff_ext.cli.main import main
from mmaff_ext.datasets.synthetic import write_synthetic_set

from ..helpers import cfg_options, run, write_dump


def test_prepare_then_run_in_two_processes(tmp_path, capsys):
    write_synthetic_set(tmp_path / 'raw')
    main(['prepare', 'ntu60', str(tmp_path / 'raw'), '--out', str(tmp_path / 'a.pkl')])
    assert 'xsub_train 48, xsub_val 36' in capsys.readouterr().out
    options = ['--ann-file', 'a.pkl', '--nproc', 2, '--epochs', 1, *cfg_options()]
    table = run('mmaff', 'run', 'ntu60_xsub', *options, cwd=tmp_path).stdout.splitlines()
    results = json.loads((tmp_path / 'work_dirs' / 'ntu60_xsub' / 'results.json').read_text())
    assert [row.split()[0] for row in table[2:6]] == ['joint', 'bone', 'limb', 'fused']
    assert table[5].split()[1] == f'{results["top1"]["fused"]:.2%}'
    assert results['clips'] == 36


def test_fuse_prints_only_json(tmp_path, capsys):
    a = write_dump(tmp_path / 'a.pkl', [[3, 0], [1, 0]], [0, 1])
    b = write_dump(tmp_path / 'b.pkl', [[-1, 1], [-1, 1]], [0, 1])
    main(['fuse', str(a), str(b), '--weights', '1', '0.9', '--json'])
    assert json.loads(capsys.readouterr().out)['top1'] == dict(a=0.5, b=0.5, fused=1.0)


def test_import_prints_its_assumptions(tmp_path, capsys):
    theirs = PlainMMAFF(torch.ones(3, 25, 25), num_classes=60, tff='none', adaptive=False)
    torch.save(theirs.state_dict(), tmp_path / 'a.pt')
    main(['import', str(tmp_path / 'a.pt'), '--out', str(tmp_path), '--stream', 'bone'])
    out = capsys.readouterr().out
    assert 'assumed --second-slot zeros\nassumed --dilation 2' in out and '--stream' not in out


@pytest.mark.parametrize(
    'command',
    [
        'fuse absent',
        'import absent --out out',
        'prepare ntu60 absent --out a.pkl',
        'run ntu60_xsub --ann-file absent',
        'train absent.py',
        'test absent.pth config.py',
        'test config.py model.pth --dump absent.json',
    ],
)
def test_a_missing_file_is_named_and_nothing_is_written(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('sys.argv', ['mmaff'])
    with pytest.raises(SystemExit, match=r'error: .*absent'):
        main(command.split())
    assert not list(tmp_path.iterdir())
