_base_ = 'mmaff_ntu60_xsub_2d_joint.py'

from mmaff_ext.datasets import set_input

set_input(_base_, stream='limb')
fusion_weight = 0.6
