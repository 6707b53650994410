"""The NLA, hand-set keys, modifiers, cycles and profiles."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import scenes
from example import character, defects, gait
from keyed import all_keys, changed, curve, heads, thin_out, wander
from motion_quality import api
from motion_quality.blender.animation import actions
from motion_quality.blender.sampling import sampler
from motion_quality.core.analysis.run import analyze
from motion_quality.core.config.profiles import PROFILES
from scenes import assert_found_and_fixed, warnings_of
from walks import check, defects_in, kinds

SOUND = gait.walk(30, 4)
SLIDING = gait.walk(30, 4, {"L": defects.slide("L", 1, 0.07)})
PLANTED = np.arange(42, 57)


def in_place(walk):
    return replace(walk, root=walk.root * [1, 0, 1])


def push_down(rig, start=1, lane=None, **options):
    data = rig.animation_data
    track = actions.active_track(rig)
    strip = (lane or data.nla_tracks.new()).strips.new(track.action.name, start, track.action)
    if track.slot:
        strip.action_slot = track.slot
    data.action = None
    for name, value in options.items():
        setattr(strip, name, value)
    return strip


def borrow(rig, walk, name):
    """Makes another walk the rig's active action."""
    other = character.rig(walk)
    track = actions.active_track(other)
    bpy.data.objects.remove(other)
    track.action.name, rig.animation_data.action = name, track.action
    if track.slot:
        rig.animation_data.action_slot = track.slot


@pytest.mark.parametrize(
    ("start", "scale", "reverse"), [(101, 1, False), (-20, 1.3, False), (1, 0.8, False), (1, 1, True)]
)
def test_a_strip_is_found_in_scene_time_and_fixed_in_its_own(scene, start, scale, reverse):
    rig = character.rig(defects.spiked(SOUND, "Head", 1, 15))
    push_down(rig, start, scale=scale, use_reverse=reverse)
    rig.animation_data.nla_tracks.new().strips.new("Empty", 1, bpy.data.actions.new("Empty")).action = None
    before = all_keys(rig)
    assert defects_in(api.check_armature(rig))[0].frame_worst == pytest.approx(
        start + scale * (90 if reverse else 30), abs=0.01
    )
    assert kinds(api.fix_armature(rig)) == warnings_of(rig) == []
    assert {frame for frames in changed(before, all_keys(rig)).values() for frame in frames} == {31}


def test_a_slide_in_an_offset_and_scaled_strip():
    def make(damaged):
        rig = character.rig(SLIDING if damaged else SOUND)
        push_down(rig, 101, scale=1.5)
        return rig

    assert_found_and_fixed(make, [("foot_slide", "Foot.L")], ["Toe.L"], frames=101 + 1.5 * (PLANTED - 1))


@pytest.mark.parametrize("way", ["strip", "modifier"])
@pytest.mark.parametrize("at", [0.5, 0.0])
def test_a_repeat_is_fixed_once_for_all(way, at):
    def make(damaged):
        walk = defects.spiked(in_place(gait.walk(30, gait.CYCLE_S)), "UpperArm.L", at, 15 * damaged)
        rig = character.rig(replace(walk, turns=walk.turns[np.arange(37) % 36]))
        if way == "strip":
            push_down(rig, repeat=3)
            return rig
        for each in actions.active_track(rig).curves:
            each.modifiers.new("CYCLES")
        action = rig.animation_data.action
        action.use_frame_range, action.frame_start, action.frame_end = True, 1, 109
        return rig

    assert_found_and_fixed(make, [("pop", "UpperArm.L")] * (3 if at else 4), ["Hand.L"])


@pytest.mark.parametrize("culprit", ["Walk", "Nod"])
@pytest.mark.parametrize("way", ["active", "strip", "tweak"])
def test_a_fix_goes_to_the_layer_that_holds_the_fault(culprit, way):
    def make(damaged):
        rig = character.rig(defects.spiked(SOUND, "Chest", 2, 15 * (damaged and culprit == "Walk")))
        base, data = push_down(rig), rig.animation_data
        angles = 0.1 * np.sin(np.arange(121) / 9) + 0.4 * (np.arange(121) == 60) * (damaged and culprit == "Nod")
        scenes.key(rig, 'pose.bones["Chest"].rotation_quaternion', gait.about(gait.Z, angles))
        data.action.name, data.action_blend_type, data.action_influence = "Nod", "COMBINE", 0.7
        if way != "active":
            top = push_down(rig, blend_type="COMBINE")
        if way == "tweak":
            chosen = base if culprit == "Walk" else top
            data.nla_tracks.active, chosen.select = data.nla_tracks[culprit == "Nod"], True
            tweak(rig, chosen)
        make.before = all_keys(rig)
        return rig

    rig, _ = assert_found_and_fixed(make, [("pop", "Chest")], ["Head"], within_cm=0.5)
    assert {action for action, *_ in changed(make.before, all_keys(rig))} == {culprit}


