import gc
import os
import sys
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

import build
from motion_quality.batch.worker import Worker
from motion_quality.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

collect_ignore = [] if sys.platform == "win32" else ["windows"]  # `scripts/test.py --wine` runs them


@pytest.fixture
def scene():
    """An empty scene in the real Blender."""
    from blank import empty_scene

    return empty_scene()


@pytest.fixture
def extension(scene):
    import bpy

    import motion_quality

    motion_quality.register()
    yield bpy.ops.motion_quality
    chosen = bpy.context.window_manager.motion_quality  # which outlives the file
    for field in chosen.bl_rna.properties:
        chosen.property_unset(field.identifier)
    motion_quality.unregister()


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """The built extension."""
    return build.build(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="session")
def idle_workers():
    yield (workers := [])
    for worker in workers:
        worker.close()


@pytest.fixture
def warm_workers(idle_workers, monkeypatch):
    """Keeps the real workers from one call to the next, which saves a second of starting Blender each time.

    It is not for tests of starting and stopping. After a change of the folder or the environment, workers start anew.
    """

    def surroundings():
        return os.getcwd(), {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}

    usual = surroundings()

    def borrowed(verbose=False):
        if verbose or surroundings() != usual:
            return Worker(verbose)
        worker = idle_workers.pop() if idle_workers else Worker()

        def close():
            if worker._unfinished:  # its reply would reach the next test
                worker.close()
            idle_workers.append(worker)

        return SimpleNamespace(
            run=worker.run, running=worker.running, compare=worker.compare, retarget=worker.retarget, close=close
        )

    for module in ("api", "batch.pool", "batch.run", "batch.scene_comparing", "cli.commands"):
        monkeypatch.setattr(f"motion_quality.{module}.Worker", borrowed)


@pytest.fixture
def run(capsys):
    """The command line in this process. Gives its status, stdout and stderr."""

    def run(*arguments):
        status = main([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        is_core = item.path.is_relative_to(config.rootpath / "tests" / "core")
        if is_core and {"scene", "warm_workers"}.isdisjoint(item.fixturenames):
            item.add_marker("no_blender")


def pytest_runtest_teardown():
    """The next test may replace the open file in any way."""
    if "bpy" in sys.modules:
        from motion_quality.blender.io.importers import release_context

        release_context()


def pytest_collection_finish():
    # Importers and exporters make many small objects. Each full collection would also walk all modules and tests.
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_sessionfinish(session, exitstatus):
    session.config.stash[_STATUS] = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    # The 4.x wheels can hang or crash in an orderly exit.
    if "bpy" in sys.modules and _STATUS in config.stash:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.stash[_STATUS])


_STATUS = pytest.StashKey[int]()
