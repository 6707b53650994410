"""Many files: workers, their failures, the cache, shards and a cluster."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import bpy
import pytest

from blank import empty_scene
from example import character, defects, gait
from example.bvh import bvh_text
from motion_quality import api
from motion_quality.batch import pool
from motion_quality.batch.jobs import Job
from motion_quality.batch.run import Run
from motion_quality.batch.worker import Worker
from motion_quality.core.config.selection import Selection
from walks import ROOT, kinds, start, wait_until, write_bvh, write_library


def children_of(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(each) for task in tasks for each in task.read_text().split()]


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def hanging(path):
    """A reader waits on it for ever."""
    os.mkfifo(path)
    return path


def once_read(path):
    """The pipe's writing end, as soon as a worker has opened it."""

    def opened():
        with suppress(OSError):
            return os.open(path, os.O_WRONLY | os.O_NONBLOCK)

    return wait_until(opened)


def errors(out):
    return {Path(file["path"]).name: file["error"] for file in json.loads(out)["files"] if file["error"]}


def analyzed(paths, cache, **settings):
    """The names of the files that the cache did not have."""
    steps = []
    Run(selection=Selection(), settings=api.Settings(**settings), cache=cache, progress=steps.append).check([paths])
    return sorted(Path(step.report.path).name for step in steps if step.share is not None)


@pytest.mark.usefixtures("warm_workers")
def test_results_do_not_depend_on_the_workers(scene, run, capsys, tmp_path):
    write_library(tmp_path)
    character.rig(defects.spiked(gait.walk(30, 2, {"L": defects.slide("L", 0, 0.06)}), "Head", 1, 15))
    for name in ("a.blend", "b.blend"):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / name), copy=True)
    capsys.readouterr()  # Blender's word that it has saved
    one, three = (run("check", tmp_path, "--format", "json", "--jobs", jobs) for jobs in (1, 3))
    assert one[:2] == three[:2] == (1, api.to_json(api.check(tmp_path)))
    assert [line[:4] for line in three[2].splitlines()] == [f"[{at}/6" for at in range(1, 7)]


@pytest.mark.parametrize("suffix", [".blend", ".glb"])
@pytest.mark.usefixtures("warm_workers")
def test_workers_share_the_actions_of_one_file(scene, tmp_path, monkeypatch, suffix):
    rig, path = character.rig(gait.walk(30, 1)), tmp_path / f"set{suffix}"
    for _ in range(4):
        rig.animation_data.action.copy().use_fake_user = True
    if suffix == ".glb":
        bpy.ops.export_scene.gltf(filepath=str(path))
    else:
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    shares, running = [], Worker.running

    def watched(worker, job, timeout):
        shares.append(job.selection.share)
        return running(worker, job, timeout)

    monkeypatch.setattr(pool, "LEAST_SHARE_ACTIONS", 2)
    monkeypatch.setattr(Worker, "running", watched)
    (shared,) = api.check(path, all_actions=True, jobs=3)
    assert shares[1:] == [(0, 2), (1, 2)] and len(shared.clips) == 5
    alone = Job(str(path), Selection(all_actions=True), api.Settings()).run().report
    assert api.to_json([shared]) == api.to_json([alone])


@pytest.mark.no_blender
def test_a_file_that_hangs_is_named_and_the_rest_finish(run, tmp_path):
    write_library(tmp_path, 2)
    hanging(tmp_path / "stuck.bvh")
    status, out, _ = run("check", tmp_path, "--format", "json", "--jobs", 1, "--timeout", 5)
    assert (status, errors(out)) == (2, {"stuck.bvh": "The file was given up after 5 s; --timeout allows longer"})
    assert len(json.loads(out)["files"]) == 3


