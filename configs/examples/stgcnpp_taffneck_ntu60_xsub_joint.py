# MMAction2's ST-GCN++, with its own pipeline and recipe, and a TAFF before the head.
_base_ = [
    '../_base_/extension.py',
    'mmaction::skeleton/stgcnpp/stgcnpp_8xb16-joint-u100-80e_ntu60-xsub-keypoint-3d.py',
]

model = dict(type='MMAFFRecognizer', neck=dict(type='TAFFNeck', in_channels=256))

default_ann_file = _base_.ann_file
train_dataloader = dict(dataset=dict(dataset=dict(type='SkeletonDataset')))
val_dataloader = test_dataloader = dict(dataset=dict(type='SkeletonDataset'))
val_evaluator = test_evaluator = [dict(type='SkeletonAccMetric')]
