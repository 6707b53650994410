"""BVH as exporters and editors save it."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from example import defects, gait
from example.bvh import TO_Y_UP, bvh_text
from motion_quality import api
from motion_quality.api import InputError
from motion_quality.core.math import quaternion
from motion_quality.formats.bvh import reader as bvh
from motion_quality.formats.bvh import writer

pytestmark = pytest.mark.no_blender

WALK = gait.walk(30, 0.3)
TEXT = bvh_text(WALK)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "take.bvh"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bvh.parse(path.read_bytes(), path.stem).clip

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\n\n").replace(" ", "\t"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        re.sub(r"(\d)\.(\d)", r"\1,\2", TEXT),
        re.sub(r"\n\s*\{", " {", TEXT),
        re.sub("HIERARCHY|JOINT|OFFSET|CHANNELS|MOTION|rotation", lambda word: word[0].swapcase(), TEXT),
        TEXT.rstrip() + "\x1a",
    ],
    ids=lambda content: "",
)
def test_every_spelling_gives_the_true_pose(read, content):
    clip = read(content)
    positions = clip.positions[:, [clip.skeleton.names.index(name) for name in gait.NAMES]]
    assert np.allclose(positions, quaternion.rotate(TO_Y_UP, WALK.world()[0]) * 100, atol=0.01)
    assert (clip.fps, clip.frames[0], clip.notes) == (30, 1, ())


@pytest.mark.parametrize(("frame_time", "rate"), [("0.008333", 120), (".0333333", 30), ("0.0333667", 29.97)])
def test_rate(read, frame_time, rate):
    assert read(TEXT.replace("0.0333333", frame_time)).fps == pytest.approx(rate, abs=1e-3)


def test_names_keep_spaces_and_accents_and_become_unique(read):
    text = TEXT.replace("JOINT Head", "JOINT Tête haute").replace("JOINT Neck", "JOINT Chest")
    assert read(text.encode("latin-1")).skeleton.names[2:5] == ("Chest", "Chest.001", "Tête haute")


@pytest.mark.parametrize(
    ("content", "frames", "note"),
    [
        (TEXT.replace("Frames: 10", "Frames: 99"), 10, "says 99 frames"),
        (TEXT[:-40], 9, "cut short"),
        (TEXT[: TEXT.rindex(" ")] + " nan\n", 10, "Toe.R are not numbers"),
    ],
    ids=["count", "cut", "nan"],
)
def test_small_faults_are_read_with_a_note(read, content, frames, note):
    clip = read(content)
    assert len(clip.frames) == frames
    assert note in clip.notes[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("<html>", "not BVH"),
        (TEXT[: TEXT.index("MOTION")], "no MOTION"),
        (TEXT.replace("0.0333333", "0"), "frame time of 0"),
        (TEXT.replace("Xposition", "Wposition"), "Line 5 has the unknown channel 'Wposition'"),
        (TEXT.replace("}\nMOTION", "MOTION"), "braces"),
        (TEXT.replace("0.0333333\n", "0.0333333\n1 2\n"), r"Line \d+ has 2 values, but the hierarchy has 66"),
        (TEXT[: TEXT.rindex(" ")] + " x\n", "'x' where a number belongs"),
    ],
    ids=lambda value: value[:12],
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@given(st.integers(0, len(TEXT)), st.integers(0, 60), st.text("{}\n -.9eJOINT", max_size=4))
def test_damage_is_read_or_refused_but_never_crashes(read, at, cut, put):
    with suppress(InputError):
        assert np.isfinite(read(TEXT[:at] + put + TEXT[at + cut :]).positions).all()


def test_the_angles_of_a_mended_row_follow_on_from_its_neighbors():
    head = "HIERARCHY\nROOT a\n{\nCHANNELS 3 Zrotation Xrotation Yrotation\n}\nMOTION\nFrames: 5\nFrame Time: 0.1\n"
    sound, spiked = (
        bvh.parse(f"{head}0 0 0\n1 0 0\n{row}\n3 0 0\n4 0 0\n".encode(), "") for row in ("2 0 0", "170 80 170")
    )
    written = bvh.parse(writer.write(spiked, [(replace(sound.clip, faults=spiked.clip.faults), 1.0)]), "")
    assert written.rows == pytest.approx(sound.rows, abs=1e-4)


def test_a_fix_near_a_wrap_keeps_the_angles_within_the_turn_that_the_file_keeps_to():
    head = "HIERARCHY\nROOT a\n{\nCHANNELS 3 Zrotation Xrotation Yrotation\n}\nMOTION\nFrames: 6\nFrame Time: 0.1\n"
    old, new = (
        bvh.parse((head + "".join(f"{angle} 0 0\n" for angle in angles)).encode(), "")
        for angles in ([160, 170, 179, -170, -160, -150], [160, 172, -172, -166, -160, -150])
    )
    written = bvh.parse(writer.write(old, [(replace(new.clip, faults=old.clip.faults), 1.0)]), "")
    assert written.rows == pytest.approx(new.rows, abs=1e-4)


def test_comment_lines_are_passed_over_and_kept_by_a_fix(tmp_path):
    plain = bvh_text(defects.spiked(gait.walk(30, 3), "Head", 1, 25))
    lines = plain.splitlines()
    for at, comment in ((-5, "; a note"), (-92, "// 91 frames follow"), (4, "\t# the hips"), (0, "# exported by hand")):
        lines.insert(at, comment)
    (source := tmp_path / "a.bvh").write_text("\n".join(lines))
    assert np.array_equal(bvh.read(source).rows, bvh.parse(plain.encode(), "").rows)
    api.fix(source, output=tmp_path / "b.bvh", settings=api.Settings(only=["pop"]))
    assert sum(a != b for a, b in zip(lines, (tmp_path / "b.bvh").read_text().splitlines(), strict=True)) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "shift_jis"])
def test_a_fix_keeps_every_byte_of_the_other_rows(encoding):
    name = "左足" if encoding == "shift_jis" else "Tête"
    sound, spiked = (
        (bvh_text(walk).replace("Neck", name) + f"# {name}").replace("\n", "\r\n").encode(encoding)
        for walk in (WALK, defects.spiked(WALK, "Head", 0.1, 25))
    )
    document = bvh.parse(spiked, "")
    assert (name in document.clip.skeleton.names) == (encoding != "shift_jis")
    written = writer.write(document, [(bvh.parse(sound, "").clip, 1.0)])
    assert sum(old != new for old, new in zip(spiked.split(b"\n"), written.split(b"\n"), strict=True)) == 1


def test_scale_channels_stretch_the_children_and_a_fix_allows_for_them():
    def parsed(row):
        joints = (
            "ROOT a { OFFSET 0 0 0 \nCHANNELS 4 Zrotation Xscale Yscale Zscale \nJOINT b { OFFSET 1 0 0 \n"
            "CHANNELS 4 Xposition Yposition Zposition Zrotation \nJOINT c { OFFSET 1 0 0 \nCHANNELS 0 } } }"
        )
        return bvh.parse(f"HIERARCHY\n{joints}\nMOTION\nFrames: 1\nFrame Time: 0.1\n{row}\n".encode(), "")

    scaled, shifted = parsed("90 2 3 1 1 0 0 90"), parsed("90 2 3 1 1.5 0 0 90")
    assert scaled.clip.positions[0] == pytest.approx(np.array([[0, 0, 0], [0, 2, 0], [-3, 2, 0]]))
    assert bvh.parse(writer.write(scaled, [(shifted.clip, 1.0)]), "").rows == pytest.approx(shifted.rows)
