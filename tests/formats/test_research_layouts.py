"""Each layout gives the same joints, and takes a fix back with all else kept."""

import copy
import gzip
import io
import json
import pickle
import types
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

import research_files as made
from example import gait
from motion_quality import api
from motion_quality.batch import native
from motion_quality.batch.jobs import Job
from motion_quality.core.config.selection import Selection
from motion_quality.core.math import quaternion
from motion_quality.core.repair.options import FixOptions
from motion_quality.formats.research import document, skeletons, vectors
from research_files import clips_in, joints_in, padded

pytestmark = pytest.mark.no_blender

POSES, TRANS = made.smpl_walk(20, 3, slide=0.1)
JOINTS, COUNT = made.joints_of(POSES, TRANS), len(POSES)
FROM_ORIGIN = JOINTS - JOINTS[0, 0] * [1, 0, 1]
X_JOINTS = made.joints_of(POSES, TRANS, pelvis=np.array([0, -0.36, 0.01]))
PARTS = {"global_orient": POSES[:, 0], "body_pose": POSES[:, 1:].reshape(COUNT, 63), "transl": TRANS}
AMASS = {"poses": padded(POSES, 52), "trans": TRANS, "betas": np.zeros(16), "mocap_framerate": 20.0}
MDM = {
    "motion": np.pad(JOINTS, ((0, 9), (0, 0), (0, 0)), "edge").transpose(1, 2, 0)[None],
    "lengths": np.array([COUNT]),
}
GVHMR = {"smpl_params_incam": PARTS | {"transl": 0 * TRANS}, "smpl_params_global": PARTS}


def npz(content):
    def write(path):
        with path.open("wb") as file:
            np.savez_compressed(file, **content)

    return write


def npy(content):
    return lambda path: np.save(path, content)


def raw(data):
    return lambda path: path.write_bytes(data)


# By file name: its writer, its joints, and its rate.
LAYOUTS = {
    "amass.npz": (npz(AMASS | {"gender": b"neutral", "meta": np.array({"a": print})}), JOINTS, 20),
    "smplx.npz": (
        npz({"poses": padded(POSES, 55), "root_orient": POSES[:, 0], "trans": TRANS, "mocap_frame_rate": 20}),
        X_JOINTS,
        20,
    ),
    "codec.smpl": (npz({"smplVersion": 0, "bodyPose": POSES, "bodyTranslation": TRANS, "frameRate": 20}), JOINTS, 20),
    "codec_7.smpl": (npz({"smplVersion": 7, "bodyPose": POSES, "bodyTranslation": TRANS}), X_JOINTS, 30),
    "named_x.npz": (npz(PARTS | {"surface_model_type": "smplx"}), X_JOINTS, 30),
    "face_x.npz": (npz(PARTS | {"expression": np.zeros((COUNT, 10))}), X_JOINTS, 30),
    "wham.pkl": (raw(pickle.dumps({np.int64(0): {"pose_world": padded(POSES, 24), "trans_world": TRANS}})), JOINTS, 30),
    "actions.npy": (npy(MDM | {"motion": MDM["motion"][:, [*range(22), 20, 21]]}), JOINTS, 20),
    "aist.pkl": (
        raw(
            pickle.dumps({"smpl_poses": padded(POSES, 24), "smpl_trans": 90 * TRANS, "smpl_scaling": np.array([90.0])})
        ),
        JOINTS,
        60,
    ),
    **{f"protocol{each}.pkl": (raw(pickle.dumps(AMASS, each)), JOINTS, 20) for each in range(6)},
    "matrices.pkl": (raw(pickle.dumps({"poses": made.matrices(POSES)[None], "trans": TRANS[None]})), JOINTS, 30),
    "nested.pkl": (raw(pickle.dumps({"fps": np.int64(20), "people": [{"params": PARTS}]})), JOINTS, 20),
    "joblib.pkl": (raw(made.joblib_bytes({"walk": AMASS})), JOINTS, 20),
    "joblib_zlib.pkl": (raw(zlib.compress(made.joblib_bytes(AMASS))), JOINTS, 20),
    "joblib_gzip.pkl": (raw(gzip.compress(made.joblib_bytes(AMASS))), JOINTS, 20),
    "gvhmr.pt": (raw(made.torch_bytes(GVHMR)), X_JOINTS, 30),
    "old_torch.pt": (raw(made.torch_bytes(PARTS, is_zip=False)), JOINTS, 30),
    "motion_x.npy": (npy(np.hstack([padded(POSES, 103), TRANS, np.zeros((COUNT, 10))])), X_JOINTS, 30),
    "joints.npy": (npy(JOINTS.astype(">f4")), JOINTS, 20),
    "fortran.npy": (npy(np.asfortranarray(JOINTS)), JOINTS, 20),
    "padded.npy": (npy(np.pad(JOINTS, ((0, 20), (0, 0), (0, 0)))[None]), JOINTS, 20),
    "vectors.npy": (npy(made.vectors_of(JOINTS)), FROM_ORIGIN, 20),
    "results.npy": (npy(MDM | {"text": ["a person walks"]}), JOINTS, 20),
    "plain.npz": (npz({"parents": made.PARENTS, "names": made.NAMES, "rate": 20, "positions": JOINTS}), JOINTS, 20),
    "plain_turns.npz": (
        npz(
            {"parents": made.PARENTS, "names": made.NAMES, "rate": 20, "offsets": made.OFFSETS}
            | {"rotations": -quaternion.from_rotation_vector(POSES), "positions": TRANS + made.PELVIS}
        ),
        JOINTS,
        20,
    ),
}


