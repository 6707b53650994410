#!/usr/bin/env python3
"""Runs the tests on all cores, setting up what they need first. Other arguments, such as `-n 0`, go to pytest."""

import argparse
import os
import sys

import environment
import wine

IN_PARALLEL = ["--numprocesses", "auto", "--maxprocesses", "4", "--dist", "worksteal"]  # each loads Blender
ON_WINDOWS = ["tests/windows", "tests/cli/test_shells.py"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--bpy", metavar="VERSION", help="a version that has a wheel for the Python running this")
    parser.add_argument("--wine", action="store_true", help="run the tests for Windows, under Wine")
    options, for_pytest = parser.parse_known_args()
    os.chdir(environment.ROOT)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests' processes share the cores
    if options.wine:
        sys.exit(wine.run(["-m", "pytest", "-p", "no:cacheprovider", *ON_WINDOWS, *for_pytest]))
    python = (
        environment.for_blender(options.bpy) if options.bpy else environment.ensure(environment.requirements("test"))
    )
    # The tests in a window wait for redraws, so they keep the machine to themselves.
    environment.run(python, ["-m", "pytest", *([] if "program" in for_pytest else IN_PARALLEL), *for_pytest])
