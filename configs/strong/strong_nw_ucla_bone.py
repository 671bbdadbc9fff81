_base_ = '../mmaff_nw_ucla_bone.py'

from mmaff_ext import set_recipe

set_recipe(_base_, 'strong', clips=1020)