def tweak(rig, chosen):
    for lane in rig.animation_data.nla_tracks:
        for strip in lane.strips:
            lane.select = strip.select = strip == chosen
    rig.animation_data.use_tweak_mode = True


def test_a_slide_in_a_cross_fade_and_one_in_the_later_strip():
    def make(damaged):
        first, second = defects.slide("L", 1, 0.07 * damaged), defects.slide("L", 3, 0.07 * damaged)
        rig = character.rig(gait.walk(30, 5, {"L": first}))
        push_down(rig)
        borrow(rig, gait.walk(30, 5, {"L": lambda t: first(t) + second(t)}), "Later")
        push_down(rig, blend_in=80)
        return rig

    assert_found_and_fixed(make, [("foot_slide", "Foot.L")] * 2, ["Toe.L"], frames=[*PLANTED, *PLANTED + 72])


def test_a_jump_between_two_strips_is_spread_over_both(scene):
    rig = character.rig(in_place(gait.walk(30, 2.4 - 1 / 30)))
    push_down(rig)
    borrow(rig, defects.stepped(in_place(gait.walk(30, 2.4)), "Head", 0, 20), "Later")
    push_down(rig, 73, rig.animation_data.nla_tracks[0])
    before = all_keys(rig)
    assert warnings_of(rig) == [("pop", "Head")]
    assert kinds(api.fix_armature(rig)) == warnings_of(rig) == []
    assert {action for action, *_ in changed(before, all_keys(rig))} == {"Walk", "Later"}


def test_a_slide_between_sparse_bezier_keys():
    def make(damaged):
        rig = character.rig(SLIDING if damaged else SOUND)
        thin_out(rig, 3)
        return rig

    _, before = assert_found_and_fixed(make, [("foot_slide", "Foot.L")], ["Toe.L"], within_cm=1.5, frames=PLANTED[:-2])
    assert before.profile == "game"


def test_stepped_blocking_is_one_note_and_a_sunken_pose_still_counts(scene):
    rig = character.rig(SOUND)
    thin_out(rig, 6)
    for each in actions.active_track(rig).curves:
        each.keyframe_points.foreach_set("interpolation", [0] * len(each.keyframe_points))
    report = api.check_armature(rig)
    assert [(each.severity, each.message[:16], each.fixes) for each in defects_in(report)] == [
        ("info", "Stepped blocking", ())
    ]
    assert (report.profile, api.fix_armature(rig).repairs) == ("stylized", ())
    curve(rig, "Hips", "location", 1).keyframe_points[10].co.y -= 0.1
    assert [check for check, _ in warnings_of(rig)] == ["ground_penetration"]
    api.fix_armature(rig)
    assert heads(rig, range(61, 67), ["Toe.L", "Toe.R"])[..., 2].min() > 0.015
    assert {len(each) for each in all_keys(rig).values()} == {21}


@pytest.mark.parametrize("is_on_strip", [False, True])
def test_a_stepped_modifier_is_sampled_on_its_steps_like_constant_keys(scene, is_on_strip):
    rig = character.rig(defects.raised(SOUND, 1.5, 2.5, 0.1))
    if is_on_strip:
        data, window = rig.animation_data, bpy.context.window_manager.windows[0]
        strip, data.action = data.nla_tracks.new().strips.new("Walk", 1, data.action), None
        area = window.screen.areas[0]
        area.type, strip.select = "NLA_EDITOR", True
        rig.select_set(True)
        with bpy.context.temp_override(window=window, area=area):
            bpy.ops.nla.fmodifier_add(type="STEPPED", only_active=False)
        modifiers = strip.modifiers
    else:
        modifiers = [fcurve.modifiers.new("STEPPED") for fcurve in actions.active_track(rig).curves]
    for modifier in modifiers:
        modifier.frame_step, modifier.frame_offset = 3, 1
    assert sampler.sample(scene, rig).frames.tolist() == list(range(1, 122, 3))
    assert {check for check, _ in warnings_of(rig)} == {"floating"}


def test_a_key_between_evenly_spaced_ones_is_sampled(scene):
    thin_out(rig := character.rig(SOUND), 3)
    curve(rig, "Head").keyframe_points.insert(59, 0.3)
    assert 59 in sampler.sample(scene, rig).frames


def test_baked_blocking_is_a_note_too():
    held = np.arange(121) // 6 * 6
    report = check(replace(SOUND, root=SOUND.root[held], turns=SOUND.turns[held]))
    assert [(each.check, each.severity) for each in defects_in(report)] == [("pop", "info")]


