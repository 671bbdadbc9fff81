_base_ = '../mmaff_ntu60_xsub_limb.py'

__import__('mmaff_ext').set_recipe(_base_, 'strong', clips=40091)
