"""Each subcommand: call the API, print the result."""

import json
from typing import Any

from .. import apis


def _print_table(results: dict[str, Any]) -> None:
    width = max(map(len, [*results['top1'], 'stream']))
    print(f'{"stream":<{width}}  weight    top-1    top-5  mean class')
    for name in results['top1']:
        weight = f'{results["weights"][name]:g}' if name in results['weights'] else ''
        top1, top5, mean1 = (results[metric][name] for metric in ('top1', 'top5', 'mean1'))
        print(f'{name:<{width}}  {weight:>6}  {top1:7.2%}  {top5:7.2%}  {mean1:10.2%}')
    print(f'on {results["clips"]} clips')


def prepare(dataset: str, source: str, out: str) -> None:
    summary = apis.prepare_ntu(dataset, source, out)
    print(f'wrote {summary.clips} clips to {out}')
    for split, clips in summary.splits.items():
        print(f'  {split}: {clips}')
    for reason, clips in summary.left_out.items():
        print(f'  left out, {reason}: {clips}')


def fuse(dumps: list[str], weights: list[float] | None, as_json: bool) -> None:
    results = apis.fuse_dumps(dumps, weights)
    if as_json:
        print(json.dumps(results))
    else:
        _print_table(results)


def run(**options: Any) -> None:
    results = apis.run_benchmark(**options)
    print('Test accuracy after the last epoch')
    _print_table(results)


def demo(work_dir: str) -> None:
    results = apis.run_demo(work_dir)
    print('Test accuracy after the last epoch, on synthetic data')
    _print_table(results)
    print(f'Data, checkpoints, logs and results.json are in {work_dir}')


def import_(weights: str, out: str, **options: Any) -> None:
    imported = apis.import_weights(weights, out, **options)
    for key, value in imported.found.items():
        print(f'found {key}: {value}')
    for key, value in imported.assumed.items():
        print(f'assumed --{key.replace("_", "-")} {value}')
    print(f'wrote config.py and model.pth to {out}')
