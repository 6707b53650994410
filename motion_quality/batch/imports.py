"""The formats that Blender imports. FBX and glTF are edited in the file's own curves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..blender import comparing, inspection
from ..blender.io import clips, importers
from ..blender.io.clips import Take
from ..core.config.selection import Selection
from ..core.config.settings import Settings, for_action
from ..core.cycles import editing, root_motion
from ..core.cycles.options import RootOptions
from ..core.data.clip import Clip
from ..core.data.errors import CannotFix, InputError
from ..core.data.report import ClipReport
from ..core.repair import floor_shifts
from ..core.repair.options import FixOptions
from ..core.subject import Subject
from ..formats import animated, registry, transfer
from ..formats.companions import Destination
from . import native, outputs, verifying
from .edits import Change, Edit, changes_of, of_clip
from .verifying import NotAsReportedError

if TYPE_CHECKING:
    from .documents import Finish


class ImportedFile:
    def __init__(self, path: Path, selection: Selection, settings: Settings) -> None:
        self.path, self._selection, self._settings = path, selection, settings
        self._opened = importers.load(path)
        file = self._opened.file
        self.needs: Sequence[str] = [*map(str, file.companions() if file else outputs.companions(path))]
        self._origins: list[transfer.Origin | None] = []  # of each edited clip
        self._new_roots: dict[str, list[int]] = {}  # by the name of each added root joint, the nodes under it

    def subjects(self) -> list[Subject]:
        return [comparing.subject_of(self._opened.scene, take, self._settings) for take in self._takes()]

    def check(self, finish: Finish) -> list[ClipReport]:
        return [inspection.check_take(self._opened.scene, take, self._settings, finish) for take in self._takes()]

    def edit(self, options: FixOptions) -> list[Edit]:
        if options.root_motion:
            self._add_roots(options.root_motion)
        edits, sampled = [], {}
        for at, take in enumerate(self._takes()):
            self._origins.append(take.origin)
            clip, settings = self._sampled(take), self._settings_of(take)
            edit = of_clip(clip, settings, options)
            if clip.skeleton.character:  # it may share poses with the others
                sampled[at] = clip, settings  # to sample it again, the rig would be read anew
            if edit.conversion and edit.conversion.bone in self._new_roots:
                edit = replace(edit, conversion=root_motion.with_new_root(edit.conversion))
            edits.append(edit)
        for shift in floor_shifts.planned([edit.standing for edit in edits], options):
            with suppress(CannotFix):
                moved = {at: of_clip(*sampled[at], options, shift) for at in shift.members}
                if all(floor_shifts.is_sound(edit.repairs) for edit in moved.values()):
                    edits = [moved.get(at, edit) for at, edit in enumerate(edits)]
        animations = [origin.animation for origin in self._origins if origin]
        if options.conversion and len(set(animations)) < len(animations):
            raise InputError("Several armatures share an animation here; choose one with --armature")
        return edits

    def _add_roots(self, options: RootOptions) -> None:
        """Opens the file again with a root joint for each rig that needs one."""
        rooted = set()
        for take in self._takes() if options.to == "root" and not options.bone else ():
            if take.rig.name in rooted or not take.origin or not take.file:
                continue
            subject = Subject(self._sampled(take), self._settings_of(take))
            nodes, top = take.origin.bone_nodes(subject.clip), subject.body.tree.members[0]
            if editing.above_body(subject):
                rooted.add(take.rig.name)
            with suppress(InputError):  # the clip's own edit says why
                if top in nodes and root_motion.needs_root(subject, options):
                    rooted.add(take.rig.name)
                    name, parents = root_motion.root_name([*take.file.names(), *self._new_roots]), take.file.parents
                    self._new_roots[name] = [node for node in nodes.values() if parents[node] == parents[nodes[top]]]
        if self._new_roots:
            self._opened = importers.load(self.path, curves=self._with_roots)

    def _with_roots(self, path: Path) -> animated.File:
        file = _curves_of(path)
        for name, nodes in self._new_roots.items():
            file.add_root(nodes, name)
        return file

    def write(self, edits: Sequence[Edit], draft: Path, destination: Destination) -> None:
        changes = changes_of(edits)
        if not changes:
            outputs.write_unchanged(self.path, draft, destination)
            return
        file = self._with_roots(self.path)
        file.carry_companions(destination)
        if any(change.rows is not None for change in changes.values()):
            file, changes = self._cut(file, changes, draft)
        original, moved = file.digests(), set[tuple[int, int]]()
        for at, change in changes.items():
            try:
                origin = self._origin(at)
                nodes = transfer.transfer(file, origin, change.before, change.after, change.leg_length)
            except InputError as error:
                raise NotAsReportedError(str(error), {at: str(error)}) from error
            moved.update((origin.animation, node) for node in nodes)
        file.write(draft)
        written = _curves_of(draft).digests()
        verifying.require_curves(written, original, {name for name in (*written, *original) if name[:2] in moved})

    def read_back(self, edits: Sequence[Edit], draft: Path) -> Iterator[tuple[int, Clip]]:
        """After a fix it imports only the changed clips. What they share with the others is known from before."""
        if not (changes := changes_of(edits)):
            return
        origins = {at: self._origin(at) for at in changes}
        # Only the whole set shows whether a channel still lacks its keys.
        is_whole = any(
            edits[at].conversion or change.before.unkeyed != change.after.unkeyed for at, change in changes.items()
        )
        self._opened = importers.load(draft, only=None if is_whole else {o.animation for o in origins.values()})
        for take in self._takes():
            for at in (at for at, origin in origins.items() if origin == take.origin):
                clip, known = self._sampled(take), changes[at].after
                skeleton = replace(clip.skeleton, character=known.skeleton.character)
                yield at, clip if is_whole else replace(clip, skeleton=skeleton, unkeyed=known.unkeyed)

    def recover(self, edits: Sequence[Edit], error: NotAsReportedError) -> list[Edit]:
        """A clip whose fixes cannot be written stays as it is, so that the file's other clips are still fixed."""
        if not error.clips or any(edit.conversion for edit in edits):
            raise error
        return [edit.withdrawn(error.clips[at]) if at in error.clips else edit for at, edit in enumerate(edits)]

    def _cut(
        self, file: animated.File, changes: dict[int, Change], draft: Path
    ) -> tuple[animated.File, dict[int, Change]]:
        """Cuts the curves of loops to their ranges. Returns that file, and the changes that are left to make in it."""
        for at, change in changes.items():
            origin, clip = self._origin(at), change.before
            times = (clip.frames[change.rows] - origin.first_frame) / clip.fps
            file.cut(origin.animation, times, np.arange(len(times)) / clip.sample_rate)
        file.write(draft)
        self._opened, left = importers.load(draft), {}
        for at, take in enumerate(self._takes()):
            if at in changes:
                self._origins[at], cut, wanted = take.origin, self._sampled(take), changes[at].after
                if len(cut.frames) != len(wanted.frames):
                    raise NotAsReportedError(f"As written, '{cut.action}' would have other frames")
                after = replace(cut, positions=wanted.positions, rotations=wanted.rotations)
                left[at] = replace(changes[at], before=cut, after=after)
        return _curves_of(draft), left

    def _origin(self, at: int) -> transfer.Origin:
        origin = self._origins[at]
        if origin is None:
            raise InputError("The clip cannot be told among the file's own curves")
        return origin

    def _takes(self) -> Iterator[Take]:
        return clips.takes_in(self._opened, self._selection)

    def _settings_of(self, take: Take) -> Settings:
        return for_action(self._settings, inspection.action_of(take))

    def _sampled(self, take: Take) -> Clip:
        return inspection.sampled(self._opened.scene, take, self._settings_of(take))


class UsdFile(ImportedFile):
    """A stage can only be checked. A fix copies it."""

    def __init__(self, path: Path, selection: Selection, settings: Settings) -> None:
        super().__init__(path, selection, settings)
        self.needs = importers.usd_layers(path)

    def write(self, edits: Sequence[Edit], draft: Path, destination: Destination) -> None:
        importers.usd_module().write_copy(self.path, draft, destination)

    def edit(self, options: FixOptions) -> list[Edit]:
        if options.conversion:
            raise native.unwritable(self.path)
        note = "Nothing was fixed, since USD can only be checked; fix the scene that it came from"
        return [Edit(report=report, notes=(note,)) for report in self.check(lambda _, report: report)]


def _curves_of(path: Path) -> animated.File:
    opener = registry.of(path).curves
    assert opener
    try:
        return opener(path)
    except InputError:
        raise
    except registry.DAMAGE as error:
        raise InputError(f"The file is damaged, so its curves cannot be changed in place ({error})") from error