def test_pops_on_a_still_pose_and_a_long_stutter_are_no_blocking():
    walk = replace(SOUND, root=SOUND.root[[0] * 121], turns=SOUND.turns[[0] * 121])
    for at in (1, 2, 3):
        walk = defects.spiked(walk, "Head", at, 15)
    assert kinds(check(walk, profile="game")) == [("pop", "Head")] * 3
    shown = np.where((np.arange(121) >= 36) & (np.arange(121) < 66), np.arange(121) // 6 * 6, np.arange(121))
    assert kinds(check(replace(SOUND, root=SOUND.root[shown], turns=SOUND.turns[shown]))) == [("freeze", None)]


def test_the_shaking_of_a_noise_modifier_is_found_and_countered(scene):
    def shaking():
        return np.abs(np.diff(heads(rig, range(42, 78), ["Hand.L"]), 4, axis=0)).mean()

    rig = character.rig(SOUND)
    noise = curve(rig, "Forearm.L").modifiers.new("NOISE")
    noise.scale, noise.strength, noise.use_restricted_range = 0.37, 0.5, True
    noise.frame_end, noise.frame_start = 80, 40
    before = shaking()
    assert warnings_of(rig) == [("jitter", "Forearm.L")]
    assert kinds(api.fix_armature(rig)) == []
    assert shaking() < before / 4


@pytest.mark.parametrize("side", ["L", "R"])  # the right foot is down across the seam
def test_a_slide_in_a_cycle_is_fixed_against_the_ground_speed_and_the_loop_stays_closed(scene, side):
    walk = in_place(gait.walk(30, 3.6, {side: lambda t: sum(defects.slide(side, step, 0.07)(t) for step in range(3))}))
    rig = character.rig(replace(walk, root=walk.root[40:77], turns=walk.turns[40:77]))
    report = api.check_armature(rig)
    assert (report.profile, kinds(report)) == ("game", [("foot_slide", f"Foot.{side}")])
    assert report.body.ground_speed == pytest.approx(gait.STRIDE_M / gait.CYCLE_S, rel=0.05)
    assert kinds(api.fix_armature(rig)) == []
    assert np.abs(np.subtract(*heads(rig, (1, 37)))).max() < 1e-4
    frames = np.arange(2, 16) + 18 * (side == "R")
    on_belt = heads(rig, frames, [f"Toe.{side}"])[:, 0] - np.outer(frames, gait.Y) * gait.STRIDE_M / gait.CYCLE_S / 30
    assert wander(on_belt) < 1.5


@pytest.mark.parametrize("profile", PROFILES)
def test_no_profile_excuses_a_plain_defect(profile):
    walk = defects.spiked(gait.walk(30, 6, {"L": defects.slide("L", 1, 0.05)}), "Forearm.L", 3, 15)
    report = check(defects.shaken(defects.raised(walk, 3.8, 4, -0.05), "Spine", 4.8, 5.8, 1.5), profile=profile)
    assert [check for check, _ in kinds(report)] == ["foot_slide", "pop", "ground_penetration", "jitter"]
    assert (report.profile, kinds(check(SOUND, profile=profile))) == (profile, [])


def test_hand_keyed_motion_may_snap():
    snap = np.interp(np.arange(121), [58, 59, 60, 61, 62, 64], [0, 3, 8, 50, 56, 60])
    walk = defects.turned(SOUND, "UpperArm.L", np.outer(snap, -gait.X))
    assert [kinds(check(walk, profile=profile)) for profile in ("mocap", "game")] == [[("pop", "UpperArm.L")], []]


@pytest.mark.parametrize("is_skinned", [False, True])
def test_the_automatic_limits_pass_smoothly_from_game_to_capture(scene, is_skinned):
    walk = defects.spiked(gait.walk(30, 6.5), "Head", 0.5, 25)
    rig = character.rig(defects.turned(walk, "Spine", np.outer(walk.times, 5 * gait.Z)))  # so that no part of it loops
    if is_skinned:
        character.skin(rig)
    clip = sampler.sample(scene, rig, actions.active_track(rig))
    reports = []
    for rows in map(slice, range(55, 190, 6)):
        part = replace(clip, frames=clip.frames[rows], positions=clip.positions[rows], rotations=clip.rotations[rows])
        reports.append(analyze(part, api.Settings(only=["pop"])))
    limits = np.array([report.findings[0].limit for report in reports])
    assert (limits[0], limits[-1], reports[0].profile, reports[-1].profile) == (2, 0.8, "game", "mocap")
    assert np.abs(np.diff(limits)).max() < 0.15
