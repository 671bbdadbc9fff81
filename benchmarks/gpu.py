"""Run the GPU tests, then time each way of training on a GPU. It stops after ten minutes."""

import os
import signal
import subprocess
import sys
import time

import torch

from .contenders import ROOT

_SECONDS = 590
_TESTS = 'tests/gpu', 'tests/ops/test_ops.py', 'tests/models', '-k', 'cuda or gpu or triton'
_STEPS = {
    'tests': ('pytest', '-q', '-n', '6', '--tb=short', '--disable-warnings', *_TESTS),
    **{
        group: ('benchmarks', '--only', group, '--turns=3', f'--json=work_dirs/{group}.json')
        for group in ('gpu', 'compiled')
    },
}


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit('error: torch sees no GPU; `python -m benchmarks.counts` estimates without one')
    end, failed = time.monotonic() + _SECONDS, []
    for name, arguments in _STEPS.items():
        step = subprocess.Popen([sys.executable, '-m', *arguments], cwd=ROOT, process_group=0)
        try:
            failed += [name] * bool(step.wait(end - time.monotonic()))
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            os.killpg(step.pid, signal.SIGKILL)
            sys.exit(f'error: stopped in the step {name!r}')
    if failed:
        sys.exit(f'error: these steps failed: {", ".join(failed)}')


if __name__ == '__main__':
    main()