def written(folder, name):
    LAYOUTS[name][0](folder / name)
    return folder / name


def fixed(path, is_clean_up=False, **settings):
    options = FixOptions(output=str(path.with_stem("fixed")), is_clean_up=is_clean_up)
    report = Job(str(path), Selection(), api.Settings(**settings), options).run().report
    assert report.error is None
    return report


def test_the_skeleton_is_smpls():
    assert skeletons.BODY.parents == made.PARENTS
    assert skeletons.SMPL_H.parents[22:28] == (20, 22, 23, 20, 25, 26) and skeletons.SMPL_H.parents[37] == 21
    assert skeletons.SMPL_X.parents[22:26] == (15, 15, 15, 20) and skeletons.SMPL.parents[22:] == (20, 21)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_joints_and_takes_new_ones(tmp_path, name):
    path, (_, joints, rate) = written(tmp_path, name), LAYOUTS[name]
    read = native.read(path, api.Settings())
    (clip,) = read.clips
    assert (clip.fps, clip.action) == (rate, path.stem) and np.allclose(joints_in(clip), joints, atol=1e-5)
    assert document.write(read, [(clip, 1.0)]) == path.read_bytes()

    moved, turn = clip.copy(), quaternion.from_rotation_vector(np.array([0, 0.2, 0]))
    moved.positions[10:20] = quaternion.rotate(turn, clip.positions[10:20]) + 0.1
    moved.rotations[10:20] = quaternion.multiply(turn, clip.rotations[10:20])
    path.write_bytes(document.write(read, [(moved, 1.0)]))
    assert np.allclose(clips_in(path)[0].positions, moved.positions, atol=1e-5)


def test_a_fix_holds_the_foot_and_keeps_all_else_of_an_amass_file(tmp_path):
    content = AMASS | {"poses": padded(POSES, 55), "pose_body": PARTS["body_pose"], "marker_labels": [b"LANK"]}
    np.savez(path := tmp_path / "walk.npz", **content)
    (clip,) = (report := fixed(path, only=["foot_slide"])).clips
    result = np.load(report.output)
    assert made.slide_cm(JOINTS, 20) > 5 and made.slide_cm(made.joints_of(result["poses"], result["trans"]), 20) < 1
    assert list(result) == list(content) and np.array_equal(result["pose_body"], result["poses"][:, 3:66])
    assert all(np.array_equal(result[key], content[key]) for key in ("betas", "marker_labels", "mocap_framerate"))
    assert np.array_equal(result["poses"][:10], content["poses"][:10]) and clip.checks["foot_slide"].status == "passed"


