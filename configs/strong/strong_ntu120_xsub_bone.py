_base_ = '../mmaff_ntu120_xsub_bone.py'

__import__('mmaff_ext').set_recipe(_base_, 'strong', clips=63026)
