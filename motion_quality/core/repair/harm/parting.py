"""A hand must stay on what it touches."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...math import spans
from ...math.arrays import length
from ...touch import anchors, keeping
from ...touch.keeping import Intent
from .model import Change, Harm

PARTED_CM = 2.0  # a palm rolls by this much on what it holds
OFF_BODY_CM = 4.0  # a hand that only rests on the body may shift this far on it


def worsened(change: Change, intent: Intent) -> Iterator[Harm]:
    rows = change.rows
    for touch, way in keeping.strays(change.before, rows, anchors.world_of(change.new), intent):
        sizes = (length(way) * spans.to_mask([touch.span], rows.stop)[rows])[:, None]
        allowed = np.full(sizes.shape, OFF_BODY_CM if touch.anchor.kind == "body" else PARTED_CM)
        yield from change.over("parted", [touch.hand], np.zeros(sizes.shape), sizes, allowed)
