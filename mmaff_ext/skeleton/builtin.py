"""The built-in layouts, declared as a user would. Joints are in their source's order."""

from typing import Any


def _sided(*joints: str, sides: tuple[str, str] = ('left', 'right')) -> list[str]:
    """One side's joints, then the other's."""
    return [f'{side}_{joint}' for side in sides for joint in joints]


def _paired(*joints: str) -> list[str]:
    """Each joint's left, then its right."""
    return [name for joint in joints for name in _sided(joint)]


_RIGHT_FIRST = ('right', 'left')
_KINECT_ARMS = _sided('shoulder', 'elbow', 'wrist', 'hand')
_KINECT_LEGS = _sided('hip', 'knee', 'ankle', 'foot')
_KINECT_LIMBS = ['shoulder_center', *_KINECT_ARMS, 'hip_center', *_KINECT_LEGS]
_KINECT_LIMB = dict(
    joints=_KINECT_LIMBS, parents=[-1, 0, 1, 2, 3, 0, 5, 6, 7, -1, 9, 10, 11, 12, 9, 14, 15, 16]
)
_OPENPOSE_ARMS = _sided('shoulder', 'elbow', 'wrist', sides=_RIGHT_FIRST)
_OPENPOSE_LEGS = _sided('hip', 'knee', 'ankle', sides=_RIGHT_FIRST)
_OPENPOSE_FACE = ['right_eye', 'left_eye', 'right_ear', 'left_ear']
_OPENPOSE_FEET = _sided('big_toe', 'small_toe', 'heel')
_COCO_LIMBS = _paired('shoulder', 'elbow', 'wrist', 'hip', 'knee', 'ankle')
_MEDIAPIPE_LIMBS = [
    *_paired('shoulder', 'elbow', 'wrist', 'pinky', 'index', 'thumb'),
    *_paired('hip', 'knee', 'ankle', 'heel', 'foot_index'),
]
_H36M_LEGS = _sided('hip', 'knee', 'foot', sides=_RIGHT_FIRST)
_H36M_ARMS = _sided('shoulder', 'elbow', 'wrist')
_COCO = ['nose', *_paired('eye', 'ear'), *_COCO_LIMBS]
_COCO_PARENTS = [-1, 0, 0, 1, 2, 0, 0, 5, 6, 7, 8, 5, 6, 11, 12, 13, 14]
_FINGERS = ('thumb', 'forefinger', 'middle_finger', 'ring_finger', 'pinky_finger')
_FINGER_JOINTS = [f'{finger}{i}' for finger in _FINGERS for i in range(1, 5)]
_HALPE_FEET = _paired('big_toe', 'small_toe', 'heel')


def _finger_parents(wrist: int) -> list[int]:
    return [wrist + (i if i % 4 else 0) for i in range(len(_FINGER_JOINTS))]


def _whole_body(body: dict[str, Any]) -> dict[str, Any]:
    """With 68 points of the face, which hang from the nose, and both hands."""
    face = [f'face-{i}' for i in range(68)]
    left = len(body['joints']) + len(face)
    hands = [9, *_finger_parents(left), 10, *_finger_parents(left + 21)]
    return body | dict(
        joints=[*body['joints'], *face, *_sided('hand_root', *_FINGER_JOINTS)],
        parents=[*body['parents'], *[0] * len(face), *hands],
    )


