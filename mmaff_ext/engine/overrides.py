"""``--cfg-options``. MMEngine merges any key, whether or not something reads it."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

from mmaction import registry
from mmengine.config import Config
from mmengine.runner import Runner
from mmengine.utils import import_modules_from_strings
from mmengine.utils.dl_utils import set_multi_processing
from torch.distributed import init_process_group
from torch.utils.data import DataLoader

from ..datasets.settings import dataset_configs, innermost_dataset
from ..errors import InputError
from ..progress import say
from ..registry import options_of

_PARTS = ('train', 'val', 'test')
_REGISTRIES = (
    *(registry.MODELS, registry.TRANSFORMS, registry.DATASETS, registry.DATA_SAMPLERS),
    *(registry.HOOKS, registry.LOOPS, registry.METRICS, registry.LOG_PROCESSORS),
    *(registry.OPTIMIZERS, registry.OPTIM_WRAPPERS, registry.PARAM_SCHEDULERS),
    *(registry.VISUALIZERS, registry.VISBACKENDS, registry.MODEL_WRAPPERS),
)


def _parameters(function: Any) -> set[str]:
    found = inspect.signature(function).parameters.values()
    return {p.name for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)} - {'self'}


#: What is read from the parts of a config that name no class, by their keys.
_READ: dict[str, Collection[str]] = {
    '': {
        *_parameters(Runner) - {'cfg', 'data_preprocessor'},
        *('runner_type', 'custom_imports', 'compile', 'sync_bn', 'model_wrapper_cfg'),
        *('find_unused_parameters', 'activation_checkpointing', 'efficient_conv_bn_eval'),
        *('ann_file', 'default_ann_file', 'class_names', 'fusion_weight', 'tensorboard', 'device'),
        *('cuda_graphs', 'side_by_side'),
    },
    **{f'{part}_dataloader': _parameters(DataLoader) | {'num_batch_per_epoch'} for part in _PARTS},
    'auto_scale_lr': ('enable', 'base_batch_size'),
    'custom_imports': _parameters(import_modules_from_strings),
    'env_cfg': ('cudnn_benchmark', 'mp_cfg', 'dist_cfg', 'resource_limit'),
    'env_cfg.mp_cfg': _parameters(set_multi_processing),
    'env_cfg.dist_cfg': _parameters(init_process_group) | {'port', 'init_backend'},
    'optim_wrapper.clip_grad': (
        'type',
        'max_norm',
        'norm_type',
        'clip_value',
        'error_if_nonfinite',
        'foreach',
    ),
    'optim_wrapper.paramwise_cfg': (
        *('custom_keys', 'bypass_duplicate', 'bias_lr_mult', 'dcn_offset_lr_mult'),
        *(f'{kind}_decay_mult' for kind in ('bias', 'norm', 'dwconv', 'flat')),
    ),
    'randomness': _parameters(Runner.set_randomness),
}
_DEFAULT_HOOKS = (
    *('runtime_info', 'timer', 'logger', 'param_scheduler', 'checkpoint', 'sampler_seed'),
    *('sync_buffers', 'norm_start'),
)
#: What the Runner takes out before it calls a class.
_TAKEN_OUT = {
    'optim_wrapper': ('constructor', 'paramwise_cfg'),
    'param_scheduler': ('convert_to_iter_based', 'epoch_length'),
    'default_hooks': ('priority',),
    'custom_hooks': ('priority',),
}


def _options(place: str, node: Mapping[str, Any]) -> Collection[str] | None:
    """The keys that are read from the dict at ``place``, if that can be known."""
    if place in _READ:
        return _READ[place]
    kind = node.get('type', 'OptimWrapper' if place == 'optim_wrapper' else None)
    if isinstance(kind, str):
        kind = next(filter(None, (known.get(kind) for known in _REGISTRIES)), None)
    if not isinstance(kind, type):
        return None
    parameters, is_open = options_of(kind)
    if is_open:
        return None
    names = {'type', *_TAKEN_OUT.get(place.partition('.')[0], ()), *parameters}
    # Its base class stores these two, and nothing looks at them.
    return names - {'train_cfg', 'test_cfg'} if kind.__name__ == 'MMAFFRecognizer' else names


def _children(node: Any) -> Mapping[str, Any]:
    if isinstance(node, list | tuple):
        return {str(index): item for index, item in enumerate(node)}
    return node if isinstance(node, Mapping) else {}


def _join(place: str, name: object) -> str:
    return f'{place}.{name}' if place else str(name)


def _readable_keys(node: Any, place: str = '') -> Iterator[str]:
    """Each dict's keys that are set come before those that could be."""
    children = _children(node)
    options = _options(place, node) if isinstance(node, Mapping) else None
    for name, child in children.items():
        if options is None or name in options:
            yield _join(place, name)
            yield from _readable_keys(child, _join(place, name))
    for name in sorted(set(options or ()) - set(children)):
        yield _join(place, name)
        yield from (_join(key, x) for key in [_join(place, name)] for x in _READ.get(key, ()))


