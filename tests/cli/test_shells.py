"""What shells hand to the command, and do with its output. These also run on Windows."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from example import gait
from walks import start, write_bvh, write_library

pytestmark = pytest.mark.no_blender


def test_wildcards_are_expanded(run, tmp_path):
    first, second = write_library(folder := tmp_path / "takes [old]", 2)
    deeper = write_bvh(folder / "more" / "take9.bvh", gait.walk(30, 1))

    def files(pattern):
        listed = json.loads(run("check", folder / pattern, "--format", "json", "--jobs", 1, "--timeout", 0)[1])["files"]
        return [file["error"] or Path(file["path"]) for file in listed]

    assert (files("*.bvh"), files("take?.bvh"), files("**/*9.bvh")) == ([first, second], [first, second], [deeper])
    assert files("*.fbx") == ["There is no such file or folder"]


def test_redirected_output_is_utf_8(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # as on a Western Windows
    take = write_bvh(tmp_path / "é 歩く.bvh", gait.walk(30, 1))
    assert ",é 歩く,é 歩く," in start("check", take, "--format", "csv", text=False).communicate()[0].decode("utf-8")


@pytest.mark.parametrize(("count", "status"), [(1, 0), (2, 1)])
def test_a_closed_pipe_leaves_the_exit_status_as_it_is(tmp_path, count, status):
    write_library(tmp_path, count)
    reading, writing = os.pipe()
    os.close(reading)
    process = start("check", tmp_path, "--jobs", 1, "--timeout", 0, stdout=writing, stderr=subprocess.STDOUT)
    os.close(writing)
    assert process.wait() == status
