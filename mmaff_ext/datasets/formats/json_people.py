"""People in JSON, as OpenPose, MMPose, AlphaPose, Ultralytics and MediaPipe write them."""

import re
from collections import Counter
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from .checks import MAX_FRAMES, Fault, check_limit, check_size
from .reading import Detections, Reading, some

#: The keys of a file's frames, of a frame's people, and so on. The first with a value counts.
_FRAMES = ('instance_info', 'frames', 'data', 'results', 'predictions', 'annotations')
_PEOPLE = ('people', 'instances', 'skeleton', 'persons', 'poses', 'bodies')
_NUMBERS = ('frame_id', 'frame_index', 'frame_idx', 'frame', 'frame_number', 'image_id')
_JOINTS = (
    *('pose_keypoints_2d', 'pose_keypoints', 'keypoints', 'keypoint', 'pose', 'joints'),
    *('landmarks', 'pose_landmarks', 'hand_landmarks'),
    *('world_landmarks', 'pose_world_landmarks', 'hand_world_landmarks', 'pose_keypoints_3d'),
    *('hand_right_keypoints_2d', 'hand_left_keypoints_2d'),
)
_IDS = ('track_id', 'tracker_id', 'person_id', 'idx', 'id')
_CONFIDENCES = ('visibility', 'visible', 'confidence', 'score', 'c')
_DIGITS = re.compile('[0-9]{1,15}')
#: By the key that tells the tool, and the number of joints.
_LAYOUTS = {
    ('pose_keypoints_2d', 18): 'openpose18',
    ('pose', 18): 'openpose18',
    ('image_id', 17): 'coco17',
    ('image_id', 26): 'halpe26',
    ('image_id', 136): 'halpe136',
    ('box', 17): 'coco17',
    ('keypoint_scores', 133): 'coco133',
    ('visibility', 33): 'mediapipe33',
}


def is_frames(node: Any) -> bool:
    """Whether it has objects, and not only nested lists of numbers."""
    for _ in range(4):
        if not isinstance(node, list):
            break
        node = next((item for item in node if item), {} if not any(node) and 0 not in node else 0)
    return isinstance(node, dict)


def _is_joint(node: Any) -> bool:
    return isinstance(node, dict) and isinstance(node.get('x', ''), int | float | None)


def _whole_number(value: Any) -> int | None:
    """AlphaPose names a frame ``12.jpg`` or ``out0000012.png``."""
    if isinstance(value, str):
        digits = _DIGITS.findall(value.rpartition('.')[0] or value)
        return int(digits[-1]) if digits else None
    return int(value) if isinstance(value, int | float) and abs(value) < 2**53 else None


