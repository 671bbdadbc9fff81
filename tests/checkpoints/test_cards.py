import json
import shutil
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from mmaction.apis import inference_recognizer, init_recognizer
from mmaction.registry import MODELS, TRANSFORMS

from mmaff_ext import InputError
from mmaff_ext.checkpoints import build_from_card, load_model, read_checkpoint
from mmaff_ext.checkpoints.card import FORMAT_VERSION, Card
from mmaff_ext.checkpoints.fine_tuning import fine_tune_from
from mmaff_ext.checkpoints.reading import CARD_KEY
from mmaff_ext.config_files import CONFIG_DIR
from mmaff_ext.datasets import set_input
from mmaff_ext.models import MMAFF
from mmaff_ext.skeleton import get_layout

from ..helpers import ROOT, TINY, build_runner, load_config, write_annotations

NAMES = ['walk', 'sit', 'größe']
THREE = {'model.cls_head.num_classes': 3, 'class_names': NAMES, 'fusion_weight': 0.5}


@pytest.fixture(scope='module')
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp('trained')
    options = {**THREE, 'ann_file': write_annotations(folder / 'clips.pkl')}
    build_runner(folder, **options).train()
    return {**options, 'load_from': str(folder / 'epoch_1.pth')}


def test_a_checkpoint_alone_predicts_as_its_config_does(trained):
    card, model, pipeline = load_model(trained['load_from'])
    assert (card.class_names, card.fusion_weight) == (NAMES, 0.5)
    assert (card.stream, card.clip_bodies) == ('joint', 2) and 20 <= card.clip_frames < 120
    assert Card.from_json(card.to_json(), 'x') == card
    clip = {'keypoint': np.random.rand(1, 30, 25, 3)}
    recognizer = init_recognizer(load_config(**TINY, **THREE), trained['load_from'], 'cpu')
    expected = inference_recognizer(recognizer, clip).pred_score
    assert torch.equal(inference_recognizer(model, clip, pipeline).pred_score, expected)


@pytest.mark.parametrize(
    'name', ['mmaff_ntu60_xsub_limb', *(f'examples/{p.stem}' for p in CONFIG_DIR.glob('ex*/*.py'))]
)
def test_shipped_configs_are_within_the_allow_list(name):
    model, pipeline = build_from_card(Card.from_config(load_config(name)), name)
    assert not model.training and pipeline.transforms


OTHERS = [
    ('mmaff_ntu120_xsub_bone', {}, "stream was 'joint' in training, but is 'bone'"),
    ('mmaff_ntu120_xsub_joint', {'model.backbone.dilation': 3}, "dilation was 'adaptive'"),
    ('mmaff_ntu120_xsub_joint', {'model.neck.tff': 'released'}, "neck.tff was 'paper'"),
    ('mmaff_ntu120_xsub_joint', {'class_names': NAMES[::-1]}, "class 0 was 'walk'"),
    ('mmaff_ntu120_xsub_joint', {'model.backbone.tff': 'none'}, 'unexpected'),
]


@pytest.mark.parametrize(('name', 'options', 'message'), OTHERS)
def test_weights_trained_for_something_else_are_refused(tmp_path, trained, name, options, message):
    with pytest.raises(InputError, match=f'epoch_1.pth: .*do not fit.*{message}'):
        build_runner(tmp_path, name, **trained | options).test()
    with pytest.raises(InputError, match=f'epoch_1.pth: .*do not fit.*{message}'):
        init_recognizer(load_config(name, **TINY | THREE | options), trained['load_from'], 'cpu')


@TRANSFORMS.register_module(force=True)
class Acceleration:
    """A stream of a user's own."""

    def __init__(self, lag=1):
        self.lag = lag

    def __call__(self, sample):
        return {**sample, 'keypoint': sample['keypoint'] - np.roll(sample['keypoint'], self.lag, 1)}


@MODELS.register_module(force=True)
class OwnBackbone(MMAFF):
    pass


