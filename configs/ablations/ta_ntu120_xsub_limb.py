# "w TA" in Table 6: no TFF.
_base_ = '../mmaff_ntu120_xsub_limb.py'

model = dict(backbone=dict(tff='none'))