@pytest.mark.no_blender
def test_a_crash_costs_one_file(tmp_path):
    first, second = hanging(tmp_path / "a.bvh"), hanging(tmp_path / "b.bvh")
    parent = start("check", tmp_path, "--format", "json", "--jobs", 1)
    pipe = once_read(first)
    os.kill(*children_of(parent.pid), signal.SIGSEGV)
    second.write_text(bvh_text(gait.walk(30, 1)))
    assert errors(parent.communicate()[0]) == {"a.bvh": "The worker crashed on this file"}
    os.close(pipe)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.no_blender
def test_stopping_leaves_no_worker_and_no_half_written_file(tmp_path, number):
    (source,) = write_library(tmp_path / "in", 1)
    before, stuck = source.read_bytes(), hanging(tmp_path / "in" / "stuck.bvh")
    parent = start("fix", source.parent, "--output", tmp_path / "out", "--jobs", 1, "--cache", tmp_path / "cache")
    pipe = once_read(stuck)
    (worker,) = children_of(parent.pid)
    assert "take0.bvh" in parent.stderr.readline()
    if number != signal.SIGKILL:
        (tmp_path / "out" / f".stuck.{worker}-draft.bvh").write_text("half")
    parent.send_signal(number)
    assert (parent.wait(), "Traceback" in parent.stderr.read()) == (130 if number != signal.SIGKILL else -9, False)
    wait_until(lambda: not is_alive(worker))
    assert (os.listdir(tmp_path / "out"), source.read_bytes()) == (["take0.bvh"], before)
    os.close(pipe)


@pytest.mark.no_blender
def test_a_terminal_gets_a_bar_with_the_time_left(tmp_path):
    write_library(tmp_path)
    ours, theirs = pty.openpty()
    start("check", tmp_path, stderr=theirs).communicate()
    shown = os.read(ours, 10_000).decode()
    assert "#-" in shown and " left" in shown and "\n" not in shown


@pytest.mark.no_blender
def test_the_cache_holds_until_content_or_settings_change(tmp_path):
    folder, cache = tmp_path / "in", tmp_path / "cache"
    paths = write_library(folder, 3)
    assert (len(analyzed(folder, cache)), analyzed(folder, cache)) == (3, [])
    assert api.check(folder, cache=cache) == api.check(folder)
    assert analyzed(shutil.copytree(folder, tmp_path / "other checkout"), cache) == []
    write_bvh(paths[0], gait.walk(30, 1))
    assert analyzed(folder, cache) == ["take0.bvh"]
    assert len(analyzed(folder, cache, skip=["pop"])) == 3
    (folder / "motion-quality.toml").write_text('[[override]]\npath = "take2*"\nloop = true')
    assert analyzed(folder, cache) == ["take2.bvh"]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:-9], lambda old: old[:99] + b"xx" + old[101:]])
@pytest.mark.no_blender
def test_a_damaged_entry_is_worked_out_again(tmp_path, damage):
    (path,) = write_library(tmp_path, 1)
    analyzed(path, tmp_path / "cache")
    (entry,) = (tmp_path / "cache").glob("*/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [analyzed(path, tmp_path / "cache") for _ in range(2)] == [["take0.bvh"], []]


@pytest.mark.usefixtures("warm_workers")
def test_the_cache_follows_what_a_file_links(scene, tmp_path):
    def save(degrees):
        empty_scene()
        character.rig(defects.spiked(gait.walk(30, 4), "Head", 1, degrees))
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "linked.blend"), copy=True)

    save(0)
    empty_scene()
    with bpy.data.libraries.load(str(tmp_path / "linked.blend"), link=True) as (_, taken):
        taken.objects = ["Mannequin"]
    bpy.context.scene.collection.objects.link(taken.objects[0])
    bpy.ops.wm.save_as_mainfile(filepath=str(shot := tmp_path / "shot.blend"))
    assert [analyzed(shot, tmp_path / "cache") for _ in range(2)] == [["shot.blend"], []]
    save(20)
    assert kinds(api.check(shot, cache=tmp_path / "cache")[0].clips[0]) == [("pop", "Head")]


