# The paper's network and recipe, on clips in any units and from any part of the room or image.
_base_ = 'paper.py'

__scale = dict(type='ScaleSkeleton')
__mirror = dict(type='RandomMirrorSkeleton', probability=0.0)
__stream, *__finish = _base_.test_pipeline[2:]
__stream = dict(__stream, follow=True)
train_pipeline = [__scale, *_base_.train_pipeline[1:3], __mirror, __stream, *__finish]
val_pipeline = test_pipeline = [__scale, _base_.test_pipeline[1], __stream, *__finish]

train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
