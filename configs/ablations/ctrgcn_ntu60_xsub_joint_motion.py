# CTR-GCN, the baseline of Tables 3-7.
_base_ = 'ctrgcn_ntu60_xsub_joint.py'

__import__('mmaff_ext').datasets.set_input(_base_, stream='joint_motion')
