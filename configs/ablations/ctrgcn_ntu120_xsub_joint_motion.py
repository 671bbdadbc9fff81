# CTR-GCN, the baseline of Tables 3-7.
_base_ = '../_base_/joint_motion.py'

ann_file = default_ann_file = 'data/skeleton/ntu120_3d.pkl'
model = dict(backbone=dict(kernel_size=5, dilation=2, tff='none'), cls_head=dict(num_classes=120))
train_dataloader = dict(dataset=dict(ann_file=ann_file, split='xsub_train'))
val_dataloader = test_dataloader = dict(dataset=dict(ann_file=ann_file, split='xsub_val'))
