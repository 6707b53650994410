"""The built zip, installed in a real Blender program with a user folder of its own."""

import os

import pytest

from in_window import Blender


@pytest.fixture(scope="session")
def blender(archive, tmp_path_factory):
    if "BLENDER" not in os.environ:
        pytest.fail("Set BLENDER to the Blender program", pytrace=False)
    return Blender(archive, tmp_path_factory.mktemp("user"), SCENARIO_PLAIN="1")


@pytest.fixture(scope="session")
def play(blender, tmp_path_factory):
    """Runs a function of scenarios.py in a window. Gives what it saw, and the folder of its screenshots."""

    def run(scenario, file):
        folder = tmp_path_factory.mktemp(scenario)
        return blender.play(scenario, file, folder), folder

    return run
