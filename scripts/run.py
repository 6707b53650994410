#!/usr/bin/env python3
"""Runs the command line from a checkout, setting up what it needs first."""

import sys

import environment

if __name__ == "__main__":
    environment.run(environment.ensure(environment.requirements()), ["-m", "motion_quality", *sys.argv[1:]])
