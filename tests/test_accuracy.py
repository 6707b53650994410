"""scripts/accuracy.py counts rightly, and its switches reach the product."""

import numpy as np
import pytest

from example import defects, gait
from scoring import __main__ as accuracy
from scoring import cast, labels
from walks import write_bvh

LABELS = """file,action,check,bone,frame_start,frame_end,verdict,cause
a.bvh,,,,,,sound,
a.bvh,,pop,Neck|Head,31,31,real,
a.bvh,,jitter,,5,15,missed,
b.bvh,b,pop,Head,61,61,false,
"""


def measured(folder, *options):
    (scratch := folder / "scratch").mkdir(exist_ok=True)
    return accuracy.measured(accuracy.parsed([str(folder), *options]), scratch)


@pytest.fixture
def folder(tmp_path):
    for name in ("a.bvh", "b.bvh"):
        write_bvh(tmp_path / name, defects.spiked(defects.spiked(gait.walk(30, 3), "Head", 1, 25), "Head", 2, 25))
    (tmp_path / "labels.csv").write_text(LABELS)
    return tmp_path


@pytest.mark.no_blender
def test_each_outcome_is_counted_and_a_switch_shows_what_it_costs(folder):
    lines = measured(folder, "--set", "core.checks.enabled=[CHECKS['freeze']]")
    assert lines[-2:] == [
        "As it is: 1 found, 1 missed, 2 false, 1 unlabelled",
        "Switched: 0 found, 2 missed, 0 false, 0 unlabelled",
    ]


@pytest.mark.no_blender
def test_a_switched_constant_reaches_what_is_derived_from_it(tmp_path):
    (module := tmp_path / "rules.py").write_text("LOW, HIGH = 1, 2\nWIDTH = HIGH - LOW\n")
    accuracy.switches.apply(tmp_path, "rules.HIGH=5")
    exec(module.read_text(), names := {})
    assert names["WIDTH"] == 4
    with pytest.raises(ValueError, match="defines no 'HIHG'"):
        accuracy.switches.apply(tmp_path, "rules.HIHG=5")


@pytest.mark.parametrize("name", ["short_legged", "four_legged"])
def test_a_creatures_sound_walk_keeps_its_feet_planted(name):
    walk = cast.CAST[name].move(30, 2.4, {})
    toes = walk.world()[0][:, [at for at, bone in enumerate(walk.bones.names) if bone.startswith("Toe")]]
    is_still = np.linalg.norm(np.diff(toes, axis=0), axis=2) < 1e-4
    assert (is_still.mean(axis=0) > 0.45).all() and toes[..., 2].min() > 0


def test_the_cast_is_a_labelled_folder(scene, tmp_path):
    cast.write(tmp_path, ["legless"], seed=0)
    outcomes = accuracy.scored(tmp_path, accuracy.PACKAGE, ["--only", "freeze", "--jobs", "1"])
    assert [(outcome.kind, outcome.check) for outcome in outcomes] == [
        ("missed", check) for check in ("ground_penetration", "floating", "pop", "jitter")
    ]
    assert sum(label.verdict == "sound" for label in labels.read(tmp_path)) == 5
