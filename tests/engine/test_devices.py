"""Choosing a device. Machines that are not at hand are mocked as torch's sources describe them."""

import re
import sys
from contextlib import nullcontext

import pytest
import torch
from mmengine.device import get_device

from mmaff_ext import InputError, config_path
from mmaff_ext.apis import run_benchmark
from mmaff_ext.compat.devices import mmengine_on, process_group_options
from mmaff_ext.engine.devices import check_usable, choose_device
from mmaff_ext.ops import full_float32

from ..helpers import ROOT, TINY, build_runner, cfg_options, run
from .jobs import run_job

OLD_DRIVER = 'The NVIDIA driver on your system is too old (found version 12020). Please update it'
NO_GPU = 'No CUDA GPUs are available'


def raising(message):
    def fail(*args, **kwargs):
        raise RuntimeError(message)

    return fail


@pytest.fixture
def gpus(monkeypatch):
    def install(count, usable=True):
        monkeypatch.setattr('torch.cuda.device_count', lambda: count)
        monkeypatch.setattr('torch.cuda.is_available', lambda: usable and count > 0)
        monkeypatch.setattr('torch.cuda.init', raising(OLD_DRIVER if count else NO_GPU))
        monkeypatch.setattr('mmengine.device.utils.DEVICE', 'cuda' if usable and count else 'cpu')

    return install


def test_a_gpu_with_too_old_a_driver_is_an_error_and_no_cpu_run(tmp_path, ann_file, gpus):
    gpus(2, usable=False)
    remedy = r'too old \(found version 12020\)\. Install an NVIDIA driver.*cu126.*--device cpu'
    with pytest.raises(InputError, match=remedy):
        run_benchmark('ntu60_xsub', ann_file=ann_file, work_dir=tmp_path / 'run')
    with pytest.raises(InputError, match=remedy):
        build_runner(tmp_path / 'run', ann_file=ann_file, device=None)
    assert not (tmp_path / 'run').exists()


def test_a_driver_that_does_not_start_is_an_error_though_no_gpu_is_counted(gpus, monkeypatch):
    gpus(0)
    mismatch = 'Unexpected error from cudaGetDeviceCount(). Did you? Error 803: system mismatch'
    monkeypatch.setattr('torch.backends.cuda.is_built', lambda: True)
    monkeypatch.setattr('torch.cuda.init', raising(mismatch))
    monkeypatch.setenv('CUDA_VISIBLE_DEVICES', '')
    assert choose_device(None).type == 'cpu'
    monkeypatch.delenv('CUDA_VISIBLE_DEVICES')
    with pytest.raises(InputError, match=r'Error 803: system mismatch.*restart.*--device cpu'):
        choose_device(None)


@pytest.mark.parametrize(
    ('capability', 'error', 'remedy'),
    [
        ((7, 0), 'no kernel image is available for execution on the device', r'sm_70.*cu126'),
        ((13, 0), 'no kernel image is available for execution on the device', 'a newer CUDA'),
        ((9, 0), 'out of memory', 'out of memory. Free it'),
    ],
)
def test_a_gpu_that_runs_no_kernel(monkeypatch, capability, error, remedy):
    monkeypatch.setattr('torch.ones', raising(f'CUDA error: {error}\nFor debugging consider'))
    monkeypatch.setattr('torch.cuda.get_device_capability', lambda _: capability)
    monkeypatch.setattr('torch.cuda.get_device_name', lambda _: 'Card')
    with pytest.raises(InputError, match=f'{remedy}.*--device cpu'):
        check_usable(torch.device('cuda'))


@pytest.mark.parametrize(
    ('count', 'name', 'processes', 'message'),
    [
        (0, 'cuda', None, 'sees no GPU|built without CUDA'),
        (1, None, 2, '2 processes need a GPU each, but torch sees 1'),
        (2, 'cuda:2', None, 'only 2 GPU'),
        (2, 'cuda:1', 2, 'several processes need cpu or cuda'),
        (0, 'mps', 2, 'several processes need cpu or cuda'),
        (0, 'gpu', None, "'gpu' cannot be used"),
    ],
)
def test_devices_that_cannot_be_had(gpus, count, name, processes, message):
    gpus(count)
    with pytest.raises(InputError, match=message):
        choose_device(name, processes)


