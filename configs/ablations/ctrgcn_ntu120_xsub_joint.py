# CTR-GCN, the baseline of Tables 3-7.
_base_ = '../mmaff_ntu120_xsub_joint.py'

model = dict(backbone=dict(kernel_size=5, dilation=2, tff='none'))