def test_each_sample_of_mdm_is_a_clip_and_the_result_is_its_pickle(tmp_path):
    content = {"motion": np.repeat(MDM["motion"], 2, 0), "lengths": np.array([COUNT, 30]), "text": ["walks", "stops"]}
    np.save(path := tmp_path / "results.npy", content)
    assert [(clip.action, len(clip.frames), clip.notes[0]) for clip in clips_in(path)] == [
        ("0", COUNT, "Its text is 'walks'"),
        ("1", 30, "Its text is 'stops'"),
    ]
    api.clean(path, output=tmp_path / "clean.npy", action="0")
    result = np.load(tmp_path / "clean.npy", allow_pickle=True).item()
    assert made.slide_cm(result["motion"][0].transpose(2, 0, 1), 20) < 1 and result["text"] == content["text"]
    assert np.array_equal(result["motion"][1], content["motion"][1])
    assert np.array_equal(result["motion"][0, ..., COUNT:], content["motion"][0, ..., COUNT:])


def test_normalized_vectors_need_their_statistics_and_stay_normalized(tmp_path):
    rows = made.vectors_of(JOINTS)
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 0.01
    (tmp_path / "vecs").mkdir()
    np.save(path := tmp_path / "vecs" / "walk.npy", (rows - mean) / spread)
    assert "Mean.npy and Std.npy" in api.check(path)[0].error
    np.save(tmp_path / "Mean.npy", mean)
    np.save(tmp_path / "Std.npy", spread)
    result = np.load(fixed(path, is_clean_up=True).output) * spread + mean
    joints = vectors.decoded(vectors.HUMAN_ML, result)
    assert made.slide_cm(joints, 20) < 1
    # The columns that repeat the positions follow them.
    speeds = np.linalg.norm(result[:-1, 193:259].reshape(-1, 22, 3), axis=2)
    assert np.allclose(speeds, np.linalg.norm(np.diff(joints, axis=0), axis=2), atol=1e-6)
    assert np.array_equal(result[:-1, 259].round(), speeds[:, 7] ** 2 < 0.002)


@pytest.mark.parametrize(
    ("content", "cause"),
    [({"walk": JOINTS.tolist(), "other": JOINTS.tolist()}, "lists"), ((1000 * JOINTS).astype(int), "whole numbers")],
)
def test_a_layout_that_cannot_hold_the_result_gives_an_npz(tmp_path, content, cause):
    (path := tmp_path / "walk.pkl").write_bytes(pickle.dumps(content))
    (report,) = api.fix(path, output=tmp_path / "out.pkl", settings=api.Settings(only=["foot_slide"]))
    assert report.output == str(tmp_path / "out.pkl.npz") and not (tmp_path / "out.pkl").exists()
    assert "an .npz" in report.clips[0].notes[-1] and cause in report.clips[0].notes[-1]
    clips = clips_in(tmp_path / "out.pkl.npz")
    assert len(clips) == len(report.clips) and made.slide_cm(joints_in(clips[0]) * report.clips[0].body.unit, 20) < 1
    assert "Hz is guessed" in clips[0].notes[0]


OTHERS = {"betas": np.zeros(10), "gender": "male", "fps": 20, "text": ["a walk"]}


def test_half_floats_are_widened_and_all_keys_stay(tmp_path):
    content = {"poses": padded(POSES, 24).astype("f2"), "trans": (TRANS + np.array([40, 0, 40])).astype("f2"), **OTHERS}
    np.savez(path := tmp_path / "walk.npz", **content, meta=np.array({"a": 1}))
    result = np.load(fixed(path, is_clean_up=True).output, allow_pickle=True)
    assert list(result) == [*content, "meta"] and result["trans"].dtype == float and result["meta"].item() == {"a": 1}
    assert all(np.array_equal(result[key], value) for key, value in OTHERS.items())