# fmt: off
_HALPE = dict(
    joints=[*_COCO, 'head', 'neck', 'hip', *_HALPE_FEET],
    parents=[18, 0, 0, 1, 2, 18, 18, 5, 6, 7, 8, 19, 19, 11, 12, 13, 14, 18, 19, -1,
             15, 16, 15, 16, 15, 16],
    limb=['neck', 'hip', *_COCO_LIMBS, *_HALPE_FEET],
    channels='xyc',
)
DECLARATIONS: dict[str, dict[str, Any]] = {
    # The body graph hangs the hand tip from the thumb; the limb graph, from the hand.
    'ntu25': dict(
        joints=['spine_base', 'spine_mid', 'neck', 'head', *_KINECT_ARMS, *_KINECT_LEGS,
                'spine_shoulder', *_sided('hand_tip', 'thumb')],
        parents=[1, 20, 20, 2, 20, 4, 5, 6, 20, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18,
                 -1, 22, 7, 24, 11],
        center='spine_mid',
        limb=dict(
            joints=['spine_shoulder',
                    *_sided('shoulder', 'elbow', 'wrist', 'hand', 'hand_tip', 'thumb'),
                    'spine_base', *_KINECT_LEGS],
            parents=[-1, 0, 1, 2, 3, 4, 4, 0, 7, 8, 9, 10, 10, -1, 13, 14, 15, 16, 13, 18, 19, 20],
        ),
    ),
    'kinect20': dict(
        joints=['hip_center', 'spine', 'shoulder_center', 'head', *_KINECT_ARMS, *_KINECT_LEGS],
        parents=[1, 2, -1, 2, 2, 4, 5, 6, 2, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18],
        center='spine',
        limb=_KINECT_LIMB,
    ),
    'utd20': dict(
        joints=['head', 'shoulder_center', 'spine', 'hip_center', *_KINECT_ARMS, *_KINECT_LEGS],
        parents=[1, -1, 1, 2, 1, 4, 5, 6, 1, 8, 9, 10, 3, 12, 13, 14, 3, 16, 17, 18],
        center='spine',
        limb=_KINECT_LIMB,
    ),
    'coco17': dict(
        joints=_COCO,
        parents=_COCO_PARENTS,
        center=_paired('hip'),
        limb=_COCO_LIMBS,
        channels='xyc',
    ),
    'openpose18': dict(
        joints=['nose', 'neck', *_OPENPOSE_ARMS, *_OPENPOSE_LEGS, *_OPENPOSE_FACE],
        parents=[1, -1, 1, 2, 3, 1, 5, 6, 1, 8, 9, 1, 11, 12, 0, 0, 14, 15],
        center='neck',
        limb=['neck', *_OPENPOSE_ARMS, *_OPENPOSE_LEGS],
        channels='xyc',
    ),
    'openpose25': dict(
        joints=['nose', 'neck', *_OPENPOSE_ARMS, 'mid_hip', *_OPENPOSE_LEGS, *_OPENPOSE_FACE,
                *_OPENPOSE_FEET],
        parents=[1, -1, 1, 2, 3, 1, 5, 6, 1, 8, 9, 10, 8, 12, 13, 0, 0, 15, 16,
                 14, 19, 14, 11, 22, 11],
        center='mid_hip',
        limb=['neck', *_OPENPOSE_ARMS, 'mid_hip', *_OPENPOSE_LEGS, *_OPENPOSE_FEET],
        channels='xyc',
    ),
    # MediaPipe draws face, mouth and body apart. Here the mouth and shoulders hang from the nose.
    'mediapipe33': dict(
        joints=['nose', *_sided('eye_inner', 'eye', 'eye_outer'), *_paired('ear'),
                'mouth_left', 'mouth_right', *_MEDIAPIPE_LIMBS],
        parents=[-1, 0, 1, 2, 0, 4, 5, 3, 6, 0, 0, 0, 0, 11, 12, 13, 14, 15, 16, 15, 16, 15, 16,
                 11, 12, 23, 24, 25, 26, 27, 28, 27, 28],
        center=_paired('hip'),
        limb=_MEDIAPIPE_LIMBS,
        channels='xyzc',
    ),
    'h36m17': dict(
        joints=['root', *_H36M_LEGS, 'spine', 'thorax', 'neck_base', 'head', *_H36M_ARMS],
        parents=[-1, 0, 1, 2, 0, 4, 5, 0, 7, 8, 9, 8, 11, 12, 8, 14, 15],
        limb=['root', *_H36M_LEGS, 'thorax', *_H36M_ARMS],
    ),
    'openpose25b': dict(
        joints=[*_COCO, 'neck', 'head_top', *_OPENPOSE_FEET],
        parents=[17, 0, 0, 1, 2, 17, 17, 5, 6, 7, 8, 5, 6, 11, 12, 13, 14, -1, 17,
                 15, 19, 15, 16, 22, 16],
        center=_paired('hip'),
        limb=['neck', *_COCO_LIMBS, *_OPENPOSE_FEET],
        channels='xyc',
    ),
    'halpe26': _HALPE,
    'halpe136': _whole_body(_HALPE),
    'coco133': _whole_body(dict(
        joints=[*_COCO, *_OPENPOSE_FEET],
        parents=[*_COCO_PARENTS, 15, 15, 15, 16, 16, 16],
        center=_paired('hip'),
        limb=[*_COCO_LIMBS, *_OPENPOSE_FEET],
        channels='xyc',
    )),
    'hand21': dict(joints=['wrist', *_FINGER_JOINTS], parents=[-1, *_finger_parents(0)],
                   channels='xyc'),
    'penn13': dict(
        joints=['head', *_COCO_LIMBS],
        parents=[-1, 0, 0, 1, 2, 3, 4, 1, 2, 7, 8, 9, 10],
        center=_paired('hip'),
        limb=_COCO_LIMBS,
        channels='xy',
    ),
}
# fmt: on
