_base_ = '../mmaff_ntu60_xview_2d_joint.py'

__import__('mmaff_ext').set_recipe(_base_, 'strong', clips=37646)
