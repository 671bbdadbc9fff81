# No weights are published and these configs have not been run on NTU, so no model has `Weights`
# or `Results`.
Collections:
  - Name: MMAFF
    README: README.md
    Paper:
      URL: https://doi.org/10.3390/s23125414
      Title: >-
        Multi-Modality Adaptive Feature Fusion Graph Convolutional Network for Skeleton-Based
        Action Recognition

Models:
  - Name: mmaff_ntu120_xset_bone
    Config: configs/mmaff_ntu120_xset_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSet-3D}
  - Name: mmaff_ntu120_xset_joint
    Config: configs/mmaff_ntu120_xset_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSet-3D}
  - Name: mmaff_ntu120_xset_limb
    Config: configs/mmaff_ntu120_xset_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSet-3D}
  - Name: mmaff_ntu120_xsub_bone
    Config: configs/mmaff_ntu120_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: mmaff_ntu120_xsub_joint
    Config: configs/mmaff_ntu120_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: mmaff_ntu120_xsub_limb
    Config: configs/mmaff_ntu120_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: mmaff_ntu60_xsub_2d_bone
    Config: configs/mmaff_ntu60_xsub_2d_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-2D}
  - Name: mmaff_ntu60_xsub_2d_joint
    Config: configs/mmaff_ntu60_xsub_2d_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-2D}
  - Name: mmaff_ntu60_xsub_2d_limb
    Config: configs/mmaff_ntu60_xsub_2d_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-2D}
  - Name: mmaff_ntu60_xsub_bone
    Config: configs/mmaff_ntu60_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: mmaff_ntu60_xsub_joint
    Config: configs/mmaff_ntu60_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: mmaff_ntu60_xsub_limb
    Config: configs/mmaff_ntu60_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: mmaff_ntu60_xview_2d_bone
    Config: configs/mmaff_ntu60_xview_2d_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-2D}
  - Name: mmaff_ntu60_xview_2d_joint
    Config: configs/mmaff_ntu60_xview_2d_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-2D}
  - Name: mmaff_ntu60_xview_2d_limb
    Config: configs/mmaff_ntu60_xview_2d_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-2D}
  - Name: mmaff_ntu60_xview_bone
    Config: configs/mmaff_ntu60_xview_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-3D}
  - Name: mmaff_ntu60_xview_joint
    Config: configs/mmaff_ntu60_xview_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-3D}
  - Name: mmaff_ntu60_xview_limb
    Config: configs/mmaff_ntu60_xview_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-3D}
  - Name: mmaff_nw_ucla_bone
    Config: configs/mmaff_nw_ucla_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NW-UCLA}
  - Name: mmaff_nw_ucla_joint
    Config: configs/mmaff_nw_ucla_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NW-UCLA}
  - Name: mmaff_nw_ucla_limb
    Config: configs/mmaff_nw_ucla_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NW-UCLA}
  - Name: mmaff_utd_mhad_bone
    Config: configs/mmaff_utd_mhad_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: UTD-MHAD}
  - Name: mmaff_utd_mhad_joint
    Config: configs/mmaff_utd_mhad_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: UTD-MHAD}
  - Name: mmaff_utd_mhad_limb
    Config: configs/mmaff_utd_mhad_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: UTD-MHAD}
  - Name: ctrgcn_ntu120_xsub_bone
    Config: configs/ablations/ctrgcn_ntu120_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: ctrgcn_ntu120_xsub_bone_motion
    Config: configs/ablations/ctrgcn_ntu120_xsub_bone_motion.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: ctrgcn_ntu120_xsub_joint
    Config: configs/ablations/ctrgcn_ntu120_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: ctrgcn_ntu120_xsub_joint_motion
    Config: configs/ablations/ctrgcn_ntu120_xsub_joint_motion.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: ctrgcn_ntu60_xsub_bone
    Config: configs/ablations/ctrgcn_ntu60_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: ctrgcn_ntu60_xsub_bone_motion
    Config: configs/ablations/ctrgcn_ntu60_xsub_bone_motion.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: ctrgcn_ntu60_xsub_joint
    Config: configs/ablations/ctrgcn_ntu60_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: ctrgcn_ntu60_xsub_joint_motion
    Config: configs/ablations/ctrgcn_ntu60_xsub_joint_motion.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: dilation_ntu60_xsub_joint
    Config: configs/ablations/dilation_ntu60_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: kernel_ntu60_xsub_joint
    Config: configs/ablations/kernel_ntu60_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: released_ntu120_xsub_bone
    Config: configs/ablations/released_ntu120_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: released_ntu120_xsub_joint
    Config: configs/ablations/released_ntu120_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: released_ntu120_xsub_limb
    Config: configs/ablations/released_ntu120_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: released_ntu60_xsub_bone
    Config: configs/ablations/released_ntu60_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: released_ntu60_xsub_joint
    Config: configs/ablations/released_ntu60_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: released_ntu60_xsub_limb
    Config: configs/ablations/released_ntu60_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: ta_ntu120_xsub_bone
    Config: configs/ablations/ta_ntu120_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: ta_ntu120_xsub_joint
    Config: configs/ablations/ta_ntu120_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: ta_ntu120_xsub_limb
    Config: configs/ablations/ta_ntu120_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: ta_ntu60_xsub_bone
    Config: configs/ablations/ta_ntu60_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: ta_ntu60_xsub_joint
    Config: configs/ablations/ta_ntu60_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: ta_ntu60_xsub_limb
    Config: configs/ablations/ta_ntu60_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: tff_ntu120_xsub_bone
    Config: configs/ablations/tff_ntu120_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: tff_ntu120_xsub_joint
    Config: configs/ablations/tff_ntu120_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: tff_ntu120_xsub_limb
    Config: configs/ablations/tff_ntu120_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: tff_ntu60_xsub_bone
    Config: configs/ablations/tff_ntu60_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: tff_ntu60_xsub_joint
    Config: configs/ablations/tff_ntu60_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: tff_ntu60_xsub_limb
    Config: configs/ablations/tff_ntu60_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: stgcnpp_taffneck_ntu60_xsub_joint
    Config: configs/examples/stgcnpp_taffneck_ntu60_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: strong_ntu60_xsub_joint
    Config: configs/strong/strong_ntu60_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: strong_ntu60_xsub_bone
    Config: configs/strong/strong_ntu60_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: strong_ntu60_xsub_limb
    Config: configs/strong/strong_ntu60_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-3D}
  - Name: strong_ntu60_xview_joint
    Config: configs/strong/strong_ntu60_xview_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-3D}
  - Name: strong_ntu60_xview_bone
    Config: configs/strong/strong_ntu60_xview_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-3D}
  - Name: strong_ntu60_xview_limb
    Config: configs/strong/strong_ntu60_xview_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-3D}
  - Name: strong_ntu120_xsub_joint
    Config: configs/strong/strong_ntu120_xsub_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: strong_ntu120_xsub_bone
    Config: configs/strong/strong_ntu120_xsub_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: strong_ntu120_xsub_limb
    Config: configs/strong/strong_ntu120_xsub_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSub-3D}
  - Name: strong_ntu120_xset_joint
    Config: configs/strong/strong_ntu120_xset_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSet-3D}
  - Name: strong_ntu120_xset_bone
    Config: configs/strong/strong_ntu120_xset_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSet-3D}
  - Name: strong_ntu120_xset_limb
    Config: configs/strong/strong_ntu120_xset_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU120-XSet-3D}
  - Name: strong_ntu60_xsub_2d_joint
    Config: configs/strong/strong_ntu60_xsub_2d_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-2D}
  - Name: strong_ntu60_xsub_2d_bone
    Config: configs/strong/strong_ntu60_xsub_2d_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-2D}
  - Name: strong_ntu60_xsub_2d_limb
    Config: configs/strong/strong_ntu60_xsub_2d_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XSub-2D}
  - Name: strong_ntu60_xview_2d_joint
    Config: configs/strong/strong_ntu60_xview_2d_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-2D}
  - Name: strong_ntu60_xview_2d_bone
    Config: configs/strong/strong_ntu60_xview_2d_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-2D}
  - Name: strong_ntu60_xview_2d_limb
    Config: configs/strong/strong_ntu60_xview_2d_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NTU60-XView-2D}
  - Name: strong_utd_mhad_joint
    Config: configs/strong/strong_utd_mhad_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: UTD-MHAD}
  - Name: strong_utd_mhad_bone
    Config: configs/strong/strong_utd_mhad_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: UTD-MHAD}
  - Name: strong_utd_mhad_limb
    Config: configs/strong/strong_utd_mhad_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: UTD-MHAD}
  - Name: strong_nw_ucla_joint
    Config: configs/strong/strong_nw_ucla_joint.py
    In Collection: MMAFF
    Metadata: {Training Data: NW-UCLA}
  - Name: strong_nw_ucla_bone
    Config: configs/strong/strong_nw_ucla_bone.py
    In Collection: MMAFF
    Metadata: {Training Data: NW-UCLA}
  - Name: strong_nw_ucla_limb
    Config: configs/strong/strong_nw_ucla_limb.py
    In Collection: MMAFF
    Metadata: {Training Data: NW-UCLA}
