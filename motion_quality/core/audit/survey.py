"""Summarizes a data set: the setups that it mixes, and how much of each is free of defects."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from ..body import up_and_scale
from ..body.signature import NO_BIPED
from ..data.report import ClipReport, FileReport
from . import figures, ranges
from .ranges import Cut, Cutting

FLOOR_GAP_CM = 4.0  # body-scaled; the floors of one stage's takes lie closer to each other
SIZE_GAP = 1.25  # as a ratio of guessed units; two adults differ by less
OUTLIER_SHARE = 0.25  # a group with at most this share of its skeleton's largest is out of line
ONE_SKELETON_SHARE = 0.8  # of the clips; if one skeleton has them, the others are out of line too


class Setup(NamedTuple):
    skeleton: str
    rest_pose: str
    rate: str
    unit: str
    up: str
    floor: str


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    armature: str
    action: str
    setup: Setup  # at first without unit and floor, which take the other clips to tell
    unit: float
    floor_cm: float | None
    warnings: int
    cut: Cut
    measured: figures.Measured


@dataclass
class Tally:
    clips: int = 0
    warnings: int = 0
    kept: float = 0.0  # seconds
    lost: Counter[str] = field(default_factory=Counter)
    caveats: Counter[str] = field(default_factory=Counter)  # kept seconds that have this warning throughout

    @property
    def seconds(self) -> float:
        return self.kept + self.lost.total()

    @property
    def lost_share(self) -> float:
        return self.lost.total() / self.seconds if self.seconds else 0.0

    @property
    def warnings_a_minute(self) -> float:
        return 60 * self.warnings / self.seconds if self.seconds else 0.0


@dataclass(frozen=True)
class Survey:
    cutting: Cutting
    members: list[Member]
    total: Tally
    groups: dict[Setup, list[Member]]  # the largest first
    folders: dict[str, Tally]  # the worst first
    outliers: list[tuple[Member, str]]  # with how it differs
    measurements: list[figures.Row]


Key = TypeVar("Key", bound=Hashable)


def survey(files: Iterable[FileReport], cutting: Cutting) -> Survey:
    members = [_member(file.path, clip, cutting) for file in files for clip in file.clips]
    groups = dict(sorted(_groups(members), key=lambda item: (-len(item[1]), item[0])))
    folders = {
        name: tally(within) for name, within in _by(members, lambda member: os.path.dirname(member.path) or ".").items()
    }
    ranked = dict(sorted(folders.items(), key=lambda item: (-item[1].lost_share, item[0])))
    measurements = figures.by_folder(member.measured for member in members)
    return Survey(cutting, members, tally(members), groups, ranked, list(_outliers(groups)), measurements)


def tally(members: Sequence[Member]) -> Tally:
    total = Tally(len(members), sum(member.warnings for member in members), sum(member.cut.kept for member in members))
    for member in members:
        total.lost.update(member.cut.lost)
        total.caveats.update(dict.fromkeys(sorted(member.cut.caveats), member.cut.kept))
    return total


def _member(path: str, clip: ClipReport, cutting: Cutting) -> Member:
    body, rate = clip.body, f"{clip.sample_rate:.4g} Hz"
    setup = Setup(body.skeleton, body.rest_pose, rate, "", body.up, "") if body else Setup("?", "?", rate, "", "?", "")
    floor = body.floor * up_and_scale.REFERENCE_LEG_CM / body.leg_length if body and body.floor is not None else None
    warnings = len(ranges.warnings_of(clip))
    cut, measured = ranges.cut(clip, cutting), figures.Measured(path, ranges.seconds_of(clip), figures.of_clip(clip))
    return Member(path, clip.armature, clip.action, setup, body.unit if body else 1, floor, warnings, cut, measured)


def _by(members: Iterable[Member], key: Callable[[Member], Key]) -> dict[Key, list[Member]]:
    found = defaultdict(list)
    for member in members:
        found[key(member)].append(member)
    return found


def _clusters(
    members: list[Member], value: Callable[[Member], float], is_apart: Callable[[float, float], bool]
) -> Iterator[tuple[float, list[Member]]]:
    """Splits the values into clusters at their gaps, and gives each cluster's middle value."""
    clusters: list[list[Member]] = []
    for member in sorted(members, key=value):
        if not clusters or is_apart(value(clusters[-1][-1]), value(member)):
            clusters.append([])
        clusters[-1].append(member)
    return ((value(cluster[len(cluster) // 2]), cluster) for cluster in clusters)


def _groups(members: list[Member]) -> Iterator[tuple[Setup, list[Member]]]:
    """Groups clips by setup. Units and floors are clustered per skeleton, so that its groups name them alike."""
    for kin in _by(members, lambda member: member.setup.skeleton).values():
        units = _clusters(kin, lambda member: member.unit, lambda low, high: high > SIZE_GAP * low)
        standing = [member for member in kin if member.floor_cm is not None]
        floors = _clusters(standing, lambda member: member.floor_cm or 0, lambda low, high: high - low > FLOOR_GAP_CM)
        unit_of = {id(member): up_and_scale.unit_name(unit) for unit, cluster in units for member in cluster}
        floor_of = {id(member): f"{round(floor)} cm" for floor, cluster in floors for member in cluster}
        # A clip in which the body only lies shows no legs, and so no pose or floor. It goes with most of its kin.
        poses = Counter(member.setup.rest_pose for member in kin if member.setup.rest_pose != NO_BIPED)
        pose = max(poses, key=poses.__getitem__, default=NO_BIPED)
        floor = max(counts := Counter(floor_of.values()), key=counts.__getitem__, default="none")
        groups = defaultdict(list)
        for member in kin:
            setup = member.setup._replace(unit=unit_of[id(member)], floor=floor_of.get(id(member), floor))
            groups[setup._replace(rest_pose=pose) if setup.rest_pose == NO_BIPED else setup].append(member)
        yield from groups.items()


def _outliers(groups: dict[Setup, list[Member]]) -> Iterator[tuple[Member, str]]:
    usual, counts = dict[str, Setup](), Counter[str]()
    for setup, members in groups.items():
        usual.setdefault(setup.skeleton, setup)
        counts[setup.skeleton] += len(members)
    ruling = [name for name, count in counts.items() if count >= ONE_SKELETON_SHARE * counts.total()]
    for setup, members in groups.items():
        other = usual[ruling[0] if ruling else setup.skeleton]
        if len(members) <= OUTLIER_SHARE * len(groups[other]):
            pairs = zip(Setup._fields, setup, other, strict=True)
            how = "; ".join(f"{name.replace('_', ' ')} {a} instead of {b}" for name, a, b in pairs if a != b)
            yield from ((member, how) for member in members)
