import os
import pickle
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from mmaction.registry import MODELS, RUNNERS
from mmengine.config import Config

from mmaff_ext import config_path

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
#: A two-block network on small batches, for tests of everything around the model.
TINY = {
    'model.backbone.widths': [8, 16],
    'model.cls_head.in_channels': 16,
    'model.backbone.precision': 'float32',
    'train_dataloader.batch_size': 4,
    'train_dataloader.num_workers': 0,
    'val_dataloader.num_workers': 0,
    'test_dataloader.num_workers': 0,
}


def load_config(name='mmaff_ntu120_xsub_joint', **options):
    cfg = Config.fromfile(config_path(name))
    cfg.merge_from_dict(options)
    return cfg


def build_model(name='mmaff_ntu120_xsub_joint', **backbone):
    cfg = load_config(name)
    cfg.model.backbone.update(backbone)
    return MODELS.build(cfg.model)


def build_runner(work_dir, name='mmaff_ntu120_xsub_joint', base=TINY, **options):
    defaults = {**base, 'work_dir': str(work_dir), 'train_cfg.max_epochs': 1, 'log_level': 'ERROR'}
    return RUNNERS.build(load_config(name, **{**defaults, **options}))


def logits(model, clips):
    return model(clips[:, None], mode='tensor', stage='head')


def cfg_options(**options):
    return ['--cfg-options', *(f'{k}={v}'.replace(' ', '') for k, v in {**TINY, **options}.items())]


def write_annotations(path, train=10, val=7, edit=lambda clips: None):
    """Clips as in MMAction2's downloads: float16, not centred, with one or two bodies."""
    rng = np.random.default_rng(0)
    clips = []
    for i in range(train + val):
        shape = (1 + (i % 4 == 0), int(rng.integers(20, 120)), 25, 3)
        keypoint = (rng.normal(size=shape) * (1 + i % 3) + 3).astype(np.float16)
        clips.append(dict(frame_dir=f'c{i}', label=i % 3, keypoint=keypoint, total_frames=shape[1]))
    edit(clips)
    names = [clip['frame_dir'] for clip in clips]
    split = {'xsub_train': names[:train], 'xsub_val': names[train:]}
    path.write_bytes(pickle.dumps({'split': split, 'annotations': clips}))
    return str(path)


def write_dump(path, scores, labels, names=None):
    names = names or [f'c{i}' for i in range(len(labels))]
    samples = [
        dict(frame_dir=name, pred_score=torch.tensor(row).float(), gt_label=torch.tensor([label]))
        for name, row, label in zip(names, scores, labels, strict=True)
    ]
    path.write_bytes(pickle.dumps(samples))
    return path


class MakesFile:
    """Unpickled without care, this creates an empty file."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, 'w')


def free_port():
    with socket.create_server(('127.0.0.1', 0)) as probe:
        return str(probe.getsockname()[1])


def run(*command, cwd, ok=True, **env):
    """Run a real command on the CPU, with this environment active."""
    path = f'{env.pop("PATH", BIN)}{os.pathsep}{BIN}{os.pathsep}{os.environ["PATH"]}'
    env = {**os.environ, 'PATH': path, 'PORT': free_port(), 'CUDA_VISIBLE_DEVICES': '', **env}
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, timeout=900
    )
    assert (result.returncode == 0) == ok, result.stdout[-2000:] + result.stderr[-4000:]
    assert 'Traceback' not in result.stderr, result.stderr
    warned = re.findall(
        r'.*(?:Warning: |WARNING|^\[?W\d{3,4} ).*', result.stdout + result.stderr, re.M
    )
    assert not (ok and warned), warned
    return result
