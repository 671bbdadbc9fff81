_base_ = '../mmaff_nw_ucla_bone.py'

__import__('mmaff_ext').set_recipe(_base_, 'strong', clips=1020)