def test_another_key_with_the_same_array_keeps_its_values(tmp_path):
    poses = padded(POSES, 24)
    (path := tmp_path / "walk.pkl").write_bytes(pickle.dumps({"poses": poses, "trans": TRANS, "raw": poses, **OTHERS}))
    result = np.load(fixed(path, only=["foot_slide"]).output)
    assert np.array_equal(result["raw"], poses) and made.slide_cm(made.joints_of(result["poses"], TRANS), 20) < 2
    assert all(np.array_equal(result[key], value) for key, value in OTHERS.items())


def test_a_key_takes_the_fix_where_it_repeated_the_pose(tmp_path):
    poses = padded(POSES, 24)
    seen = poses + np.pad([0.5], (0, 71))  # as from a camera
    content = {"poses": poses, "fullpose": poses, "pose": seen, "pose_aa": poses + 0.1, "body_pose": poses[:, 3:]}
    np.savez(path := tmp_path / "walk.npz", **content, trans=TRANS, transl=TRANS, trans_orig=TRANS + 1, fps=20)
    read = native.read(path, api.Settings())
    moved, turn = read.clips[0].copy(), quaternion.from_rotation_vector(np.array([0, 0.2, 0]))
    moved.positions[:] += 0.1
    moved.rotations[:, ::2] = quaternion.multiply(turn, moved.rotations[:, ::2])
    result = np.load(io.BytesIO(document.write(read, [(moved, 1.0)])))
    assert np.allclose(result["transl"], TRANS + 0.1) and np.array_equal(result["trans"], result["transl"])
    assert np.array_equal(result["fullpose"], result["poses"]) and not np.allclose(result["poses"][:, 3:], poses[:, 3:])
    assert all(np.array_equal(result[key][:, -69:], result["poses"][:, 3:]) for key in ("pose", "body_pose"))
    assert np.array_equal(result["pose"][:, :3], seen[:, :3]) and np.array_equal(result["pose_aa"], poses + 0.1)
    assert np.array_equal(result["trans_orig"], TRANS + 1)


def test_joints_beside_the_poses_follow_the_fix_unless_they_are_in_another_space(tmp_path):
    np.savez(path := tmp_path / "walk.npz", **AMASS, joints=JOINTS, Jtr=JOINTS - JOINTS[:, :1])
    result = np.load(fixed(path, only=["foot_slide"]).output)
    assert np.allclose(result["joints"], made.joints_of(result["poses"], result["trans"]), atol=1e-5)
    assert made.slide_cm(result["joints"], 20) < 1 and np.array_equal(result["joints"][:10], JOINTS[:10])
    assert np.array_equal(result["Jtr"], JOINTS - JOINTS[:, :1])


@pytest.mark.parametrize("is_streamed", [False, True])
def test_no_tensor_moves_within_its_file(tmp_path, is_streamed):
    """PyTorch pads each member's header, and streams the archive, so that checksums follow the data."""
    stream = io.BytesIO()
    sink = types.SimpleNamespace(write=stream.write, flush=stream.flush) if is_streamed else stream
    with zipfile.ZipFile(io.BytesIO(made.torch_bytes(GVHMR))) as source, zipfile.ZipFile(sink, "w") as padded_archive:
        for member in source.infolist():
            data, member.extra = source.read(member), b"FB\x05\0ZZZZZ"
            padded_archive.writestr(copy.copy(member), data)
    (path := tmp_path / "walk.pt").write_bytes(stream.getvalue())
    before, after = (zipfile.ZipFile(file) for file in (path, fixed(path, only=["foot_slide"]).output))
    assert [member.header_offset for member in before.infolist()] == [m.header_offset for m in after.infolist()]
    assert after.testzip() is None and [m.CRC for m in before.infolist()] != [m.CRC for m in after.infolist()]
    assert all(Path(after.filename).read_bytes().count(m.CRC.to_bytes(4, "little")) >= 2 for m in after.infolist())


