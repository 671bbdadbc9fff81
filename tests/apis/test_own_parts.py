"""A user's backbone, neck, head and transform, and baselines, through every tool."""

import json
import shutil
import sys

import numpy as np
import pytest
import torch

from mmaff_ext import InputError
from mmaff_ext.apis import export_onnx, load_predictor, prepare_folder, run_benchmark
from mmaff_ext.apis.run.baselines import use_backbone
from mmaff_ext.apis.run.experiments import find_experiment
from mmaff_ext.apis.run.init_weights import start_from
from mmaff_ext.checkpoints import Card
from mmaff_ext.cli.main import main
from mmaff_ext.datasets import read_clip
from mmaff_ext.evaluation import fuse_scores
from mmaff_ext.models import fuse_logits
from mmaff_ext.registry import import_modules
from mmaff_ext.skeleton import STREAMS

from ..helpers import TINY

PARTS = """
from mmaction.registry import MODELS, TRANSFORMS
from torch import nn
from mmaff_ext.datasets import KeypointTransform
from mmaff_ext.models import MMAFF, MMAFFHead

@MODELS.register_module()
class DroppingBackbone(MMAFF):
    def __init__(self, drop=0.1, **kwargs):
        super().__init__(**kwargs)
        self.blocks.insert(1, nn.Dropout(drop))

    def forward(self, clips):
        return super().forward(clips)

@MODELS.register_module()
class ActivatedNeck(nn.Module):
    def __init__(self, act_cfg):
        super().__init__()
        self.act = MODELS.build(act_cfg)

    def forward(self, x):
        return self.act(x - x.mean(dim=1, keepdim=True) / 2)

@MODELS.register_module()
class ColdHead(MMAFFHead):
    def __init__(self, per_million, **kwargs):
        super().__init__(**kwargs)
        self.factor = per_million / 1e6

    def forward(self, x, **kwargs):
        return super().forward(x) * self.factor

@TRANSFORMS.register_module()
class Shrink(KeypointTransform):
    def apply(self, keypoint):
        return keypoint / 2

@TRANSFORMS.register_module()
class OnlyNumpy(KeypointTransform):
    def apply(self, keypoint):
        return keypoint.copy()
"""
SETTINGS = """
from mmaff_ext.datasets import add_step
add_step(_base_, dict(type='Shrink'), test=True)
model = dict(
    backbone=dict(type='DroppingBackbone', drop=0.2, defer_last_taff=False),
    neck=dict(_delete_=True, type='ActivatedNeck', act_cfg=dict(type='Tanh')),
    cls_head=dict(type='ColdHead', per_million=500_000),
)
"""
WORKERS = {key: value for key, value in TINY.items() if key.endswith('num_workers')}


