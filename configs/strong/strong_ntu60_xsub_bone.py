_base_ = '../mmaff_ntu60_xsub_bone.py'

__import__('mmaff_ext').set_recipe(_base_, 'strong', clips=40091)