class People:
    """Collects the people of a file, or of a folder's files, frame by frame."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.frames: list[int] = []
        self.ids: list[str] = []
        self.values: list[Any] = []
        self.scores: list[Any] = []
        self.damage: dict[int, str] = {}
        self.names: list[str] | None = None
        self.links: Any = ()
        self.channels: str | None = None
        #: Each key that has a value, and those that were read.
        self.seen: set[str] = set()
        self.used: set[str] = set()
        self._plans: dict[tuple[str, ...], list[list[str]]] = {}

    def _wanted(self, key: str) -> bool:
        words = set(key.split('_')) | (
            {'image'} if key.endswith('landmarks') and 'world' not in key else set()
        )
        if asked := (words - {'z', 'c'}) & set(self.reading.drop):
            self.used |= asked
        return not asked

    def _plan(self, node: dict) -> list[list[str]]:
        """Those of its keys that may hold people, joints, an ID and a frame's number."""
        if (keys := tuple(node)) not in self._plans:
            self._plans[keys] = [
                [k for k in kind if k in node and self._wanted(k)]
                for kind in (_PEOPLE, _JOINTS, _IDS, _NUMBERS)
            ]
            self.seen.update(key for key, value in node.items() if value not in (None, [], ''))
        return self._plans[keys]

    def add_damage(self, frame: int, cause: str) -> None:
        self.damage[len(self.frames)] = cause
        self._add(frame, '', None)

    def _add(self, frame: int, person: str, values: Any, scores: Any = None) -> None:
        self.frames.append(frame)
        self.ids.append(person)
        self.values.append(values)
        self.scores.append(scores)

    def _objects(self, joints: list | dict) -> list:
        """MediaPipe's joints, each an object, in a list or under their names."""
        if isinstance(joints, dict):
            self.names = self.names or list(joints)
            joints = [joints.get(name) for name in self.names]
        first = next(filter(None, joints))
        keys = [
            'x',
            'y',
            *(['z'] if 'z' in first else []),
            *[k for k in _CONFIDENCES if k in first][:1],
        ]
        if self.channels is None:
            self.channels = ''.join(key if key in 'xyz' else 'c' for key in keys)
            self.seen.update(first)
            self.used.update(keys)
        if 'name' in first:
            self.used.add('name')
            self.names = self.names or [str(joint['name']) for joint in joints]
            by_name = {str(joint['name']): joint for joint in joints}
            joints = [by_name.get(name) for name in self.names]
        get = itemgetter(*keys)
        return [get(joint) if joint else [None] * len(keys) for joint in joints]

    def _add_joints(self, frame: int, person: str, joints: Any, scores: Any = None) -> None:
        if type(joints) is list and type(joints[0]) is float:
            pass  # flat, which is the commonest form
        elif isinstance(joints, dict) and isinstance(joints.get('x'), list):  # Ultralytics
            keys = [key for key in ('x', 'y', 'z', 'visible') if key in joints]
            self.channels = ''.join(keys).replace('visible', 'c')
            joints = list(zip(*(joints[key] for key in keys), strict=True))
        elif isinstance(joints, dict) and not any(map(_is_joint, joints.values())):
            self.names = self.names or list(joints)
            joints = [joints.get(name) for name in self.names]
        elif isinstance(joints, dict) or isinstance(first := next(filter(None, joints), 0), dict):
            joints = self._objects(joints)
        elif isinstance(first, list) and isinstance(next(filter(None, first), 0), dict | list):
            for body in joints:  # MediaPipe's tasks give a list of people
                self._add_joints(frame, '', body)
            return
        self._add(frame, person, joints, scores)

    def _add_person(
        self, frame: int, node: dict, joint_keys: list[str], id_keys: list[str]
    ) -> None:
        key = next((key for key in joint_keys if node[key]), None)
        if key is None:
            return
        person = node[id_keys[0]] if id_keys else None
        while isinstance(person, list) and len(person) == 1 and id_keys[0] != 'idx':
            person = person[0]
        person = '' if not isinstance(person, str | int | float) or person == -1 else str(person)
        scores = node.get('keypoint_scores') or (node.get('score') if key == 'pose' else None)
        scores = scores if isinstance(scores, list) else None
        self.used.update(
            (
                key,
                *id_keys[:1],
                *(('keypoint_scores', 'score')[key == 'pose' :][:1] if scores else ()),
            )
        )
        self._add_joints(frame, person, node[key], scores)

    def add_frame(self, frame: int, node: Any) -> None:
        try:
            self._add_frame(frame, node)
        except (LookupError, TypeError, ValueError, StopIteration, RecursionError) as error:
            self.add_damage(frame, f'cannot be read ({error!r:.80})')

    def _add_frame(self, frame: int, node: Any) -> None:
        if not node:
            return
        if isinstance(node, list):
            first = next(filter(None, node), None)
            if _is_joint(first) or not is_frames(node):
                self._add_joints(frame, '', node)
            else:
                for person in node:
                    self._add_frame(frame, person)
            return
        if not isinstance(node, dict):
            raise TypeError(f'{node!r} is no frame')
        people, joints, ids, _ = self._plan(node)
        if people and not joints:
            self.used.add(people[0])
            self._add_frame(frame, node[people[0]])
        elif joints:
            self._add_person(frame, node, joints, ids)
        elif all(_is_joint(x) or x is None for x in node.values()):
            self.used.update(node)
            self._add_joints(frame, '', node)
        elif all(isinstance(x, list | None) for x in node.values()):
            self.used.update(node)
            for person, values in node.items():
                if values:
                    self._add_joints(frame, person or ' ', values)
        elif not any(key in node for key in (*_NUMBERS, *_JOINTS)):
            raise KeyError(f'no joints under {some(list(node))}')

    def _number(self, node: Any) -> int | None:
        for key in self._plan(node)[3] if isinstance(node, dict) else ():
            if (number := _whole_number(node[key])) is not None:
                self.used.add(key)
                return number
        return None

    def read(self, node: Any) -> Detections:
        """A whole file."""
        if isinstance(node, dict):
            meta = node.get('meta_info')
            if isinstance(meta, dict) and isinstance(meta.get('keypoint_id2name'), dict):
                self.names = list(map(str, meta['keypoint_id2name'].values()))
                self.links = meta.get('skeleton_links', ())
                self.used.add('meta_info')
            keys = [
                k for k in (*_FRAMES, *_JOINTS) if isinstance(node.get(k), list) and self._wanted(k)
            ]
            keys = [k for k in keys if k in _FRAMES or not any(map(_is_joint, node[k]))]
            if not keys and len(node) == 1 and not set(node) & {*_PEOPLE, *_JOINTS}:
                keys = [key for key, value in node.items() if isinstance(value, list)]
            if keys:
                self.seen.update(node)
                self.used.add(keys[0])
                node = node[keys[0]]
            elif all(_whole_number(key) is not None for key in node):
                node = [{'frame': key, 'people': value} for key, value in node.items()]
            else:
                node = [node]
        check_limit(len(node), MAX_FRAMES, 'frames')
        first = next(filter(None, node), None)
        is_image = _is_joint(first) or (
            isinstance(first, dict)
            and not set(first) & set(_NUMBERS)
            and bool(set(first) & {'bbox', 'box'})
        )
        for place, frame in enumerate([node] if is_image else node):
            number = self._number(frame)
            self.add_frame(place if number is None else number, frame)
        return self.detections()

    def _joints(self) -> np.ndarray:
        """(K, V, C), or (K, V x C) from flat lists."""
        sizes = Counter(len(values) for values in self.values if values is not None)
        size = sizes.most_common(1)[0][0]
        usual = next(values for values in self.values if values is not None and len(values) == size)
        inner = next((len(joint) for joint in usual if isinstance(joint, list | tuple)), 0)
        shape = (len(self.values), size, inner) if inner else (len(self.values), size)
        check_size(shape)
        try:
            rows = list(chain.from_iterable(self.values)) if inner else self.values
            if len(sizes) == 1 and not self.damage and set(map(len, rows)) == {shape[-1]}:
                return np.fromiter(chain.from_iterable(rows), float).reshape(shape)
        except (TypeError, ValueError, OverflowError):
            pass
        joints = np.full(shape, np.inf)
        for row, values in enumerate(self.values):
            try:
                if values is not None:
                    filled = [joint or [None] * inner for joint in values] if inner else values
                    joints[row] = np.array(filled, float).reshape(shape[1:])
            except (TypeError, ValueError, OverflowError):
                self.damage[row] = f'has other values than the {size} of most frames'
        return joints

    def detections(self) -> Detections:
        if len(self.damage) == len(self.values):
            if self.damage:
                raise Fault(f'is JSON of a form that is not read: a frame {self.damage[0]}')
            return Detections.empty()
        joints, channels = self._joints(), self.channels
        has_scores = any(scores is not None for scores in self.scores)
        if joints.ndim == 2:
            each = 2 if has_scores else 4 if 'pose_keypoints_3d' in self.used else 3
            if not self.used & {'pose_keypoints_2d', 'pose_keypoints_3d', 'image_id', 'pose'}:
                each = (
                    max(joints.shape[1] // len(self.reading.layout), 2)
                    if self.reading.layout
                    else each
                )
            elif not has_scores:
                channels = 'xyzc' if each == 4 else 'xyc'
            if joints.shape[1] % each:
                raise Fault(f'has {joints.shape[1]} values for a person, not {each} for each joint')
            joints = joints.reshape(len(joints), -1, each)
        if joints.shape[2] not in ((2, 3) if has_scores else (2, 3, 4)):
            raise Fault(f'has {joints.shape[2]} values for a joint')
        if has_scores:
            channels, scores = 'xyz'[: joints.shape[2]] + 'c', np.full(joints.shape[:2], np.inf)
            for row, values in enumerate(self.scores):
                if values is not None and len(values) == joints.shape[1]:
                    try:
                        scores[row] = values
                    except (TypeError, ValueError, OverflowError):
                        self.damage[row] = 'has a score that is not a number'
            joints = np.concatenate([joints, scores[..., None]], axis=2)
        if self.names is not None and len(self.names) != joints.shape[1]:
            raise Fault(f'names {len(self.names)} joints, but has {joints.shape[1]}')
        pairs = {pair for pair in zip(self.frames, self.ids, strict=True) if pair[1]}
        # A tool that does not track may still give everyone the same number.
        are_ids = len(pairs) == sum(map(bool, self.ids)) > 0
        tools = (
            name
            for (key, count), name in _LAYOUTS.items()
            if key in self.seen and count == joints.shape[1]
        )
        spare = sorted(self.seen - self.used)
        return Detections(
            np.array(self.frames),
            joints,
            self.ids if are_ids else None,
            channels,
            scores_apart=has_scores,
            names=self.names,
            links=self.links,
            layout=next(tools, None),
            damage=self.damage,
            notes=[f'ignored the keys {some(spare)}'] if spare else [],
            used=set(self.reading.drop) & self.used - {'z', 'c'},
        )
