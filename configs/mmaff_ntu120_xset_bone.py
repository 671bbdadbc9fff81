_base_ = 'mmaff_ntu120_xset_joint.py'

__import__('mmaff_ext').datasets.set_input(_base_, stream='bone')
fusion_weight = 1.0
