_base_ = '../mmaff_nw_ucla_limb.py'

from mmaff_ext import set_recipe

set_recipe(_base_, 'strong', clips=1020)
