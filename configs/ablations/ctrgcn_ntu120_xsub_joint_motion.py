# CTR-GCN, the baseline of Tables 3-7.
_base_ = 'ctrgcn_ntu120_xsub_joint.py'

from mmaff_ext.datasets import set_input

set_input(_base_, stream='joint_motion')