@pytest.fixture(scope='module')
def source(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp('own'), np.random.default_rng(0)
    (folder / 'own_parts.py').write_text(PARTS)
    for i in range(12):
        (folder / 'clips' / f'class{i % 2}').mkdir(parents=True, exist_ok=True)
        np.save(
            folder / 'clips' / f'class{i % 2}' / f'{i}', rng.normal(size=(1 + i // 8, 12, 20, 3))
        )
    prepare_folder(folder / 'clips', folder / 'data', layout='utd20')
    return folder


@pytest.fixture
def data(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(source / 'data', tmp_path / 'data')


def edit(data, text):
    with (data / 'joint.py').open('a') as file:
        file.write(text)


def assert_predicts_as_tested(source, work_dir, **options):
    weights = json.loads((work_dir / 'results.json').read_text())['weights']
    fused = fuse_scores([work_dir / f'{name}.pkl' for name in weights], list(weights.values()))
    expected = np.exp(fused.scores) / np.exp(fused.scores).sum(axis=1, keepdims=True)
    clips = [np.load(next(source.glob(f'clips/{name}*'))) for name in fused.names]
    export_onnx(work_dir, 'model.onnx', **options)
    for model in (work_dir, 'model.onnx'):
        found = load_predictor(model, **options).probabilities(clips)
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_own_backbone_neck_head_and_transform(source, data, tmp_path, capsys):
    (data / 'bone.py').unlink()
    edit(data, SETTINGS)
    own = dict(imports=[source / 'own_parts.py'])
    results = run_benchmark('data', epochs=1, distil=True, cfg_options=TINY, **own)
    assert list(results['top1']) == ['joint', 'limb', 'fused', 'distilled']
    assert 'computed too, because of ActivatedNeck, Dropout' in capsys.readouterr().err
    assert_predicts_as_tested(source, tmp_path / 'work_dirs/data', **own)


def test_a_step_that_takes_no_tensors_is_not_exported(source, data):
    for stream in ('bone', 'limb'):
        (data / f'{stream}.py').unlink()
    edit(data, SETTINGS.replace('Shrink', 'OnlyNumpy').partition('model =')[0])
    run_benchmark('data', epochs=1, cfg_options=TINY, imports=[source / 'own_parts.py'])
    with pytest.raises(InputError, match=r"cannot be exported: .*'copy'.*operations on tensors"):
        export_onnx('work_dirs/data', 'model.onnx')


SMALL = {'model.backbone.num_stages': 2, 'model.backbone.base_channels': 12, **WORKERS}
BY_HAND = "model = dict(backbone=dict(_delete_=True, type='STGCN', tcn_type='mstcn'), neck=None)\n"


@pytest.mark.parametrize(
    ('backbone', 'text', 'options'),
    [
        ('stgcn', '', {}),
        ('agcn', '', {}),
        (None, BY_HAND, {}),
        (None, '', {'model.backbone.type': 'STGCN'}),
    ],
)
def test_baselines(source, data, tmp_path, backbone, text, options):
    (data / 'bone.py').unlink()
    edit(data, text)
    run_benchmark('data', backbone=backbone, work_dir='run', epochs=1, cfg_options=options | SMALL)
    card = load_predictor('run').cards[1]
    assert card.model['neck'] is None and card.model['backbone']['in_channels'] == 12
    assert card.model['backbone']['graph_cfg']['layout']['num_node'] == 18
    assert_predicts_as_tested(source, tmp_path / 'run')


def test_streams_come_and_go_without_training_the_others(source, data, tmp_path):
    def run():
        return list(run_benchmark('data', work_dir='run', epochs=1, cfg_options=TINY)['weights'])

    motion = (data / 'bone.py').read_text().replace("'bone'", "'joint_motion'")
    (data / 'bone.py').rename(data / '_bone.py')
    (data / 'notes.py').write_text('raise SystemExit')
    assert run() == ['joint', 'limb']
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob('run/*/*.pth')}
    (data / 'motion.py').write_text(motion)
    (data / 'limb.py').rename(data / '_limb.py')
    prepare_folder(source / 'clips', data, layout='utd20')
    assert run() == ['joint', 'motion'] and len(load_predictor('run').cards) == 2
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps
    (data / 'limb.py').write_text(motion)
    with pytest.raises(InputError, match='holds a run that differs in'):
        run()
    (data / 'limb.py').rename(data / 'my-stream.py')
    with pytest.raises(InputError, match="cannot be called 'my-stream'"):
        run()


def test_what_is_not_imported_is_named(data):
    with pytest.raises(InputError, match=r"--backbone takes stgcn.*'Absent' is not registered"):
        run_benchmark('data', backbone='Absent')
    with pytest.raises(InputError, match=r'Absent.* is not registered.*--import'):
        run_benchmark('data', cfg_options={'model.backbone.gate.type': 'Absent'})
    edit(data, "custom_imports = dict(imports=['mmaff_ext', 'absent'])")
    with pytest.raises(InputError, match=r'joint\.py: Failed to import absent.*--import'):
        run_benchmark('data')


@pytest.mark.parametrize(
    ('name', 'message'),
    [
        ('absent', 'No module named'),
        ('absent.py', 'no such file'),
        ('json.py', 'another module called json'),
        ('json', 'another module called json'),
        ('my-parts.py', "module's name"),
    ],
)
def test_imports_that_cannot_be_had(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, 'path', list(sys.path))
    for file in ('json.py', 'my-parts.py'):
        (tmp_path / file).touch()
    with pytest.raises(InputError, match=f'--import {name}: .*{message}'):
        import_modules([name])


def test_embeddings_are_what_the_classifiers_read(work_dir, model, export, clips, tmp_path):
    files, out = sorted(map(str, clips.glob('*.skeleton')))[:11], tmp_path / 'features.npz'
    main(['predict', str(work_dir), *files, '--embeddings', str(out)])
    with np.load(out) as saved:
        assert saved['files'].tolist() == files
        embeddings = saved['embeddings']
    keypoints = [read_clip(file, 'ntu25') for file in files]
    np.testing.assert_allclose(model.embed(keypoints), embeddings, atol=1e-5)
    heads = [network.recognizer.cls_head.fc for network in model.networks]
    logits = [fc(x) for fc, x in zip(heads, torch.tensor(embeddings).chunk(3, dim=1), strict=True)]
    expected = fuse_logits(logits, model.weights)
    np.testing.assert_allclose(model.probabilities(keypoints), expected, atol=1e-5)
    for arguments, message in (
        ([work_dir, files[0]], 'would be lost'),
        ([export, *files], 'only probabilities'),
    ):
        with pytest.raises(SystemExit, match=message):
            main(['predict', *map(str, arguments), '--embeddings', str(out)])


STREAM = """
from mmaff_ext.datasets import register_stream

@register_stream('edited')
def edited(joints, layout):
    return joints.numpy() * {}
"""


def test_an_edited_stream_is_noticed(data, tmp_path, monkeypatch, capsys):
    for stream in ('bone', 'limb'):
        (data / f'{stream}.py').unlink()
    edit(data, "from mmaff_ext.datasets import set_input\nset_input(_base_, stream='edited')")
    monkeypatch.setattr(sys, 'path', list(sys.path))
    monkeypatch.setattr(sys, 'argv', ['mmaff'])
    monkeypatch.setitem(STREAMS, 'edited', None)  # so that it is gone afterwards
    for i, factor in enumerate(('2', '2  # the same', '-2')):
        (tmp_path / f'edition_{i}.py').write_text(STREAM.format(factor))
    options = dict(work_dir='run', epochs=1, cfg_options=TINY)
    results = run_benchmark('data', imports=['edition_0.py'], **options)
    scores = (tmp_path / 'run/joint.pkl').read_bytes()
    main(
        [
            'test',
            'run/joint/joint.py',
            'run/joint/epoch_1.pth',
            '--import',
            'edition_1.py',
            '--cfg-options',
            'test_dataloader.dataset.pipeline.1.num_clips=2',
        ]
    )
    assert (tmp_path / 'run/joint.pkl').read_bytes() == scores
    assert run_benchmark('data', **options) == results and 'edited' not in capsys.readouterr().err
    with pytest.raises(InputError, match='differs in the code of edited'):
        run_benchmark('data', imports=['edition_2.py'], **options)
    load_predictor('run')
    assert 'edited has been edited since' in capsys.readouterr().err


def test_a_configs_own_choices_outlast_init_and_backbone(work_dir):
    configs = find_experiment('ntu60_xsub').configs
    configs['joint'].model.backbone.gate = dict(type='Mine')
    start_from(work_dir, configs)
    assert configs['joint'].model.backbone.gate == dict(type='Mine')
    configs['bone'].model.backbone = dict(type='STGCN', num_stages=3)
    use_backbone(configs['bone'], 'STGCN')
    assert configs['bone'].model.backbone.num_stages == 3
    configs['limb'].model.backbone.weights = {7: 0.0}
    with pytest.raises(InputError, match='must be strings'):
        Card.from_config(configs['limb'])
