"""Time mmaff_ext beside its baselines. Run it from the checkout, with nothing else running."""

import argparse
import json
import platform
from collections.abc import Callable, Iterator
from itertools import tee

import torch
from mmengine.logging import MMLogger

from mmaff_ext.files import write_text
from mmaff_ext.ops import kernels

from . import data_path, inference, networks
from .results import Row, table_lines

GROUPS: dict[str, Callable[[int], Iterator[Row]]] = {
    function.__name__: function
    for function in (
        networks.training,
        networks.large_batch,
        networks.gpu,
        networks.compiled,
        networks.bodies,
        networks.shapes,
        networks.memory,
        networks.first_step,
        networks.testing,
        data_path.pipeline,
        data_path.reading,
        data_path.pose_files,
        data_path.startup,
        inference.latency,
        inference.predict,
        inference.streaming,
        inference.stream_memory,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m benchmarks', description=__doc__)
    add = parser.add_argument
    add('--only', nargs='+', choices=GROUPS, default=GROUPS, help='default: all')
    add('--turns', type=int, default=8, help='timed turns of each contender; default: %(default)s')
    add('--json', default='work_dirs/benchmark.json', metavar='FILE', help='default: %(default)s')
    args = parser.parse_args()
    if args.turns < 1:
        parser.error('--turns must be at least 1')

    MMLogger.get_instance('benchmarks', log_level='WARNING')
    machine = {
        'device': torch.cuda.get_device_name() if networks.ON_GPU else platform.machine(),
        'instructions': torch.backends.cpu.get_cpu_capability(),
        'kernels': kernels.ENABLED,
        'threads': torch.get_num_threads(),
        'torch': torch.__version__,
        'activations': str(networks.default_dtype()),
    }
    print(', '.join(f'{key} {value}' for key, value in machine.items()), end='\n\n')
    to_print, to_save = tee(row for name in args.only for row in GROUPS[name](args.turns))
    for line in table_lines(to_print):
        print(line, flush=True)
    rows = [row.to_json() for row in to_save]
    write_text(args.json, json.dumps({'machine': machine, 'rows': rows}, indent=2) + '\n')
    print(f'\nEvery sample is in {args.json}')


if __name__ == '__main__':
    main()
