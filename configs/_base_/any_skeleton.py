# The paper's network and recipe, on clips in any units and from any part of the room or image.
_base_ = 'paper.py'

__scale = dict(type='ScaleSkeleton')
__finish = [
    dict(type='SkeletonStream', stream='joint', follow=True),
    dict(type='PadBodies', num_person=2),
    dict(type='PackActionInputs', meta_keys=['frame_dir']),
]
train_pipeline = [
    __scale,
    dict(type='CropResizeFrames', num_frames=64, ratio=(0.5, 1.0)),
    dict(type='RandomRotateSkeleton', max_angle=0.3),
    dict(type='RandomMirrorSkeleton', probability=0.0),
    *__finish,
]
val_pipeline = test_pipeline = [
    __scale,
    dict(type='CropResizeFrames', num_frames=64, ratio=0.95),
    *__finish,
]

train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
