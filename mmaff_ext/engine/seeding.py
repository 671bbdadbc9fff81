"""Random numbers that follow from the seed and the place in the run alone.

So no generator's state has to be saved, and the number of loader workers changes nothing.
"""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from mmaction.registry import DATA_SAMPLERS, DATASETS
from mmengine.hooks import Hook
from mmengine.runner import Runner

_DATA, _MODEL = 0, 1


def seed_generators(*place: int) -> None:
    words = np.random.SeedSequence(place).generate_state(4)
    np.random.seed(words[:2])
    random.seed(int(words[2]))
    torch.default_generator.manual_seed(int(words[3]))
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(int(words[3]))


class _Draw(int):
    """A clip's index, which takes its place in the run along to a loader worker."""

    place: tuple[int, ...]


@DATA_SAMPLERS.register_module()
class SeededSampler:
    """Another sampler's indices, with every ``stride``-th marked with its place."""

    def __init__(
        self, sampler: dict, dataset: 'SeededDataset', seed: int | None, stride: int
    ) -> None:
        defaults = {'dataset': dataset, 'seed': seed}
        self.sampler = DATA_SAMPLERS.build(sampler, default_args=defaults)
        self.stride = stride
        self.seed = self.rank = self.epoch = 0

    def set_seed(self, seed: int, rank: int) -> None:
        self.seed = self.sampler.seed = seed
        self.rank = rank

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        if hasattr(self.sampler, 'set_epoch'):
            self.sampler.set_epoch(epoch)

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[int]:
        for position, index in enumerate(self.sampler):
            if position % self.stride == 0:
                index = _Draw(index)
                index.place = (_DATA, self.seed, self.rank, self.epoch, position)
            yield index


@DATASETS.register_module()
class SeededDataset:
    """Another data set, whose augmentations are seeded anew for each batch."""

    def __init__(self, dataset: dict) -> None:
        self.dataset = DATASETS.build(dataset)

    def __getattr__(self, name: str) -> Any:
        if name == 'dataset':  # while a spawned worker unpickles this
            raise AttributeError(name)
        return getattr(self.dataset, name)

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> Any:
        return self.dataset[index]

    def __getitems__(self, draws: Sequence[_Draw]) -> list[Any]:
        seed_generators(*draws[0].place)
        return [self.dataset[int(draw)] for draw in draws]


def seeded(loader: dict) -> dict:
    """A training loader's config, with its data set and sampler wrapped."""
    # Only a batch's first index is looked at, and a batch sampler may put any there.
    stride = 1 if loader.get('batch_sampler') else loader.get('batch_size', 1)
    return {
        **loader,
        'dataset': {'type': 'mmaction.SeededDataset', 'dataset': loader['dataset']},
        'sampler': {
            'type': 'mmaction.SeededSampler',
            'sampler': loader['sampler'],
            'stride': stride,
        },
    }


class SeedHook(Hook):
    """Seeds the sampler once a resumed run has its seed back, and dropout at every step."""

    def before_train(self, runner: Runner) -> None:
        own_seeds = runner._randomness_cfg.get('diff_rank_seed')
        self.seed = int(runner.seed) - (runner.rank if own_seeds else 0)
        runner.train_dataloader.batch_sampler.sampler.set_seed(self.seed, runner.rank)

    def before_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        seed_generators(_MODEL, self.seed, runner.rank, runner.iter)
