_base_ = '_base_/any_skeleton.py'

from mmaff_ext.datasets import set_input

set_input(_base_, layout='kinect20', bodies=1)
ann_file = default_ann_file = 'data/skeleton/nw_ucla.pkl'
model = dict(cls_head=dict(num_classes=10))
train_dataloader = dict(batch_size=16, dataset=dict(ann_file=ann_file, split='xview_train'))
val_dataloader = test_dataloader = dict(dataset=dict(ann_file=ann_file, split='xview_val'))
auto_scale_lr = dict(base_batch_size=32)
fusion_weight = 0.6
class_names = [
    'pick up with one hand',
    'pick up with two hands',
    'drop trash',
    'walk around',
    'sit down',
    'stand up',
    'donning',
    'doffing',
    'throw',
    'carry',
]
