#!/usr/bin/env python3
"""Writes examples/walk.blend, with Blender 4.2 so that every supported version opens it."""

import environment

if __name__ == "__main__":
    target = environment.ROOT / "examples" / "walk.blend"
    target.unlink(missing_ok=True)
    environment.run(environment.for_blender("4.2"), ["-m", "example", str(target)])
