_base_ = '../mmaff_ntu60_xsub_limb.py'

from mmaff_ext import set_recipe

set_recipe(_base_, 'strong', clips=40091)
