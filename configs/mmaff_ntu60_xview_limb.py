_base_ = 'mmaff_ntu60_xview_joint.py'

__import__('mmaff_ext').datasets.set_input(_base_, stream='limb')
fusion_weight = 0.5
