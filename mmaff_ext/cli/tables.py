"""Results as text."""

from typing import Any

from ..text import printable


def print_accuracies(results: dict[str, Any]) -> None:
    width = max(map(len, [*results['top1'], 'stream']))
    print(f'{"stream":<{width}}  weight    top-1    top-5  mean class')
    for name in results['top1']:
        weight = f'{results["weights"][name]:g}' if name in results['weights'] else ''
        top1, top5, mean1 = (results[metric][name] for metric in ('top1', 'top5', 'mean1'))
        print(f'{name:<{width}}  {weight:>6}  {top1:7.2%}  {top5:7.2%}  {mean1:10.2%}')
    print(f'on {results["clips"]} clips')
    for note in results.get('notes', ()):
        print(printable(f'note: {note}'))