@pytest.mark.parametrize(("lift", "is_guessed"), [(0, False), (0.14, True), (0.5, False)])
def test_a_body_that_does_not_name_its_model_is_smplx_if_it_then_stands_on_the_floor(tmp_path, lift, is_guessed):
    np.savez(path := tmp_path / "walk.npz", **PARTS | {"transl": TRANS + np.array([0, lift, 0])})
    (clip,) = clips_in(path)
    assert any("SMPL-X" in note for note in clip.notes) == is_guessed
    assert np.allclose(joints_in(clip), (X_JOINTS if is_guessed else JOINTS) + np.array([0, lift, 0]))


@pytest.mark.parametrize("layout", ["poses", "joints", "vectors"])
def test_a_nan_is_found_and_mended(tmp_path, layout):
    values = {"poses": padded(POSES, 24), "joints": JOINTS.copy(), "vectors": made.vectors_of(JOINTS)}[layout]
    values[8, 1] = np.nan
    np.savez(path := tmp_path / "walk.npz", **{layout: values, "trans": TRANS, "fps": 20})
    assert api.check(path)[0].clips[0].checks["invalid_value"].status == "found"
    assert np.isfinite(np.load(fixed(path, only=["invalid_value"]).output)[layout]).all()


def test_guesses_are_stated_and_options_replace_them(tmp_path, run):
    def clip_of(*arguments):
        return json.loads(run("check", *arguments, "--only", "pop", "--format", "json")[1])["files"][0]["clips"][0]

    guessed = clip_of(path := written(tmp_path, "gvhmr.pt"))
    assert "30 Hz is guessed" in guessed["notes"][0] and "proportions are guessed" in guessed["notes"][1]
    given = clip_of(path, "--rate", 25)
    assert given["sample_rate"] == 25 and not any("Hz" in note for note in given["notes"])
    assert "says 20 Hz" in clip_of(written(tmp_path, "amass.npz"), "--rate", 60)["notes"][0]
    (tmp_path / "motion-quality.toml").write_text('[[override]]\npath = "*.pt"\nrate = 24\n')
    assert (clip_of(path)["fps"], clip_of(tmp_path / "amass.npz")["fps"]) == (24, 20)
    assert run("check", path, "--rate", 0)[0] == 2


def model_parts(size):
    """A model whose vertices are its joints, twice over. Its first shape coefficient adds a tenth to its size."""
    rest = made.joints_of(np.zeros((1, 22, 3)), np.zeros((1, 3)))[0]
    rest = size * np.concatenate([rest, rest[20:]])
    shapes = np.stack([0.1 * rest, 0 * rest], axis=-1)
    return {
        "v_template": np.tile(rest, (2, 1)),
        "shapedirs": np.tile(shapes, (2, 1, 1)),
        "J_regressor": np.tile(np.eye(24), 2) / 2,
    }


def test_a_body_model_gives_the_proportions(tmp_path):
    (models := tmp_path / "models" / "smpl").mkdir(parents=True)
    np.savez(models / "SMPL_MALE.npz", **model_parts(1.2))
    with made.library("chumpy.ch.Ch") as chumpy, made.library("scipy.sparse.csc.csc_matrix") as sparse:
        parts, shapes, regressor = model_parts(0.9), chumpy(), sparse()
        vars(shapes).update(x=parts["shapedirs"], _dirty_vars=set())
        vars(regressor).update(_shape=(24, 48), data=np.full(48, 0.5), indices=np.arange(48) % 24, indptr=np.arange(49))
        data = pickle.dumps(parts | {"shapedirs": shapes, "J_regressor": regressor}, 0)
    (models / "basicModel_f_lbs_10_207_0_v1.0.0.pkl").write_bytes(data)
    for gender, size in (("male", 1.2 * 1.2), ("female", 0.9 * 1.2)):
        np.savez(path := tmp_path / "walk.npz", **AMASS | {"gender": gender, "betas": [2.0, 5.0, 1.0]})
        (clip,) = clips_in(path, body_model=tmp_path / "models")
        assert np.allclose(joints_in(clip), made.joints_of(POSES, TRANS, size * made.OFFSETS, size * made.PELVIS))
        assert not any("guessed" in note for note in clip.notes)
    for model, cause in ((path, "has no 'v_template'"), (tmp_path / "none.npz", "cannot be read")):
        assert cause in api.check(path, settings=api.Settings(body_model=model))[0].error