def with_steps(*steps, parts=('train', 'val', 'test'), at=-2):
    options = {}
    for part in parts:
        pipeline = load_config()[f'{part}_pipeline']
        pipeline[at:at] = steps
        options[f'{part}_pipeline'] = options[f'{part}_dataloader.dataset.pipeline'] = pipeline
    return options


def test_weights_of_a_users_own_stream_need_that_stream(tmp_path, trained):
    step, base = dict(type='Acceleration'), trained | {'load_from': None}
    build_runner(tmp_path, **base | with_steps(step)).train()
    own = trained | {'load_from': str(tmp_path / 'epoch_1.pth')}
    for weights, options, message in (
        (own, {}, 'Acceleration was used in training, but is not used here'),
        (own, with_steps(step | {'lag': 2}), r'Acceleration\.lag was 1'),
        (own, with_steps(step, step), r'Acceleration \(step 2 of its kind\) was not used'),
        (own, with_steps(step, at=0), r"place was 'after SkeletonStream'"),
        (trained, with_steps(step), 'Acceleration was not used in training'),
        (trained, {'model.backbone.type': 'OwnBackbone'}, r"backbone\.type was 'MMAFF'"),
    ):
        with pytest.raises(InputError, match=message):
            build_runner(tmp_path, **weights | options).test()
        with pytest.raises(InputError, match=message):
            init_recognizer(load_config(**TINY | THREE | options), weights['load_from'], 'cpu')
    spelt_out = with_steps(dict(type='mmaction.Acceleration', lag=1))
    assert 'acc/top1' in build_runner(tmp_path, **own | spelt_out).test()
    robustness = with_steps(step, parts=['test'])
    assert 'acc/top1' in build_runner(tmp_path, **trained | robustness).test()


def test_an_empty_checkpoint_name_gives_no_accuracy(tmp_path, trained):
    with pytest.raises(InputError, match="checkpoint's name is empty"):
        build_runner(tmp_path, **trained | {'load_from': ''}).test()


def test_spelling_out_a_default_or_another_precision_is_no_difference(tmp_path, trained):
    options = {'model.backbone.tff': 'paper', 'model.backbone.precision': 'auto'}
    assert 'acc/top1' in build_runner(tmp_path, **trained | options).test()


def test_fine_tuning_drops_a_head_of_other_classes_that_fits_in_shape(tmp_path, trained):
    frozen = {'class_names': ['a', 'b', 'c'], 'optim_wrapper.optimizer.lr': 0.0}
    runner = build_runner(tmp_path, **trained | frozen)
    old = read_checkpoint(trained['load_from']).weights
    changed = [k for k, new in runner.train().named_parameters() if not torch.equal(new, old[k])]
    assert changed == ['cls_head.fc.weight', 'cls_head.fc.bias']
    assert f'kept {len(old) - 2} of {len(old)}' in runner.fine_tuning_report
    assert 'dropped 2 (other classes): cls_head.fc' in runner.fine_tuning_report


def test_another_layout_of_as_many_joints(tmp_path, trained):
    """Testing refuses it, and fine-tuning drops what belongs to a joint."""
    ntu = get_layout('ntu25').declaration
    backwards = ntu | {'joints': ntu['joints'][::-1], 'parents': ntu['parents'][::-1]}
    checkpoint = read_checkpoint(trained['load_from'])

    def build(layout):
        cfg = load_config(**TINY | THREE)
        set_input(cfg, layout=layout)
        cfg.model.backbone.layout = layout
        card = Card.from_config(cfg)
        return build_from_card(card, 'x')[0], card

    checkpoint.load_into(*build(ntu))  # the same layout, spelled out
    model, card = build(backwards)
    with pytest.raises(InputError, match=r"backbone\.layout was 'ntu25' in training"):
        checkpoint.load_into(model, card)
    graph = model.backbone.blocks[0].sagc.graph.clone()
    report = fine_tune_from(checkpoint, model, card)
    assert '(another layout): backbone.input_norm, backbone.blocks.*.sagc.graph' in report
    assert torch.equal(model.backbone.blocks[0].sagc.graph, graph)
    assert torch.equal(model.cls_head.fc.weight, checkpoint.weights['cls_head.fc.weight'])


