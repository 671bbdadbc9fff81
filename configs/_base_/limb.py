_base_ = 'joint.py'

model = dict(
    backbone=dict(layout='ntu25_limb', in_channels=6, widths=(64, 64, 128, 128, 128, 256, 256, 256))
)
for __part in ('train', 'val', 'test'):
    _base_[f'{__part}_pipeline'][-3].stream = 'limb'
    _base_[f'{__part}_dataloader'].dataset.pipeline[-3].stream = 'limb'
