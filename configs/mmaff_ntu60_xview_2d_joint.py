# MMAction2's 2D poses: COCO's joints in pixels, with confidences.
_base_ = ['_base_/any_skeleton.py', '_base_/ntu60_classes.py']

from mmaff_ext.datasets import set_input

set_input(_base_, layout='coco17', bodies=2)
ann_file = default_ann_file = 'data/skeleton/ntu60_2d.pkl'
model = dict(cls_head=dict(num_classes=60))
train_dataloader = dict(dataset=dict(ann_file=ann_file, split='xview_train'))
val_dataloader = test_dataloader = dict(dataset=dict(ann_file=ann_file, split='xview_val'))
fusion_weight = 0.6
