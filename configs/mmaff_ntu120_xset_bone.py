_base_ = 'mmaff_ntu120_xset_joint.py'

from mmaff_ext.datasets import set_input

set_input(_base_, stream='bone')
fusion_weight = 1.0
