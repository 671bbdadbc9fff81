"""People in JSON, as OpenPose, MMPose, AlphaPose, Ultralytics and MediaPipe write them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import frame_order
from .checks import MAX_FRAMES, Fault, check_limit
from .csv_columns import NOT_PLACES, role
from .joint_names import words_of
from .json_joints import Bodies, is_joint
from .reading import Detections, Reading, some

#: The keys of a file's frames, of a frame's people and of a person's joints, the likeliest first.
_FRAMES = ('instance_info', 'frames', 'data', 'results', 'predictions', 'annotations')
_PEOPLE = ('people', 'instances', 'skeleton', 'persons', 'poses', 'bodies', 'detections')
_JOINTS = (
    *('pose_keypoints_2_d', 'pose_keypoints', 'keypoints', 'keypoint', 'pose', 'joints'),
    *('landmarks', 'pose_landmarks', 'hand_landmarks', 'position', 'positions'),
    *('world_landmarks', 'pose_world_landmarks', 'hand_world_landmarks', 'pose_keypoints_3_d'),
    *('hand_right_keypoints_2_d', 'hand_left_keypoints_2_d'),
)
_SCORES = ('keypoint_scores', 'keypoint_score', 'scores', 'score')
_NAMES = ('joint_names', 'keypoint_names', 'landmark_names')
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


class _Keys(NamedTuple):
    """Those of an object's keys that may hold each thing, the likeliest first."""

    people: list[str]
    joints: list[str]
    scores: list[str]
    person: list[str]
    frame: list[str]
    time: list[str]


