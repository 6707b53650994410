#!/usr/bin/env python3
"""Measures speed and memory as ratios within one run.

Name parts to run only those. `growth` and `release` run only when named, and `playback` needs BLENDER.
"""

import sys

import environment

if __name__ == "__main__":
    environment.run(environment.ensure(environment.requirements()), ["-m", "benchmarks", *sys.argv[1:]])
