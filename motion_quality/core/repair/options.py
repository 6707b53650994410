"""A call for Fix All or Clean Up Take from a script or the command line. It crosses to another process as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..cycles.options import Converting, ExportOptions, LoopOptions, ReduceOptions, RootOptions
from ..data.errors import InputError
from ..data.report import Repair
from ..fixes.base import BLEND_S, Tuning
from .clean_up import clean_up
from .fix_all import Scope, fix_all
from .session import Session
from .steps import Steps, finished


@dataclass(frozen=True, kw_only=True)
class FixOptions:
    output: str | None = None  # None writes no file
    frames: Sequence[float] | None = None
    strength: float = 1.0
    blend: float = BLEND_S
    exact: bool = False  # hand-keyed curves get as many keys as the corrections take
    checks: Sequence[str] | None = None  # Fix All takes only their findings
    is_clean_up: bool = False  # instead of Fix All
    keep_path: bool = False  # in a clean-up
    layer: bool | None = None  # in a scene, whether to write to a fix layer; None leaves it to the armature's setting
    reference: str | None = None  # the file from which lost contacts are restored
    loop: LoopOptions | None = None  # Make Loop instead of any fix
    root_motion: RootOptions | None = None  # or Root Motion
    reduce: ReduceOptions | None = None  # or Reduce Keys
    export: ExportOptions | None = None  # or Export Clips

    @property
    def conversion(self) -> Converting | None:
        return self.loop or self.root_motion or self.reduce

    def __post_init__(self) -> None:
        Tuning(strength=self.strength, blend=self.blend)
        if self.frames is not None and not (len(self.frames) == 2 and self.frames[0] <= self.frames[1]):
            raise InputError(f"The frames must be a first and a last one, in that order, not {tuple(self.frames)}")

    def carry_out(self, session: Session) -> list[Repair]:
        return finished(self.steps(session))

    def steps(self, session: Session) -> Steps[list[Repair]]:
        if self.is_clean_up:
            return clean_up(session, self.frames, self.strength, self.keep_path)
        scope = Scope(checks=self.checks, frames=(self.frames[0], self.frames[1]) if self.frames else None)
        return fix_all(session, scope, Tuning(strength=self.strength, blend=self.blend, is_exact=self.exact))
