#!/usr/bin/env python3
"""Writes docs/reference.md from the declarations of the checks and fixes."""

import environment

WRITE = (
    "from motion_quality.formats.reports import reference\n"
    "open({path!r}, 'w', encoding='utf-8').write(reference.markdown())"
)

if __name__ == "__main__":
    python = environment.ensure(environment.requirements())
    environment.run(python, ["-c", WRITE.format(path=str(environment.ROOT / "docs" / "reference.md"))])
