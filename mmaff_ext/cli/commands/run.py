"""``mmaff run``."""

from argparse import Action, ArgumentParser
from typing import Any

from ..arguments import TRAINED, add_imports
from ..tables import print_accuracies

_SHIPPED = 'ntu60_xsub, ntu60_xview (either with _2d), ntu120_xsub, ntu120_xset, utd_mhad, nw_ucla'


class _Overrides(Action):
    """MMEngine's ``DictAction``, imported only when it is used."""

    def __call__(self, parser: ArgumentParser, namespace: Any, values: Any, *_: Any) -> None:
        from mmengine.config import DictAction

        if bare := [value for value in values if '=' not in value]:
            parser.error(f'--cfg-options takes KEY=VALUE, not {bare[0]!r}')
        DictAction(self.option_strings, self.dest)(parser, namespace, values)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('benchmark', help=f'{_SHIPPED}, or a folder that `mmaff prepare folder` wrote')
    add('--recipe', help='paper, or strong, which is the default for a folder')
    add(
        '--backbone',
        help='a baseline in place of MMAFF: stgcn, stgcnpp, agcn or a registered class',
    )
    add('--ann-file', help="default: the configs'")
    add('--work-dir', help='default: work_dirs/BENCHMARK[_RECIPE][_BACKBONE]')
    add('--device', help='such as cpu or cuda:1; default: a GPU if torch sees one')
    add('--nproc', type=int, help='processes; default: 2 if there are two GPUs, else 1')
    add('--epochs', type=int, help="scale the schedule to this length; default: the configs'")
    add('--seed', type=int, default=1, help='default: %(default)s')
    add('--batch-size', type=int, help="clips per process. The paper's learning rate follows")
    add('--init', metavar='MODEL', help=f'start from the weights of {TRAINED}')
    add('--distil', action='store_true', help='then distil the streams into one network')
    add('--tensorboard', action='store_true', help="also write TensorBoard's logs")
    add('--cfg-options', nargs='+', action=_Overrides, metavar='KEY=VALUE', help='for all streams')
    add_imports(parser)


def main(**options: Any) -> None:
    from ...apis import run_benchmark

    results = run_benchmark(**options)
    print('Test accuracy after the last epoch')
    print_accuracies(results)
    print('The work directory has results.json and report.html')
