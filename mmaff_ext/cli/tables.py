"""Results as text."""

from typing import Any


def print_accuracies(results: dict[str, Any]) -> None:
    width = max(map(len, [*results['top1'], 'stream']))
    print(f'{"stream":<{width}}  weight    top-1    top-5  mean class')
    for name in results['top1']:
        weight = f'{results["weights"][name]:g}' if name in results['weights'] else ''
        top1, top5, mean1 = (results[metric][name] for metric in ('top1', 'top5', 'mean1'))
        print(f'{name:<{width}}  {weight:>6}  {top1:7.2%}  {top5:7.2%}  {mean1:10.2%}')
    print(f'on {results["clips"]} clips')


def printable(text: str) -> str:
    """With line breaks, terminal controls and undecodable bytes from users' names spelt out."""
    return ''.join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
