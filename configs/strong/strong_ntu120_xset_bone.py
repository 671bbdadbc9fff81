_base_ = '../mmaff_ntu120_xset_bone.py'

__import__('mmaff_ext').set_recipe(_base_, 'strong', clips=54468)
