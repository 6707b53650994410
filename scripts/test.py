#!/usr/bin/env python3
"""Runs the tests, setting up what they need first. `--bpy 4.2` picks a Blender; other arguments go to pytest."""

import argparse
import os

import environment

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--bpy", metavar="VERSION", help="a version that has a wheel for the Python running this")
    options, for_pytest = parser.parse_known_args()
    python = (
        environment.for_blender(options.bpy) if options.bpy else environment.ensure(environment.requirements("test"))
    )
    os.chdir(environment.ROOT)
    environment.run(python, ["-m", "pytest", *for_pytest])
