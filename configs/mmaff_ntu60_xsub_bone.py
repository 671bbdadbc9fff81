_base_ = 'mmaff_ntu60_xsub_joint.py'

__import__('mmaff_ext').datasets.set_input(_base_, stream='bone')
fusion_weight = 0.8
