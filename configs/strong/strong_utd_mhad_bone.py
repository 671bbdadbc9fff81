_base_ = '../mmaff_utd_mhad_bone.py'

__import__('mmaff_ext').set_recipe(_base_, 'strong', clips=431)
