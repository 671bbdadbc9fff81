"""Starting a model from weights that were trained for something else."""

import re
from collections import Counter, defaultdict

from torch import Tensor, nn

from ..errors import InputError
from .card import Card
from .matching import differences
from .reading import Checkpoint, check_finite

#: The tensors that hold a value for each joint.
_PER_JOINT = re.compile(r'backbone\.input_norm\..+|.+\.sagc\.graph')


def _layers(keys: list[str]) -> str:
    """Tensors' names, with the same layer of every block as one."""
    layers = (re.sub(r'\.(weight|bias|running_\w+|num_batches_tracked)$', '', k) for k in keys)
    return ', '.join(Counter(re.sub(r'blocks\.\d+', 'blocks.*', layer) for layer in layers))


def _differ_in_rows(old: Tensor, new: Tensor, old_rows: int, new_rows: int) -> bool:
    return old.shape == (old_rows, *new.shape[1:]) and new.shape[:1] == (new_rows,)


def fine_tune_from(checkpoint: Checkpoint, model: nn.Module, card: Card) -> str:
    """Load the weights that mean the same in ``model``, and say what was kept and dropped."""
    trained, weights, wanted = checkpoint.card, checkpoint.weights, model.state_dict()
    changes = differences(trained, card) if trained else {}
    other_classes = trained is not None and trained.class_names != card.class_names
    old_rows = {name: row for row, name in enumerate((trained and trained.class_names) or ())}
    rows = {new: old_rows[n] for new, n in enumerate(card.class_names or ()) if n in old_rows}
    kept, dropped = {}, defaultdict(list)
    by_name = None
    for key, value in weights.items():
        if key not in wanted:
            dropped['not in this model'].append(key)
        elif other_classes and key.startswith('cls_head.'):
            per_class = len(old_rows), len(card.class_names or ())
            if rows and _differ_in_rows(value, wanted[key], *per_class):
                kept[key] = wanted[key].clone()
                kept[key][list(rows)] = value[list(rows.values())].to(kept[key])
                by_name = f'the classifier keeps the rows of {len(rows)} of {per_class[1]} classes'
            else:
                dropped['other classes'].append(key)
        elif 'backbone.layout' in changes and _PER_JOINT.fullmatch(key):
            dropped['another layout'].append(key)
        elif value.shape != wanted[key].shape:
            dropped['another shape'].append(key)
        else:
            kept[key] = value
    if not kept.keys() & dict(model.named_parameters()):
        raise InputError(
            f'{checkpoint.path}: none of its weights fit the model; '
            "for weights of the authors' code or CTR-GCN, use `mmaff import` first"
        )
    check_finite(checkpoint.path, kept)
    model.load_state_dict(wanted | kept)

    lines = [f'Fine-tuning from {checkpoint.path}: kept {len(kept)} of {len(wanted)} tensors']
    lines += [f'dropped {len(keys)} ({why}): {_layers(keys)}' for why, keys in dropped.items()]
    lines += [f'{by_name}, matched by name'] if by_name else []
    if new := [key for key in wanted if key not in weights]:
        lines.append(f'{len(new)} are not in the file: {_layers(new)}')
    lines += [text for key, text in changes.items() if key.endswith(('.stream', 'backbone.tff'))]
    return '\n  '.join(lines)
