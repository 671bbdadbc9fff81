# Table 3: only the kernel size adapts.
_base_ = '../mmaff_ntu60_xsub_joint.py'

model = dict(backbone=dict(dilation=2, tff='none'))
