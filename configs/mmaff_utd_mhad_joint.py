_base_ = '_base_/any_skeleton.py'

from mmaff_ext.datasets import set_input

set_input(_base_, layout='utd20', bodies=1)
ann_file = default_ann_file = 'data/skeleton/utd_mhad.pkl'
model = dict(cls_head=dict(num_classes=27))
train_dataloader = dict(batch_size=16, dataset=dict(ann_file=ann_file, split='xsub_train'))
val_dataloader = test_dataloader = dict(dataset=dict(ann_file=ann_file, split='xsub_val'))
auto_scale_lr = dict(base_batch_size=32)
fusion_weight = 0.6
class_names = [
    'swipe left',
    'swipe right',
    'wave',
    'clap',
    'throw',
    'cross arms',
    'basketball shoot',
    'draw x',
    'draw circle clockwise',
    'draw circle counter-clockwise',
    'draw triangle',
    'bowling',
    'boxing',
    'baseball swing',
    'tennis swing',
    'arm curl',
    'tennis serve',
    'push',
    'knock',
    'catch',
    'pick up and throw',
    'jog',
    'walk',
    'sit to stand',
    'stand to sit',
    'lunge',
    'squat',
]
