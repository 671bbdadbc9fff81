"""What can be checked of the GPU kernels without a GPU: their values, and that they compile."""

import sys
from types import SimpleNamespace

import pytest
import torch

from mmaff_ext.ops import gpu, kernels

from ..helpers import ROOT, build_model, logits, run

triton = pytest.importorskip('triton')


def test_their_values_under_the_interpreter():
    small = 'triton and not (dtype1 or bf16 or 3-25-16 or 2-33-9 or shape1 or pointwise)'
    tests = 'tests/ops/test_ops.py', '-k', small, '--disable-warnings'
    result = run(sys.executable, '-m', 'pytest', *tests, cwd=ROOT, TRITON_INTERPRET='1')
    assert 'skipped' not in result.stdout


def test_a_step_compiles_for_a_card_with_little_shared_memory(monkeypatch):
    """An RTX 30 or 40 gives a program 99 KiB."""
    driver = SimpleNamespace(
        get_current_target=lambda: triton.backends.compiler.GPUTarget('cuda', 86, 32),
        get_current_device=lambda: 'sm_86',
        get_current_stream=lambda _: 0,
    )
    compiled = []

    def compile_only(kernel, grid):
        return lambda *a, **options: compiled.append(kernel.warmup(*a, grid=grid, **options))

    monkeypatch.setattr(triton.runtime.driver, '_active', driver)
    monkeypatch.setattr(triton.JITFunction, '__getitem__', compile_only)
    monkeypatch.setattr(kernels, 'ENABLED', False)
    monkeypatch.setattr(gpu, 'supports', lambda _: True)
    monkeypatch.setattr(gpu.convolve, 'suits', lambda x, _: x.dtype == torch.bfloat16)
    model = build_model(widths=(256,), precision='bfloat16')
    logits(model, torch.ones(2, 2, 16, 25, 3)).sum().backward()
    assert {'_product', '_weight_parts', '_gradients', '_track'} < {k.name for k in compiled}
    assert max(kernel.metadata.shared for kernel in compiled) <= 99 * 1024


def test_without_a_working_triton_pytorch_runs_and_says_why(monkeypatch):
    def fail(_):
        raise RuntimeError('Failed to find C compiler')

    monkeypatch.setattr(gpu.sums, 'sum_frames', fail)
    with pytest.warns(UserWarning, match='kernels are off.*C compiler'):
        assert not gpu._runs_on.__wrapped__(torch.device('cpu'))