def _nearest(key: str, settings: dict[str, Any]) -> str:
    def likeness(other: str) -> tuple[float, int]:
        end = '.'.join(other.split('.')[-key.count('.') - 1 :])
        same_name = other.rpartition('.')[2] == key.rpartition('.')[2]
        return SequenceMatcher(None, key, end).ratio() + 0.3 * same_name, -other.count('.')

    return max(_readable_keys(settings), key=likeness)


def _is_read(key: str, node: Any, place: str = '') -> bool:
    """Whether ``key`` below ``node``, and every key below that, is read."""
    children = _children(node)
    options = _options(place, node) if isinstance(node, Mapping) else None
    name, _, rest = key.partition('.')
    parent, _, own_name = place.rpartition('.')
    if (
        (parent == 'default_hooks' or own_name == 'loss_cls')
        and children
        and 'type' not in children
    ):
        return False
    if parent == 'default_hooks' and node is None:
        return own_name in _DEFAULT_HOOKS
    return all(
        (options is None or child in options or child in ('_delete_', '_scope_'))
        and _is_read(rest, children.get(child), _join(place, child))
        for child in ([name] if name else children)
    )


def _check(key: str, cfg: Config, before: dict[str, Any]) -> None:
    name = key.partition('.')[0]
    if name in (f'{part}_pipeline' for part in _PARTS):
        loader = name.replace('pipeline', 'dataloader')
        if innermost_dataset(cfg.get(loader) or {}).get('pipeline') != cfg[name]:
            instead = key.replace(name, f'{loader}.dataset.pipeline', 1)
            raise InputError(f'the loader has its own copy of {name}; set {instead}')
    elif name == 'custom_hooks' and not isinstance(cfg[name], list | tuple | None):
        raise InputError('custom_hooks is a list; give it whole, in a config file')
    elif key == 'auto_scale_lr.base_batch_size' and not cfg.auto_scale_lr.get('enable'):
        raise InputError(f'nothing reads {key} without auto_scale_lr.enable=True')
    elif key == 'ann_file':
        followed = (cfg.get('default_ann_file'), cfg.ann_file)
        if not any(dataset.get('ann_file') in followed for dataset in dataset_configs(cfg)):
            raise InputError(
                'no loader of this config follows ann_file; '
                'set train_dataloader.dataset.ann_file, and so on'
            )
    elif not _is_read(key, cfg.to_dict()):
        own = set(cfg.get('custom_imports', {}).get('imports', ())) - {'mmaff_ext'}
        if not (own and name in before and name not in _READ['']):
            raise InputError(f'nothing reads {key}; the nearest key is {_nearest(key, before)}')
        say(f'note: {key} has no effect, unless your own modules read it from runner.cfg')


def merge_options(
    cfg: Config, options: Mapping[str, Any] | None, reserved: Mapping[str, str] | None = None
) -> None:
    """Merge dotted keys into ``cfg``, or raise for one that would change nothing.

    Args:
        reserved: Keys that the command sets itself, each with what to do instead.
    """
    options, before = dict(options or {}), cfg.to_dict()
    try:
        for key, value in options.items():
            if reserved and key in reserved:
                raise InputError(f'this command sets {key} itself; {reserved[key]}')
            try:
                cfg.merge_from_dict({key: value})
            except (KeyError, TypeError, AttributeError, ValueError) as error:
                raise InputError(f'{key} does not fit the lists and dicts of the config') from error
        if any(key.startswith('custom_imports') for key in options):
            import_modules_from_strings(**cfg.custom_imports)  # MMEngine did, before the merge
        for key in options:
            _check(key, cfg, before)
    except (InputError, ImportError) as error:
        raise InputError(f'--cfg-options: {error}') from error
