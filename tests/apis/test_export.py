import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from scipy.special import softmax

from mmaff_ext import InputError
from mmaff_ext.apis import export_onnx, load_predictor
from mmaff_ext.apis.inference import export as export_module
from mmaff_ext.checkpoints import build_from_card
from mmaff_ext.checkpoints.card import Card
from mmaff_ext.checkpoints.reading import CARD_KEY
from mmaff_ext.datasets import read_clip, set_input

from ..helpers import ROOT, TINY, load_config
from .conftest import NAMES

FIXTURES = ROOT / 'tests' / 'fixtures'


def test_onnxruntime_alone_takes_raw_joints_of_any_size(export, model, clips):
    onnx.checker.check_model(export)
    session = onnxruntime.InferenceSession(export)
    assert json.loads(session.get_modelmeta().custom_metadata_map['class_names']) == NAMES
    assert session.get_inputs()[0].shape == ['clips', 'bodies', 'frames', 25, 3]
    pair = read_clip(clips / 'S001C001P003R001A005.skeleton', model.layout)
    for count, bodies, frames in ((1, 1, 1), (1, 2, 7), (11, 1, 50), (3, 2, 2000)):
        batch = np.stack([pair.take(range(i, i + frames), 1, mode='wrap') for i in range(count)])
        (found,) = session.run(None, {'keypoint': batch[:, :bodies]})
        assert found == pytest.approx(model.probabilities(batch[:, :bodies]), abs=1e-4)
    alone = pair * np.float32([1, 0])[:, None, None, None]
    (found,) = session.run(None, {'keypoint': np.stack([alone, alone[::-1]])})
    assert found == pytest.approx(model.probabilities([pair[0], pair[0]]), abs=1e-4)
    with pytest.raises(Exception, match='ONNXRuntimeError'):  # a third body is not dropped
        session.run(None, {'keypoint': np.ones((1, 3, 9, 25, 3), np.float32)})


@pytest.mark.parametrize(
    ('name', 'settings', 'fill'),
    [
        ('mmaff_ntu60_xsub_2d_joint', dict(bodies=3), 'zeros'),
        ('mmaff_nw_ucla_joint', dict(bodies=1), 'zeros'),
        ('mmaff_ntu60_xsub_joint', dict(stream='bone_motion'), 'copy'),
    ],
)
def test_other_preprocessing_is_exported(tmp_path, name, settings, fill):
    cfg = load_config(name, **TINY)
    set_input(cfg, frames=12, **settings)
    cfg.test_dataloader.dataset.pipeline[-2].fill = fill
    card = Card.from_config(cfg)
    weights = build_from_card(card, name)[0].state_dict()
    for key, value in weights.items():
        if key.endswith(('beta', 'sagc.norm.weight')):
            value.fill_(0.5)
    torch.save({'meta': {CARD_KEY: card.to_json()}, 'state_dict': weights}, tmp_path / 'a.pth')
    export_onnx(tmp_path / 'a.pth', tmp_path / 'a.onnx')
    ours, exported = (load_predictor(tmp_path / file) for file in ('a.pth', 'a.onnx'))
    clip = np.random.rand(1, 41, len(ours.layout), 3)
    clip[0, 5:9, 3] = np.nan
    wanted = np.log(ours.predict(clip).probabilities)
    assert np.log(exported.predict(clip).probabilities) == pytest.approx(wanted, abs=1e-3)


def test_a_graph_that_differs_is_not_written(tmp_path, work_dir, monkeypatch):
    forward = export_module._Graph.forward
    monkeypatch.setattr(
        export_module._Graph, 'forward', lambda self, x: forward(self, x[:, :, :64])
    )
    (tmp_path / 'a.onnx').write_text('earlier')
    with pytest.raises(InputError, match='differs from PyTorch'):
        export_onnx(work_dir / 'bone', tmp_path / 'a.onnx')
    assert [path.read_text() for path in tmp_path.iterdir()] == ['earlier']


def test_an_export_of_format_1_still_predicts():
    """The file is never rewritten. It was made from format_1.pth, and these are its logits."""
    clip = np.sin(np.arange(40 * 75) ** 1.1).reshape(1, 40, 25, 3)
    found = load_predictor(FIXTURES / 'format_1.onnx').predict(clip)
    assert found.probabilities == pytest.approx(softmax([0.18987, 0.17796, -0.52326]), abs=1e-4)


def test_files_that_cannot_be_used_are_named(tmp_path):
    proto = onnx.load(FIXTURES / 'format_1.onnx')
    (tmp_path / 'cut.onnx').write_bytes(proto.SerializeToString()[:999])
    (cards,) = (entry.value for entry in proto.metadata_props if entry.key == 'mmaff_cards')
    newer = [json.dumps({**json.loads(card), 'format_version': 99}) for card in json.loads(cards)]
    for name, metadata in (('newer', {'mmaff_cards': json.dumps(newer)}), ('foreign', {})):
        onnx.helper.set_model_props(proto, metadata)
        onnx.save(proto, tmp_path / f'{name}.onnx')
    for name, cause in (('cut', 'damaged'), ('newer', 'version 99'), ('foreign', 'no model card')):
        with pytest.raises(InputError, match=f'{name}.onnx: .*{cause}'):
            load_predictor(tmp_path / f'{name}.onnx')
    with pytest.raises(InputError, match='only predicts'):
        export_onnx(FIXTURES / 'format_1.onnx', tmp_path / 'again.onnx')
    with pytest.raises(InputError, match=r'must end in \.onnx'):
        export_onnx(tmp_path / 'model.pth', tmp_path / 'model.pth')
