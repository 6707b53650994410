"""A check has one name and a color of its own."""

import colorsys
import math
from itertools import combinations
from typing import get_args

from motion_quality.core.checks import CHECKS
from motion_quality.core.checks.base import Trait


def test_a_label_is_the_id_in_title_case():
    assert [each.label for each in CHECKS.values()] == [each.replace("_", " ").title() for each in CHECKS]


def test_no_defect_is_green():
    hues = {each.id: 360 * colorsys.rgb_to_hsv(*each.color)[0] for each in CHECKS.values()}
    assert [check for check, hue in hues.items() if 60 < hue < 185] == []


def test_no_two_checks_share_a_color():
    assert [(a.id, b.id) for a, b in combinations(CHECKS.values(), 2) if math.dist(a.color, b.color) < 0.12] == []


def test_every_trait_is_declared_by_some_check():
    declared = {trait for check in CHECKS.values() for trait in check.traits}
    assert declared == set(get_args(Trait)) - {"load_failure"}  # only the stand-in for a broken plug-in has that one
