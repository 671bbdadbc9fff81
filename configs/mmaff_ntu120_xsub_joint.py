_base_ = ['_base_/paper.py', '_base_/ntu120_classes.py']

ann_file = default_ann_file = 'data/skeleton/ntu120_3d.pkl'
model = dict(cls_head=dict(num_classes=120))
train_dataloader = dict(dataset=dict(ann_file=ann_file, split='xsub_train'))
val_dataloader = test_dataloader = dict(dataset=dict(ann_file=ann_file, split='xsub_val'))
fusion_weight = 0.6
