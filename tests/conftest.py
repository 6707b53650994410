import os
import sys

import pytest
from hypothesis import HealthCheck, settings

import build
from motion_quality.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

collect_ignore = [] if sys.platform == "win32" else ["windows"]  # `scripts/test.py --wine` runs them


@pytest.fixture
def scene():
    """An empty scene in the real Blender."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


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


@pytest.fixture
def run(capsys):
    """The command line in this process. Gives its status, stdout and stderr."""

    def run(*arguments):
        status = main([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return run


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
