_base_ = 'mmaff_utd_mhad_joint.py'

from mmaff_ext.datasets import set_input

set_input(_base_, stream='bone')
fusion_weight = 0.8
