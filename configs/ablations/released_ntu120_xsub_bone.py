# The TFF of the authors' released code, in place of Eq. 6.
_base_ = '../mmaff_ntu120_xsub_bone.py'

model = dict(backbone=dict(tff='released'))
