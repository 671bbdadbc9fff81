_base_ = 'mmaff_nw_ucla_joint.py'

from mmaff_ext.datasets import set_input

set_input(_base_, stream='bone')
fusion_weight = 0.8