class People:
    """Collects the people of a file, or of a folder's files, entry by entry."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.bodies = reading, Bodies()
        #: For each body: its entry, its ID, and the key of its joints.
        self.rows: list[tuple[int, str, str]] = []
        #: Each entry's frame number or time, if it has one, and the key of those.
        self.stamps: dict[int, Any] = {}
        self.stamp_key = ''
        self.links: Any = ()
        #: Each key that has a value, and those that were read.
        self.seen: set[str] = set()
        self.used: set[str] = set()
        self._known: dict[tuple[str, ...], _Keys] = {}

    def _wanted(self, key: str) -> bool:
        words = set(words_of(key))
        words |= {'image'} if 'landmarks' in words and 'world' not in words else set()
        self.used |= (asked := (words - {'z', 'c'}) & set(self.reading.drop))
        return not asked

    def _among(self, node: dict, names: Sequence[str]) -> list[str]:
        keys = {'_'.join(words_of(key)): key for key in node}
        return [keys[name] for name in names if name in keys and self._wanted(keys[name])]

    def _keys(self, node: dict) -> _Keys:
        if (keys := self._known.get(names := tuple(node))) is None:
            roles = {
                key: {'image_id': 'frame', 'idx': 'person'}.get(key) or role(key) for key in node
            }
            keys = self._known[names] = _Keys(
                *(self._among(node, kind) for kind in (_PEOPLE, _JOINTS, _SCORES)),
                *(
                    sorted((k for k in node if roles[k] == r), key=lambda k: 'track' not in k)
                    for r in ('person', 'frame', 'time')
                ),
            )
            self.seen.update(key for key, value in node.items() if value not in (None, [], ''))
        return keys

    def add_damage(self, entry: int, cause: str) -> None:
        self.rows.append((entry, '', ''))
        self.bodies.add_damage(cause)

    def _add_joints(
        self, entry: int, person: str, key: str, joints: Any, scores: Any = None
    ) -> None:
        first = next(filter(None, joints), None) if type(joints) is list else None
        if type(first) is list and isinstance(next(filter(None, first), 0), dict | list):
            for i, body in enumerate(joints):  # one person's frames, or else a frame's people
                if body:
                    self._add_joints(
                        i if person else entry, person, key, body, scores and scores[i]
                    )
        else:
            self.bodies.add(joints, scores)
            self.rows.append((entry, person, key))

    def _add_person(self, entry: int, node: dict, keys: _Keys) -> None:
        for key in keys.joints:
            if node[key]:
                person = node[keys.person[0]] if keys.person else None
                if type(person) is list and len(person) == 1 and keys.person[0] != 'idx':
                    person = person[0]
                person = str(person) if type(person) in (str, int, float) and person != -1 else ''
                scores = node[keys.scores[0]] if keys.scores else None
                self.used.update(keys.person[:1], keys.scores[: type(scores) is list])
                self._add_joints(
                    entry, person, key, node[key], scores if type(scores) is list else None
                )
                return

    def _add(self, entry: int, node: Any) -> None:
        if not node:
            return
        if isinstance(node, list):
            if is_joint(next(filter(None, node), None)) or not is_frames(node):
                self._add_joints(entry, '', '', node)
            else:
                for person in node:
                    self._add(entry, person)
            return
        keys = self._keys(node)
        if keys.joints:
            self._add_person(entry, node, keys)
        elif keys.people:
            self.used.add(keys.people[0])
            self._add(entry, node[keys.people[0]])
        elif len(joints := {key: x for key, x in node.items() if is_joint(x)}) > 1:
            self.used.update(joints)
            self._add_joints(entry, '', '', joints)
        else:
            self._add_by_keys(entry, node, keys)

    def _add_by_keys(self, entry: int, node: dict, keys: _Keys) -> None:
        """Each key is a person's ID or, if its value is a point, a joint's name."""
        lists = {
            key: x
            for key, x in node.items()
            if x and isinstance(x, list) and key not in keys.scores
        }
        points = {
            key: x for key, x in lists.items() if len(x) <= 4 and isinstance(x[0], int | float)
        }
        if len(points) > 2:
            self.used.update(points)
            self._add_joints(entry, '', '', points)
            return
        for person, values in lists.items():
            if (
                person not in points
                and self._wanted(person)
                and not NOT_PLACES & set(words_of(person))
            ):
                self.used.add(person)
                self._add_joints(entry, person or ' ', '', values)

    def add_entry(self, entry: int, node: Any, *, stamped: bool = True) -> None:
        """A frame, or one person in a frame. Its number is ``entry``, unless it has one itself."""
        try:
            if stamped and isinstance(node, dict):
                keys = self._keys(node)
                if (key := next(iter(keys.frame or keys.time), None)) and node[key] is not None:
                    self.stamps[entry], self.stamp_key = node[key], key
            self._add(entry, node)
        except (
            LookupError,
            TypeError,
            ValueError,
            StopIteration,
            RecursionError,
            AttributeError,
        ) as error:
            self.add_damage(entry, f'cannot be read ({error!r:.80})')

    def _entries(self, node: dict) -> list:
        meta = node.get('meta_info')
        if isinstance(meta, dict) and isinstance(meta.get('keypoint_id2name'), dict):
            self.bodies.names = list(map(str, meta['keypoint_id2name'].values()))
            self.links = meta.get('skeleton_links', ())
            self.used.add('meta_info')
        for key in self._among(node, _NAMES):
            if isinstance(node[key], list):
                self.bodies.names = list(map(str, node[key]))
                self.used.add(key)
        lists = [
            key for key in self._among(node, (*_FRAMES, *_JOINTS)) if isinstance(node[key], list)
        ]
        lists = [
            k
            for k in lists
            if k in _FRAMES
            or isinstance(next(filter(None, node[k]), None), list | None)
            or not is_joint(node[k][0])
        ]
        if (
            not lists
            and len(node) == 1
            and not (self._keys(node).people or self._keys(node).joints)
        ):
            lists = [
                key for key, value in node.items() if isinstance(value, list) and is_frames(value)
            ]
        if lists:
            self.seen.update(node)
            self.used.add(lists[0])
            return node[lists[0]]
        bodies = (next(filter(None, x), None) for x in node.values() if isinstance(x, list))
        are_tracks = any(
            isinstance(x, list) and isinstance(next(filter(None, x), 0), list) for x in bodies
        )
        if all(any(map(str.isdigit, key)) for key in node) and not (
            are_tracks and len(node) < max(map(len, filter(None, node.values())))
        ):
            return [{'frame': key, 'people': value} for key, value in node.items()]
        return [node]

    def read(self, node: Any) -> Detections:
        """A whole file."""
        entries = self._entries(node) if isinstance(node, dict) else node
        check_limit(len(entries), MAX_FRAMES, 'frames')
        for entry, item in enumerate(
            [entries] if is_joint(next(filter(None, entries), None)) else entries
        ):
            self.add_entry(entry, item)
        return self.detections(may_be_image=bool(self.seen & {'bbox', 'box'}))

    def _frames(self, entries: np.ndarray, found: Detections, may_be_image: bool) -> np.ndarray:
        stamps = [self.stamps.get(entry) for entry in entries.tolist()]
        one_each = bool(np.diff(entries).all())
        if self.stamps and None in stamps:  # a damaged entry's may be unknown
            stamps = [
                self.stamps.get(e, self.stamps.get(e - 1, self.stamps.get(e + 1)))
                for e in entries.tolist()
            ]
        if None not in stamps:
            self.used.add(self.stamp_key)
            is_time, numbers = role(self.stamp_key) == 'time', frame_order.numbers_in(stamps)
            if numbers is None or (is_time and isinstance(stamps[0], str)):
                ranks = {stamp: i for i, stamp in enumerate(dict.fromkeys(map(str, stamps)))}
                numbers = np.array([ranks[str(stamp)] for stamp in stamps], float)
            if not is_time and not (numbers % 1).any() and not one_each:
                known = [''] * len(entries)  # an entry's bodies need no proof that they are several
                return frame_order.by_number(numbers, known, found.joints, found.notes)
            if one_each:
                number = frame_order.by_time if is_time else frame_order.by_number
                return number(numbers, found.people, found.joints, found.notes)
        elif (
            one_each
            and found.people
            and len(set(found.people)) > 1
            and not frame_order.in_blocks(found.people)
        ):
            return frame_order.by_time(
                np.zeros(len(entries)), found.people, found.joints, found.notes
            )
        elif one_each and may_be_image and frame_order.are_far_apart(found.joints):
            return np.zeros(len(entries), int)
        return entries

    def detections(self, may_be_image: bool = False) -> Detections:
        # One set of joints counts, also in frames that have only another.
        keys = {key for _, _, key in self.rows} - {''}
        key = min(keys, key=lambda key: _JOINTS.index('_'.join(words_of(key))), default='')
        kept = [i for i, row in enumerate(self.rows) if row[2] in (key, '')]
        self.used.add(key)
        if not kept:
            if unread := sorted(
                k for k in self.seen - self.used if role(k) is None and k != 'version'
            ):
                raise Fault(
                    f'is JSON of a form that is not read: it has no joints under {some(unread)}'
                )
            return Detections.empty()
        flat = {'pose_keypoints_2d': 'xyc', 'pose_keypoints_3d': 'xyzc'}.get(key)
        found = self.bodies.detections(
            kept, flat or ('xyc' if 'image_id' in self.seen else None), self.reading.layout
        )
        entries, people, _ = zip(*(self.rows[i] for i in kept), strict=True)
        found.people = people if any(people) else None
        found.frames = self._frames(np.array(entries), found, may_be_image)
        pairs = {pair for pair in zip(found.frames.tolist(), people, strict=True) if pair[1]}
        if len(pairs) < sum(map(bool, people)):  # without tracking, a tool may give everyone one ID
            found.people = None
        if len(entries) > 20 + 3 * len(
            set(found.frames.tolist())
        ) ** 2 and not frame_order.are_far_apart(found.joints):
            raise Fault(
                "is JSON of a form that is not read: its people look like one person's frames"
            )
        seen, joints = self.seen | self.bodies.seen, found.joints.shape[1]
        found.layout = next(
            (x for (k, count), x in _LAYOUTS.items() if k in seen and count == joints), None
        )
        if spare := sorted(seen - self.used - self.bodies.used):
            found.notes.append(f'ignored the keys {some(spare)}')
        found.links, found.used = self.links, set(self.reading.drop) & self.used - {'z', 'c'}
        return found
