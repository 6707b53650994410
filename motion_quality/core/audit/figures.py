"""Each measurement and published metric by folder, as a paper tabulates them."""

from __future__ import annotations

import os
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from ..data.report import ClipReport
from ..math.arrays import TINY

OWN = ("median_slide_cm", "worst_slide_cm", "deepest_penetration_cm", "worst_noise_mm", "effective_sample_rate")
PUBLISHED = (
    "gmd_skate_ratio",
    "kimodo_skate_ratio",
    "physdiff_penetrate_mm",
    "physdiff_float_mm",
    "edge_pfc",
    "stablemotion_jitter",
)
POOLED = "stablemotion_jitter"  # its source takes the mean over all frames, and not over clips
UNPOOLED_S = 3 / 20  # of each clip; a third difference at 20 fps is three frames shorter
DECIMALS = 4


@dataclass(frozen=True, slots=True)
class Measured:
    """One clip's figures, without those that it lacks."""

    path: str
    seconds: float
    figures: Mapping[str, float]


@dataclass(frozen=True)
class Figure:
    mean: float
    sd: float  # between the clips
    clips: int  # that have it


@dataclass(frozen=True)
class Row:
    folder: str
    clips: int
    seconds: float
    figures: dict[str, Figure]


def of_clip(clip: ClipReport) -> dict[str, float]:
    if not (measured := clip.measurements):
        return {}
    slides = [footfall.slide_cm for footfall in measured.footfalls]
    figures = vars(measured) | {
        "median_slide_cm": statistics.median(slides) if slides else None,
        "worst_slide_cm": max(slides, default=None),
        "worst_noise_mm": max(measured.noise_mm.values(), default=None),
    }
    return {name: value for name in (*OWN, *PUBLISHED) if (value := figures[name]) is not None}


def by_folder(clips: Iterable[Measured]) -> list[Row]:
    """A row for each folder with all that lies in and below it, the outermost folders first.

    So a generator that writes each sample into a folder of its own still gets one row. The folder that holds everything
    gets none, unless it has clips of its own, and neither does one that only leads to another.
    """
    held: dict[PurePath, list[Measured]] = defaultdict(list)
    direct: set[PurePath] = set()
    for clip in clips:
        direct.add(folder := PurePath(os.path.dirname(clip.path)))
        for above in (folder, *folder.parents):
            held[above].append(clip)
    leading = {
        folder.parent
        for folder, within in held.items()
        if folder.name and len(held.get(folder.parent, ())) == len(within)
    }
    total = sum(len(within) for folder, within in held.items() if not folder.name)
    shown = {
        folder for folder, within in held.items() if folder in direct or (folder not in leading and len(within) < total)
    }
    ranked = sorted(shown, key=lambda folder: (len(shown.intersection(folder.parents)), folder))
    return [
        Row(str(folder), len(within := held[folder]), sum(clip.seconds for clip in within), dict(_figures(within)))
        for folder in ranked
    ]


def _figures(clips: list[Measured]) -> Iterator[tuple[str, Figure]]:
    for name in (*OWN, *PUBLISHED):
        if having := [clip for clip in clips if name in clip.figures]:
            values = [clip.figures[name] for clip in having]
            mean = statistics.fmean(
                values, [max(clip.seconds - UNPOOLED_S, TINY) for clip in having] if name == POOLED else None
            )
            spread = statistics.stdev(values) if len(values) > 1 else 0.0
            yield name, Figure(round(mean, DECIMALS), round(spread, DECIMALS), len(having))
