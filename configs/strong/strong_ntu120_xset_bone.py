_base_ = '../mmaff_ntu120_xset_bone.py'

from mmaff_ext import set_recipe

set_recipe(_base_, 'strong', clips=54468)