@pytest.mark.parametrize(
    ("betas", "size", "read"), [(2.0, 1.12, 1.12), (2.0, 0.9, 0.9), (2.0, 1.0, 1.0), (0.0, 1.12, 1.0)]
)
def test_planted_feet_give_the_size_of_a_body_that_is_not_the_average_one(tmp_path, betas, size, read):
    poses, trans = made.smpl_walk(30, 4, size=size)
    np.savez(path := tmp_path / "walk.npz", poses=padded(poses, 24), trans=trans, betas=np.full(10, betas))
    joints = joints_in(clips_in(path)[0])
    assert np.linalg.norm(joints[0, 4] - joints[0, 1]) / np.linalg.norm(made.OFFSETS[4]) == pytest.approx(
        read, abs=0.021
    )


def test_amass_is_read_with_z_up_even_where_the_body_only_lies(tmp_path):
    poses = np.zeros((30, 22, 3))  # on its back, with its head along Y
    np.savez(path := tmp_path / "lying.npz", poses=padded(poses, 24), trans=np.tile([0, 0.3, 0.1], (30, 1)))
    assert api.check(path)[0].clips[0].body.up == "Z"
    assert api.check(written(tmp_path, "amass.npz"))[0].clips[0].body.up == "Y"


def test_small_rises_between_hops_are_steps_in_capture_and_drift_in_an_estimate_from_video(tmp_path):
    times = np.arange(180) / 30
    flights = np.clip((times[:, None] - [2.2, 4.2]) / 0.4, 0, 1)
    trans = np.outer((0.8 * flights * (1 - flights) + 0.06 * flights).sum(axis=1), [0, 1, 0])
    trans += np.outer(flights.sum(axis=1), [0, 0, 0.4])
    content = {"poses": np.zeros((180, 66)), "transl": trans + np.array([0, 1.32, 0])}
    for key, status in (("capture", "passed"), ("smpl_params_global", "found")):
        (path := tmp_path / "hops.pt").write_bytes(made.torch_bytes({key: content}))
        assert api.check(path)[0].clips[0].checks["floating"].status == status


def test_joints_alone_skip_what_needs_rotations_and_a_brisk_walk_at_20_hz_is_sound(tmp_path):
    np.save(path := tmp_path / "walk.npy", made.joints_of(*made.smpl_walk(14, 5)))
    (clip,) = api.check(path)[0].clips
    assert {"twist", "rotation_flip", "missing_motion"} <= {
        k for k, each in clip.checks.items() if each.status == "skipped"
    }
    assert {clip.checks[each].status for each in ("pop", "noise", "jitter", "joint_limit")} == {"passed"}


def test_joints_that_coincide_cause_no_pop_as_the_body_turns():
    walk = gait.walk(20, 4)
    joints = made.joints_of(*made.smpl_walk(20, 4))
    joints = np.einsum("nij,nkj->nki", made.matrices(np.outer(walk.times * 2, [0, 1, 0])), joints - joints[:, :1])
    # As in CMU's skeleton, the legs and the spine hang from three more joints that lie in the pelvis.
    parents = [22 + at - 1 if parent == 0 else parent for at, parent in enumerate(made.PARENTS)] + [0, 0, 0]
    report = api.check_arrays(
        parents, rate=20, positions=joints[:, [*range(22), 0, 0, 0]], settings=api.Settings(only=["pop"])
    )
    assert report.findings == ()


def test_a_clean_up_gives_generated_bones_one_length(tmp_path):
    joints = JOINTS.copy()
    joints[:, 20] += (joints[:, 20] - joints[:, 18]) * 0.2 * np.sin(np.arange(COUNT) / 6)[:, None]
    result = api.clean_arrays(made.PARENTS, rate=20, positions=joints).positions
    assert np.ptp(np.linalg.norm(result[:, 20] - result[:, 18], axis=1)) < 0.005