def test_apples_gpu_serves_one_process_and_the_cpu_several(gpus, monkeypatch):
    gpus(0)
    monkeypatch.setattr('mmengine.device.utils.DEVICE', 'mps')
    assert [choose_device(None, count).type for count in (None, 1, 2)] == ['mps', 'cpu', 'cpu']


def test_the_cpu_can_be_chosen_beside_gpus(tmp_path, ann_file, gpus, capsys):
    """Any real use of these GPUs would fail, and so would a process for each."""
    gpus(2)
    options = dict(ann_file=ann_file, work_dir=tmp_path / 'run', epochs=1, cfg_options=TINY)
    assert run_benchmark('ntu120_xsub', device='cpu', **options)['clips'] == 7
    said = re.findall(
        r'(\w+): (\w+) on cpu, 1 process with \d+ threads?, in float32', capsys.readouterr().err
    )
    assert said == [(s, x) for s in ('joint', 'bone', 'limb') for x in ('Training', 'Testing')]
    assert get_device() == 'cuda' and torch.cuda.is_available()


def test_a_run_says_its_processes_threads_and_precision(tmp_path, ann_file):
    options = {'ann_file': ann_file, 'log_level': 'INFO', 'model.backbone.precision': 'bfloat16'}
    output = run_job(tmp_path / 'run', options, 2)[1]
    assert output.count('Training on cpu, 2 processes with 1 thread each, in bfloat16') == 1


@pytest.mark.parametrize(
    ('device', 'has_nccl', 'given', 'expected'),
    [
        ('cpu', True, 'nccl', {'backend': 'gloo'}),
        ('cuda', False, 'nccl', {'backend': 'gloo'}),
        ('cuda', True, 'gloo', {'backend': 'gloo'}),
        ('cuda', True, 'nccl', {'backend': 'nccl', 'device_id': torch.device('cuda', 3)}),
    ],
)
def test_the_process_group(monkeypatch, device, has_nccl, given, expected):
    monkeypatch.setattr('torch.distributed.is_nccl_available', lambda: has_nccl)
    monkeypatch.setattr('torch.cuda.device', nullcontext)
    monkeypatch.setenv('SLURM_LOCALID', '3')
    with mmengine_on(torch.device(device)):
        assert process_group_options({'backend': given}, 'slurm') == expected


def test_ranks_need_not_be_the_launchers_children(tmp_path, ann_file):
    """As on Windows, where a virtual environment's python.exe starts the real one."""
    redirector = tmp_path / 'python'
    redirector.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    redirector.chmod(0o755)
    command = ['bash', ROOT / 'tools' / 'dist_train.sh', config_path('mmaff_ntu120_xsub_limb'), 1]
    options = cfg_options(ann_file=ann_file, **{'train_cfg.max_epochs': 1})
    run(*command, '--work-dir=run', *options, cwd=tmp_path, PYTHON_EXEC=str(redirector))
    assert (tmp_path / 'run' / 'epoch_1.pth').exists()


def switches():
    backends = torch.backends
    return [
        x.fp32_precision for x in (backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.conv)
    ]


def test_float32_is_not_tf32_whatever_the_general_switch_says(tmp_path, ann_file):
    defaults, seen = switches(), set()
    with torch.backends.flags(fp32_precision='tf32'):
        runner = build_runner(tmp_path, ann_file=ann_file)
        layer = runner.model.cls_head.fc
        layer.register_forward_hook(lambda *_: seen.update(switches()))
        layer.weight.register_hook(lambda _: seen.update(switches()))
        runner.train()
        runner.model.test_step(next(iter(runner.test_dataloader)))
        assert seen == {'ieee'} and switches() == ['tf32'] * 3
    assert switches()[1:] == defaults[1:]
    before = switches()
    with full_float32():
        pass
    assert switches() == before
