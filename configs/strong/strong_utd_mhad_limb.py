_base_ = '../mmaff_utd_mhad_limb.py'

from mmaff_ext import set_recipe

set_recipe(_base_, 'strong', clips=431)
