#!/usr/bin/env python3
"""Runs ruff, mypy and the import layering check, setting up what they need first."""

import subprocess
import sys

import environment

COMMANDS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])

if __name__ == "__main__":
    tools = environment.ensure(environment.requirements("lint")).parent
    statuses = [subprocess.call([tools / name, *arguments], cwd=environment.ROOT) for name, *arguments in COMMANDS]
    sys.exit(any(statuses))
