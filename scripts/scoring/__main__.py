"""Counts found, missed and false findings on a generated cast or a labelled folder, and shows what one rule buys."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import motion_quality

from . import cast, labels, switches
from .labels import OUTCOMES, Outcome

PACKAGE = Path(motion_quality.__file__).parent


def parsed(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="accuracy.py", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help=f"with a {labels.FILE_NAME}; without it, the cast")
    parser.add_argument("--cast", nargs="+", choices=cast.CAST, default=list(cast.CAST), help="only these characters")
    parser.add_argument("--seed", type=int, default=0, help="for the places and sizes of the cast's defects")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the cast here")
    parser.add_argument("--jobs", default="1", help="worker processes")
    parser.add_argument("--skip", metavar="ID,ID", help="compare with a run without these checks")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="MODULE.NAME=EXPRESSION",
        help="compare with a run in which this constant has, or this function returns, the expression",
    )
    return parser.parse_args(arguments)


def scored(folder: Path, package: Path, options: Sequence[str]) -> list[Outcome]:
    """Runs this package's `check` on the labelled files."""
    rows = labels.read(folder)
    command = [sys.executable, "-P", "-m", package.name, "check", "--all-actions", "--format", "json", *options]
    done = subprocess.run(
        [*command, "--", *sorted({label.file for label in rows})],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(package.parent)},
        capture_output=True,
        encoding="utf-8",
    )
    if not done.stdout:
        raise ValueError(done.stderr.strip())
    return labels.outcomes(rows, json.loads(done.stdout))


def table(title: str, outcomes: list[Outcome], group_of: Callable[[Outcome], str]) -> list[str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        counts[group_of(outcome)][outcome.kind] += 1
    rows = [(title, OUTCOMES), *((name, [counts[name][kind] for kind in OUTCOMES]) for name in sorted(counts))]
    return [*(f"{name:24}" + "".join(f"{cell:>11}" for cell in cells) for name, cells in rows), ""]


def total(outcomes: list[Outcome]) -> str:
    counts = Counter(outcome.kind for outcome in outcomes)
    return ", ".join(f"{counts[kind]} {kind}" for kind in OUTCOMES)


def measured(options: argparse.Namespace, scratch: Path) -> list[str]:
    """The lines to print."""
    switched = PACKAGE
    if options.set:
        switched = shutil.copytree(PACKAGE, scratch / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
        for switch in options.set:
            switches.apply(switched, switch)
    folder = (options.folder or options.keep or scratch / "cast").absolute()
    if not options.folder:
        folder.mkdir(parents=True, exist_ok=True)
        cast.write(folder, options.cast, options.seed)
    jobs = ["--jobs", options.jobs]
    before = scored(folder, PACKAGE, jobs)
    if options.set or options.skip:
        after = scored(folder, switched, [*jobs, "--skip", options.skip] if options.skip else jobs)
        lines = [f"- {outcome}" for outcome in before if outcome not in after]
        lines += [f"+ {outcome}" for outcome in after if outcome not in before]
        return [*(lines or ["Nothing changes."]), "", f"As it is: {total(before)}", f"Switched: {total(after)}"]
    lines = [*(str(outcome) for outcome in before if outcome.kind in ("missed", "false")), ""]
    lines += table("Check", before, lambda outcome: outcome.check)
    lines += table("Folder or file", before, lambda outcome: outcome.file.partition("/")[0])
    return [*lines, total(before)]


def main() -> int:
    options = parsed(sys.argv[1:])
    out = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Blender reports each file that it saves
    try:
        with TemporaryDirectory() as scratch:
            print("\n".join(measured(options, Path(scratch))), file=out, flush=True)
    except (ValueError, OSError) as error:
        print(error, file=sys.stderr, flush=True)
        return 2
    return 0


if __name__ == "__main__":
    os._exit(main())  # the 4.x wheels can hang or crash in an orderly exit
