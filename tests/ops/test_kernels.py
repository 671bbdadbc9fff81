"""What is particular to the kernels: threads, scratch memory, vector width and the disk cache."""

import platform
import sys

import pytest
import torch

from mmaff_ext.models import MMAFF
from mmaff_ext.ops import Scaling, kernels, normalize

from ..helpers import ROOT, run

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ('linux', 'x86_64'), reason='needs x86-64 Linux'
)
SUM_FRAMES = (
    'import torch; from mmaff_ext.ops import kernels; '
    'print(kernels.sums.sum_frames(torch.ones(1, 1, 5, 3)).tolist())'
)


@pytest.fixture
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def poisoned_memory():
    """In this mode PyTorch fills uninitialised tensors with NaN."""
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def test_they_are_the_default():
    assert kernels.supports(torch.ones(1))


@pytest.mark.parametrize('threads', [1, 3, 7], indirect=True)
@pytest.mark.parametrize('shape', [(3, 2, 21), (2, 1, 1)])
def test_any_number_of_threads_computes_pytorchs_step(monkeypatch, threads, poisoned_memory, shape):
    monkeypatch.setattr('mmaff_ext.ops.kernels.launch._GRAIN', 0)  # so that some threads idle
    model = MMAFF(layout='coco17', num_person=shape[1], widths=(20, 20, 64)).double()
    for parameter in model.parameters():
        parameter.data.add_(0.1 * torch.randn_like(parameter))
    clips = torch.randn(*shape, 17, 3).double()
    clips[1:, 1:] = 0
    steps = []
    for enabled in (True, False):
        monkeypatch.setattr(kernels, 'ENABLED', enabled)
        features = model(clips)
        steps.append((features, *torch.autograd.grad(features.sin().sum(), model.parameters())))
    torch.testing.assert_close(*steps, rtol=1e-6, atol=1e-6)


def test_bf16_is_rounded_as_pytorch_rounds_it():
    x, ones, bias = torch.randn(2, 3, 50, 21).bfloat16(), torch.ones(21), torch.randn(21)
    if not kernels.supports(x):
        pytest.skip('no native bf16')
    with torch.no_grad():
        found = normalize(x, Scaling(0 * ones, ones, ones, bias, 0.0))
    assert torch.equal(found, (x + bias).bfloat16())


@torch.no_grad()
def test_statistics_of_another_width_are_refused():
    with pytest.raises(ValueError, match=r'\(1, 2, 3, 32\) do not fit'):
        normalize(torch.ones(1, 2, 3, 32), Scaling(*torch.ones(4, 16), 0.1))


def test_with_the_registers_of_avx2():
    tests = 'tests/ops/test_ops.py', '-k', 'kernels and not dtype1', '--disable-warnings'
    result = run(sys.executable, '-m', 'pytest', *tests, cwd=ROOT, ATEN_CPU_CAPABILITY='avx2')
    assert 'skipped' not in result.stdout


def test_a_second_process_finds_the_machine_code(tmp_path):
    settings = dict(cwd=ROOT, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DEBUG_CACHE='1')
    first, second = (run(sys.executable, '-c', SUM_FRAMES, **settings).stdout for _ in range(2))
    assert 'data saved' in first and 'data loaded' in second and 'saved' not in second
    assert second.endswith('[[[5.0, 5.0, 5.0]]]\n')


def test_a_cut_cache_file_is_written_anew(tmp_path):
    settings = dict(cwd=ROOT, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DEBUG_CACHE='1')
    run(sys.executable, '-c', SUM_FRAMES, **settings)
    (code,) = tmp_path.glob('*/*.nbc')
    code.write_bytes(b'')
    first, second = (run(sys.executable, '-c', SUM_FRAMES, **settings).stdout for _ in range(2))
    assert first.endswith('[[[5.0, 5.0, 5.0]]]\n') and 'data saved' in second


def test_without_a_working_numba_pytorch_runs_and_says_why(monkeypatch):
    monkeypatch.setitem(sys.modules, 'numba', None)
    monkeypatch.setattr(kernels, 'has_numba', kernels.has_numba.__wrapped__)
    with pytest.warns(UserWarning, match='kernels are off.*numba'):
        assert not kernels.supports(torch.ones(1))