@pytest.mark.no_blender
def test_a_cached_fix_writes_again_what_is_missing(tmp_path):
    write_library(tmp_path / "in", 2)
    first = api.fix(tmp_path / "in", output=tmp_path / "out", cache=tmp_path / "cache")
    kept, lost = sorted((tmp_path / "out").iterdir())
    stamp, content = kept.stat().st_mtime_ns, lost.read_bytes()
    lost.write_text("spoilt")
    assert api.fix(tmp_path / "in", output=tmp_path / "out", cache=tmp_path / "cache") == first
    assert (kept.stat().st_mtime_ns, lost.read_bytes()) == (stamp, content)


@pytest.mark.usefixtures("warm_workers")
@pytest.mark.no_blender
def test_shards_merge_into_the_whole_and_a_missing_one_is_refused(run, tmp_path):
    write_library(folder := tmp_path / "in", 5)
    parts = [tmp_path / f"{at}.json" for at in (1, 2, 3)]
    for at, part in enumerate(parts, 1):
        run("check", folder, "--shard", f"{at}/3", "--format", "json", "--output", part)
    for form in ("json", "html"):
        assert run("merge", *parts[::-1], "--format", form)[:2] == run("check", folder, "--format", form)[:2]
    assert run("merge", *parts[:2])[::2] == (2, "motion-quality: The report of shard 3/3 is missing\n")
    assert "more than one report" in run("merge", *parts, parts[0])[2]


@pytest.fixture
def cluster(tmp_path):
    """Starts a scheduler and some workers on this machine. Gives its address and the processes."""
    found = tmp_path / "scheduler.json"
    with ExitStack() as cleanup:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--scheduler-file", found]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, stderr=subprocess.DEVNULL)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        def started(count):
            scheduler = dask("scheduler", "--port", "0")
            workers = [dask("worker", "--no-nanny", "--nthreads", "1") for _ in range(count)]
            wait_until(lambda: found.exists() and found.read_text().endswith("}"))
            return json.loads(found.read_text())["address"], scheduler, workers

        yield started


@pytest.mark.parametrize(("dies", "said"), [("worker", "has had no worker"), ("scheduler", "is gone")])
@pytest.mark.no_blender
def test_a_run_that_loses_its_cluster_ends_and_blames_no_file(cluster, tmp_path, monkeypatch, dies, said):
    def kill_after_the_first(_step):
        (worker if dies == "worker" else scheduler).kill()

    monkeypatch.setattr("motion_quality.batch.cluster.NEXT_WORKER_S", 2)
    monkeypatch.setattr("motion_quality.batch.cluster.IN_FLIGHT", 2)
    address, scheduler, (worker,) = cluster(1)
    write_library(tmp_path / "in", 4)
    running = Run(selection=Selection(), settings=api.Settings(), scheduler=address, progress=kill_after_the_first)
    with pytest.raises(api.InputError, match=said):
        running.check([tmp_path / "in"])


@pytest.mark.no_blender
def test_a_cluster_finishes_though_a_worker_is_killed(cluster, tmp_path):
    write_library(folder := tmp_path / "in", 6)
    slow, (address, _, workers) = hanging(folder / "slow.bvh"), cluster(2)
    with ExitStack() as cleanup:
        parent = start("check", "in", "--scheduler", address, "--format", "json", cwd=tmp_path)
        cleanup.callback(parent.kill)
        pipe = once_read(slow)

        def reader():
            with suppress(OSError):
                pairs = ((each, child) for each in workers for child in children_of(each.pid))
                return next(
                    (own for own in pairs if slow in map(Path.readlink, Path(f"/proc/{own[1]}/fd").iterdir())), None
                )

        victim, child = wait_until(reader)
        os.replace(write_bvh(tmp_path / "slow.bvh", gait.walk(30, 2)), slow)
        victim.kill()
        wait_until(lambda: not is_alive(child))
        out, _ = parent.communicate(timeout=120)
        os.close(pipe)
    assert (parent.returncode, out) == (1, start("check", "in", "--format", "json", cwd=tmp_path).communicate()[0])
