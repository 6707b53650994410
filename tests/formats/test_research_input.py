"""Research files that are damaged, too large or no motion at all."""

import io
import os
import pickle
import zipfile
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import research_files as made
from motion_quality import api
from motion_quality.formats.research import document, stored
from motion_quality.formats.research.reading import Reading

POSES, TRANS = made.smpl_walk(20, 0.5)
AMASS = {"poses": made.padded(POSES, 24), "trans": TRANS}


def npz(**content):
    np.savez(result := io.BytesIO(), **content)
    return result.getvalue()


def npy(content):
    np.save(result := io.BytesIO(), content)
    return result.getvalue()


def header(*shape):
    np.lib.format.write_array_header_1_0(
        result := io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return result.getvalue()


def error_of(path, data):
    path.write_bytes(data)
    return api.check(path)[0].error


@pytest.mark.parametrize("wrap", [pickle.dumps, npy, lambda own: npz(motion=own), made.torch_bytes])
def test_a_pickle_runs_nothing(tmp_path, wrap):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert "mkdir'; only arrays" in error_of(tmp_path / "take.pkl", wrap({"motion": MakesFolder()}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"frame,x,y\n", "neither numpy's"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (npz(**AMASS)[:-200], "damaged or cut short"),
        (npy(made.joints_of(POSES, TRANS))[:-8], "ends too early"),
        (npy(made.joints_of(POSES, TRANS)).replace(b"\n", b"\r\n"), "line ends"),
        (npz(**AMASS | {"trans": TRANS[1:]}), "'trans' has the shape (10, 3), and the poses need (11, 3)"),
        (npz(**AMASS | {"trans": TRANS * 1e200}), "no place or angle"),
        (npz(**AMASS, mocap_framerate=0), "gives its rate as '0"),
        (npz(**AMASS | {"poses": np.zeros((11, 48))}), "(11, 48), which is not SMPL's"),
        (npz(poses=AMASS["poses"][:1]), "a single pose"),
        (npz(smplVersion=5, bodyPose=np.zeros((9, 46))), "SKEL"),
        (npz(**AMASS, dof=np.zeros((11, 23))), "a robot's"),
        (npy(np.random.default_rng(0).normal(size=(40, 22, 3))), "does not move as the joints"),
        (npz(parents=[0, 0], positions=np.ones((5, 2, 3))), "must be a tree"),
        (npz(parents=[-1, np.nan], positions=np.ones((5, 2, 3))), "a bone's index"),
        (npz(parents=[-1, 0], rotations=np.ones((5, 2, 4))), "need the rest 'offsets'"),
        (header(10**9, 22, 3), "1,000,000,000 samples"),
        (b"\x80\x05\x96" + (2**40).to_bytes(8, "little"), "damaged or cut short"),
        (b"\x80\x02}K\x01" + b"\x85" * 100_000 + b"K\x01s.", "no motion"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(tmp_path, data, cause):
    assert cause in error_of(tmp_path / "take.npz", data)


def test_sizes_are_refused_before_anything_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MOST_BYTES", 1 << 20)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("poses.npy", bytes(2 << 20))
    for data in (packed.getvalue(), zlib.compress(bytes(2 << 20)), bytes(2 << 20)):
        assert "more than 1 MB" in error_of(tmp_path / "take.pkl", data)


SAMPLES = [pickle.dumps(AMASS, 2), npz(**AMASS), made.torch_bytes(AMASS, is_zip=False), made.joblib_bytes(AMASS)]


@given(st.sampled_from(SAMPLES), st.integers(0, 300), st.integers(0, 255))
def test_a_changed_byte_never_crashes_the_reader(tmp_path, data, at, byte):
    try:
        read = document._parsed(data[:at] + bytes([byte]) + data[at + 1 :], Reading(tmp_path / "a.pkl", api.Settings()))
    except api.InputError:
        return
    assert np.isfinite(read.clips[0].positions).all()


def test_in_a_folder_other_data_is_passed_over_with_a_note(tmp_path, run):
    (tmp_path / "walk.npz").write_bytes(npz(**AMASS))
    (tmp_path / "Mean.npy").write_bytes(npy(np.zeros(263)))
    weights = {"embedding.weight": np.ones((512, 263)), "filter.weight": np.ones((8, 32, 3))}
    (tmp_path / "model.pt").write_bytes(made.torch_bytes({"step": print, "model": weights}))
    status, out, _ = run("check", tmp_path, "--only", "pop", "--jobs", 1, "--timeout", 0)
    assert status == 0 and "2 files without motion passed over" in out
    assert run("check", tmp_path / "Mean.npy")[0] == 2


ROWS = made.vectors_of(made.joints_of(POSES, TRANS))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"version https://git-lfs.github.com/spec/v1\n",
        b"<html>Access denied</html>",
        npz(**AMASS)[:-200],
        npy(made.joints_of(POSES, TRANS))[:60],
        npy((ROWS - ROWS.mean(axis=0)) / (ROWS.std(axis=0) + 1e-6)),
        npz(posed_joints=np.ones((40, 30, 3))),
        npz(**AMASS, dof=np.zeros((11, 23))),
        pickle.dumps(AMASS | {"poses": range(3)}),
    ],
    ids=["empty", "pointer", "page", "cut", "header", "normalized", "other_skeleton", "robot", "object"],
)
def test_in_a_folder_a_file_that_may_hold_unread_motion_is_an_error(tmp_path, data):
    (tmp_path / "walk.npz").write_bytes(data)
    assert api.check(tmp_path)[0].error


def test_motion_is_read_beside_and_within_objects_of_unknown_classes(tmp_path):
    with made.library("lab.Take") as kind:
        vars(take := kind()).update(AMASS, subject=kind(), hook=print)
        (path := tmp_path / "take.pkl").write_bytes(pickle.dumps([take]))
    assert np.allclose(made.joints_in(made.clips_in(path)[0]), made.joints_of(POSES, TRANS))
