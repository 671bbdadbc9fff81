# Table 4: only the dilation adapts.
_base_ = '../mmaff_ntu60_xsub_joint.py'

model = dict(backbone=dict(kernel_size=5, tff='none'))
