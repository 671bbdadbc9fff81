# The paper's network and recipe, on the joint stream.
_base_ = [
    'extension.py',
    'mmaction::skeleton/stgcnpp/stgcnpp_8xb16-joint-u100-80e_ntu60-xsub-keypoint-3d.py',
]

model = dict(
    type='MMAFFRecognizer',
    data_preprocessor=dict(type='ClipPreprocessor'),
    backbone=dict(_delete_=True, type='MMAFF', defer_last_taff=True),
    neck=dict(type='TAFFNeck', pool=True),
    cls_head=dict(type='MMAFFHead'),
)

__center = dict(type='CenterSkeleton')
__finish = [
    dict(type='SkeletonStream', stream='joint'),
    dict(type='PadBodies', num_person=2),
    dict(type='PackActionInputs', meta_keys=['frame_dir']),
]
train_pipeline = [
    __center,
    dict(type='CropResizeFrames', num_frames=64, ratio=(0.5, 1.0)),
    dict(type='RandomRotateSkeleton', max_angle=0.3),
    *__finish,
]
val_pipeline = test_pipeline = [
    __center,
    dict(type='CropResizeFrames', num_frames=64, ratio=0.95),
    *__finish,
]

# Every loader that reads `default_ann_file` follows an override of `ann_file`.
ann_file = default_ann_file = _base_.ann_file
dataset_type = 'SkeletonDataset'
train_dataloader = dict(
    batch_size=64,
    drop_last=True,
    collate_fn=dict(type='mmaff_ext.models.collate_clips'),
    dataset=dict(
        _delete_=True,
        type=dataset_type,
        ann_file=ann_file,
        split='xsub_train',
        pipeline=train_pipeline,
    ),
)
val_dataloader = test_dataloader = dict(
    batch_size=64,
    collate_fn=dict(type='mmaff_ext.models.collate_clips'),
    # MMAction2's clip_feature_extraction.py reads data_prefix.
    dataset=dict(type=dataset_type, pipeline=test_pipeline, data_prefix=dict()),
)
val_evaluator = test_evaluator = [dict(type='SkeletonAccMetric')]

train_cfg = dict(max_epochs=80)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.2, end=5),
    dict(type='MultiStepLR', milestones=[35, 55], gamma=0.1),
]
optim_wrapper = dict(optimizer=dict(lr=0.1, weight_decay=4e-4))
auto_scale_lr = dict(enable=True, base_batch_size=128)

default_hooks = dict(
    # Validation reads the test split, so keeping its best epoch would flatter the result.
    checkpoint=dict(save_best=None, max_keep_ckpts=3),
    norm_start=dict(type='NormStartHook'),
)
