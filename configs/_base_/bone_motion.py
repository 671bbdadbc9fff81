_base_ = 'joint.py'

for __part in ('train', 'val', 'test'):
    _base_[f'{__part}_pipeline'][-3].stream = 'bone_motion'
    _base_[f'{__part}_dataloader'].dataset.pipeline[-3].stream = 'bone_motion'
