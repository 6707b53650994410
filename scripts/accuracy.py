#!/usr/bin/env python3
"""Counts found, missed and false findings on a generated cast or a labelled folder, and shows what one rule buys."""

import sys

import environment

if __name__ == "__main__":
    environment.run(environment.ensure(environment.requirements()), ["-m", "scoring", *sys.argv[1:]])
