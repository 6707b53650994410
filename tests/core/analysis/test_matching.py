"""The one matcher behind ignores, baselines, comparisons and the proof of a fix."""

from dataclasses import replace

import pytest

from motion_quality.core.analysis.matching import Occurrence, Place, closest, is_known
from motion_quality.core.checks import CHECKS

EARLIER = Occurrence("Foot", ("Shin", "Foot"), 10, 20, 10.0)


@pytest.mark.parametrize(
    ("check", "change", "expected"),
    [
        ("foot_slide", {"value": 12.0, "start": 13, "end": 23}, True),
        ("foot_slide", {"value": 5.0}, True),
        ("foot_slide", {"value": 14.0}, False),
        ("low_sample_rate", {"value": 14.0}, True),
        ("low_sample_rate", {"value": 5.0}, False),
        ("foot_slide", {"start": 18, "end": 30}, False),
        ("foot_slide", {"start": 15, "end": 15}, True),
        ("foot_slide", {"start": 25, "end": 25}, False),
        ("foot_slide", {"bone": "Shin"}, True),
        ("foot_slide", {"bone": "Hand", "bones": ("Hand",)}, False),
        ("foot_slide", {"bone": None}, False),
    ],
)
def test_what_counts_as_seen_before(check, change, expected):
    assert is_known(CHECKS[check], replace(EARLIER, **change), [EARLIER], slack=1) == expected


def test_a_note_does_not_cover_a_warning():
    note = replace(EARLIER, is_note=True)
    assert is_known(CHECKS["pop"], note, [EARLIER], 0) and not is_known(CHECKS["pop"], EARLIER, [note], 0)


def test_several_findings_cover_one_together_and_overlaps_count_once():
    first, second = replace(EARLIER, end=13), replace(EARLIER, start=17)
    assert is_known(CHECKS["pop"], EARLIER, [first, second], 0)
    assert not is_known(CHECKS["pop"], EARLIER, [first, first], 0)


def test_the_closest_place_has_the_same_check_and_bone_and_shares_the_most_frames():
    rows = ("pop", "Head", 8, 11), ("pop", "Hand", 10, 20), ("jitter", "Head", 10, 20), ("pop", "Head", 14, 30)
    places = [Place(*row) for row in rows]
    found = [closest(Place("pop", "Head", *frames), places) for frames in ((10, 20), (11, 11), (12, 13))]
    assert found == [3, 0, None]
