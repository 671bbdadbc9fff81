# "w TFF" in Table 6: fixed kernel and dilation.
_base_ = '../mmaff_ntu60_xsub_bone.py'

model = dict(backbone=dict(kernel_size=5, dilation=2))