def test_a_checkpoint_of_format_1_still_gives_its_scores():
    """The file is never rewritten: a change that breaks this needs a new format version."""
    card, model, pipeline = load_model(ROOT / 'tests' / 'fixtures' / 'format_1.pth')
    clip = {'keypoint': np.sin(np.arange(40 * 75) ** 1.1).reshape(1, 40, 25, 3)}
    scores = inference_recognizer(model, clip, pipeline).pred_score
    assert (card.stream, card.class_names) == ('bone', NAMES)
    assert scores.tolist() == pytest.approx([0.18987, 0.17796, -0.52326], abs=1e-4)


def edited(trained, tmp_path, edit):
    path = shutil.copy(trained['load_from'], tmp_path / 'edited.pth')
    contents = torch.load(path, weights_only=True)
    card = json.loads(contents['meta'][CARD_KEY])
    edit(card)
    contents['meta'][CARD_KEY] = json.dumps(card)
    torch.save(contents, path)
    return path


def test_a_newer_format_is_refused(tmp_path, trained):
    path = edited(trained, tmp_path, lambda c: c.update(format_version=FORMAT_VERSION + 1, new=1))
    with pytest.raises(InputError, match=r'edited\.pth: has format version 3.*upgrade'):
        build_runner(tmp_path, **trained | {'load_from': str(path)}).test()


def test_a_card_calls_nothing_outside_the_allow_list(tmp_path, trained):
    marker = tmp_path / 'marker'
    call = {'type': 'io.FileIO', 'file': str(marker), 'mode': 'w'}
    for edit in (
        lambda card: card['pipeline'].append(call),
        lambda card: card.update(model=call),
        lambda card: card['model'].update(neck=call),
        lambda card: card['model'].update(data_preprocessor=call),
        lambda card: card['model']['cls_head'].update(loss_cls=call),
        lambda card: card['model']['backbone'].update(init_cfg=call),
        lambda card: card['model']['backbone'].update(_scope_='this'),
        lambda card: card['model']['backbone'].update(layout=str(marker)),
    ):
        with pytest.raises(InputError, match=r'edited\.pth: its model card cannot be used'):
            load_model(edited(trained, tmp_path, edit))
    assert not marker.exists()


@pytest.mark.parametrize(
    ('backbone', 'step', 'message'),
    [
        ({'widths': [10**9]}, {}, 'over the limit'),
        ({'widths': [8] * 1000}, {}, 'at most 64'),
        ({'widths': [2048] * 60}, {}, 'too large a network'),
        ({'kernel_size': 10**7 + 1}, {}, 'over the limit'),
        ({}, {'num_frames': 10**9}, 'over the limit'),
        ({'num_person': 64}, {'num_frames': 9000}, 'together are too large'),
    ],
)
def test_absurd_sizes(backbone, step, message):
    card = Card.from_config(load_config())
    model = card.model | {'backbone': card.model['backbone'] | backbone}
    card = replace(card, model=model, pipeline=[{'type': 'CropResizeFrames', **step}])
    with pytest.raises(InputError, match=message):
        build_from_card(card, 'x.pth')


@pytest.mark.parametrize(
    'fields', [{'model': 3}, {'pipeline': [1]}, {'class_names': 'ab'}, {'fusion_weight': -1}]
)
def test_damaged_cards(fields):
    text = json.dumps({'format_version': 1, **asdict(Card({}, [])), **fields})
    for damaged in (text, text[:-9], '[' * 10**5, '3'):
        with pytest.raises(InputError, match=r'x\.pth: its model card is damaged'):
            Card.from_json(damaged, 'x.pth')
