import os
import tarfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from mmengine.registry import init_default_scope

from mmaff_ext.ops import full_float32, gpu, kernels
from mmaff_ext.ops.dispatch import kernels_for

from .helpers import ROOT, write_annotations

settings.register_profile('seeded', derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile('seeded')


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that the other process runs the rest beside it."""
    items.sort(key=lambda item: item.path.name != 'test_install.py')


@pytest.fixture(autouse=True)
def _seeded():
    init_default_scope('mmaction')
    torch.manual_seed(0)
    np.random.seed(0)


@pytest.fixture(params=['kernels', 'pytorch'])
def either_path(request, monkeypatch):
    """The CPU kernels, and PyTorch's own operations, which run everywhere."""
    if request.param == 'pytorch':
        monkeypatch.setattr(kernels, 'ENABLED', False)
    elif not kernels.ENABLED:
        pytest.skip('the kernels do not run on this machine')


@pytest.fixture(params=['kernels', 'pytorch', 'triton'])
def every_path(request, monkeypatch):
    """The GPU kernels too: on a GPU, or under TRITON_INTERPRET=1, which has no bf16."""
    monkeypatch.setattr(kernels, 'ENABLED', kernels.ENABLED and request.param == 'kernels')
    monkeypatch.setattr(gpu, 'ENABLED', request.param == 'triton')
    on_gpu = request.param == 'triton' and torch.cuda.is_available()
    with torch.device('cuda') if on_gpu else nullcontext(), full_float32():
        if request.param != 'pytorch' and not kernels_for(torch.ones(1)):
            pytest.skip('the kernels do not run on this machine')
        yield


@pytest.fixture(scope='session')
def shared():
    """The folder with the authors' reference arrays and real data, which cannot be shipped."""
    folder = Path(os.environ.get('MMAFF_SHARED', ROOT.parent / 'shared'))
    if not (folder / 'reference').is_dir():
        end = pytest.fail if 'MMAFF_SHARED' in os.environ else pytest.skip
        end(f'no reference data in {folder}; set MMAFF_SHARED')
    return folder


@pytest.fixture(scope='session')
def gait25(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp('gait25')
    with tarfile.open(shared / 'data' / 'gait25.tar.xz') as archive:
        for member in archive:
            if member.isfile():
                (folder / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture
def ann_file(tmp_path):
    return write_annotations(tmp_path / 'clips.pkl')


@pytest.fixture(scope='session')
def pose_tools(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp('pose_tools')
    with tarfile.open(shared / 'data' / 'pose_tools.tar.xz') as archive:
        archive.extractall(folder, filter='data')
    return folder / 'pose_tools'
