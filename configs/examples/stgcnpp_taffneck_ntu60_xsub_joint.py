# MMAction2's ST-GCN++, with its own pipeline and recipe, and a TAFF before the head.
_base_ = [
    '../_base_/extension.py',
    'mmaction::skeleton/stgcnpp/stgcnpp_8xb16-joint-u100-80e_ntu60-xsub-keypoint-3d.py',
]

model = dict(type='MMAFFRecognizer', neck=dict(type='TAFFNeck', in_channels=256))

# Clip names, so that its scores can be fused.
_base_.test_dataloader.dataset.pipeline[-1].meta_keys = ['frame_dir']

default_ann_file = _base_.ann_file
train_dataloader = dict(dataset=dict(dataset=dict(type='SkeletonDataset')))
val_dataloader = test_dataloader = dict(dataset=dict(type='SkeletonDataset'))
val_evaluator = test_evaluator = [dict(type='SkeletonAccMetric')]
