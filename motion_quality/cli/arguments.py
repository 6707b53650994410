"""The commands and their options."""

from __future__ import annotations

import argparse
import re
from typing import Any

from .. import __version__
from ..batch import typed_paths
from ..core.audit.ranges import MARGIN_S, SHORTEST_S
from ..core.body.up_and_scale import UNITS
from ..core.config.selection import Selection
from ..core.config.settings import TABLE, Names, Setting, Settings
from ..core.cycles import options as loops
from ..core.data.report import SEVERITIES
from ..core.fixes.base import BLEND_S

REPORT_FORMATS = ("text", "json", "junit", "csv", "html")
TIMEOUT_S = 1800  # a fix of a file with a hundred noisy clips takes minutes
FOUND, LEFT = "0 nothing found; 1 findings", "0 nothing left; 1 findings left"

Parser = argparse.ArgumentParser


class _Paths(argparse.Action):
    def __call__(self, _parser: Any, options: argparse.Namespace, values: Any, _option: str | None = None) -> None:
        setattr(options, self.dest, typed_paths.expanded(values))


def parser(program: str) -> Parser:
    top = Parser(prog=program, description="Finds and fixes defects in armature animation.", allow_abbrev=False)
    top.add_argument("--version", action="version", version=f"motion-quality {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, description: str | None = None, status: str | None = None) -> Parser:
        epilog = status and f"Exit status: {status}; 2 a wrong call, an unread file or a crashed check."
        return commands.add_parser(name, help=summary, description=description, epilog=epilog, allow_abbrev=False)

    check = command("check", "report the defects in files", "Reports the defects in animation files.", FOUND)
    check.add_argument("--output", metavar="FILE", help="write the report here instead of to stdout")
    _add_files(check, REPORT_FORMATS, with_baseline=True)

    about = "Applies each finding's best fix, keeps those that help and do no harm, and writes the result."
    fix = command("fix", "write files with their defects fixed", about, LEFT)
    fix.add_argument("--blend", type=float, default=BLEND_S, metavar="SECONDS", help=f"in and out (default {BLEND_S})")
    fix.add_argument("--exact", action="store_true", help="give hand-keyed curves as many keys as each fix takes")
    fix.add_argument("--reference", metavar="FILE", help="also restore the contacts and touches that this file has")
    _add_repairing(fix)

    about = "Bridges glitches, takes out noise, makes all contacts hold at once, and writes the result."
    clean = command("clean", "write cleaned-up takes", about, LEFT)
    clean.add_argument("--keep-path", action="store_true", help="leave the root's path along the ground as it is")
    _add_repairing(clean)

    about = "Ranks the ranges of a take that loop best, and writes one that loops in pose, speed and contacts."
    loop = command("loop", "make loops from takes", about, LEFT)
    which = loop.add_mutually_exclusive_group()
    which.add_argument("--rank", type=int, default=1, metavar="N", help="take the Nth best range (default 1)")
    which.add_argument("--frames", type=_frames, metavar="A-B", help="take this range, whose frame B is like A")
    for name, seconds in (("shortest", loops.SHORTEST_S), ("longest", loops.LONGEST_S)):
        loop.add_argument(f"--{name}", type=float, default=seconds, metavar="SECONDS", help=f"(default {seconds:g})")
    loop.add_argument("--keep-heading", action="store_true", help="do not turn the loop to the character's forward")
    _add_writing(loop)

    about = "Takes a clip's travel out, or gives it the travel that its feet imply, and reports its speed."
    root = command("root-motion", "convert between in place and traveling", about, LEFT)
    destinations = [name.replace("_", "-") for name in loops.DESTINATIONS]
    root.add_argument("--to", choices=destinations, required=True, help="where the travel goes")
    root.add_argument("--bone", metavar="NAME", help="the root bone (default: the rig's own, or a new one)")
    root.add_argument("--turn", action="store_true", help="let the body's turn go with its travel")
    _add_writing(root)

    about = "Gives a .blend a new action with few keys, in which nothing moves by more than the error."
    reduce = command("reduce", "thin out baked keys", about, LEFT)
    reduce.add_argument("--error", type=float, default=loops.ERROR_CM, metavar="CM", help=f"(default {loops.ERROR_CM})")
    _add_writing(reduce)

    about = "Writes a character's actions with Blender's exporter, reads the file back, and compares each clip."
    export = command(
        "export", "export clips, and check what was written", about, "0 nothing found; 1 findings or damage"
    )
    export.add_argument("--output", metavar="FILE", required=True, help="a .glb or an .fbx")
    export.add_argument("--clip", action="append", dest="clips", metavar="ACTION", help="repeat it (default: all)")
    export.add_argument("paths", nargs="*", action=_Paths, metavar="PATH", help="a .blend")
    export.add_argument("--timeout", type=float, metavar="SECONDS", help=f"(default {TIMEOUT_S}; 0 for none)")
    export.set_defaults(baseline="", accept=False, jobs=1, cache=None, scheduler=None, shard=None, quiet=True)
    _add_shared(export, ("text", "json"))

    about = "Checks a data set, groups it by setup, and lists its clean ranges."
    audit = command("audit", "survey a data set", about, FOUND)
    audit.add_argument("--output", metavar="DIR", required=True, help="for index.html, report.json and the CSV tables")
    audit.add_argument("--trim", action="store_true", help="also write the clean ranges as BVH, into DIR/clean")
    _add_cutting(audit)
    _add_files(audit, ("text", "json"), with_baseline=True)

    merge = command("merge", "join the reports of shards", status=FOUND)
    merge.add_argument("reports", nargs="+", action=_Paths, metavar="REPORT", help="a JSON report or an audit's folder")
    merge.add_argument("--format", choices=(*REPORT_FORMATS, "audit"), default="text")
    merge.add_argument("--output", metavar="PATH", help="a file instead of stdout; for an audit, its folder")
    _add_fail_on(merge)
    _add_cutting(merge)

    about = "Measures how far a candidate is from its reference, and which defects it introduced."
    compare = command("compare", "show what a step did to a clip", about, "0 none introduced; 1 some")
    compare.add_argument("reference", metavar="REFERENCE", help="the file from before the step")
    compare.add_argument("candidate", metavar="CANDIDATE", help="the file from after it")
    compare.add_argument("--output", metavar="FILE", help="write the report here instead of to stdout")
    compare.add_argument("--curves", action="store_true", help="put each bone's difference on each frame into the JSON")
    for name in ("armature", "action"):
        compare.add_argument(f"--reference-{name}", metavar="NAME", help=f"if the reference's {name} is another")
    _add_shared(compare, ("text", "json", "html"))

    about = "Puts takes on a character as new actions, with their contacts kept, and writes the character."
    retarget = command("retarget", "put takes on a character", about, LEFT)
    retarget.add_argument("paths", nargs="+", action=_Paths, metavar="SOURCE", help="a file of takes, or a folder")
    retarget.add_argument("target", metavar="TARGET", help="the character's file")
    retarget.add_argument("--output", metavar="FILE", required=True, help="a .blend, FBX or glTF file; never an input")
    retarget.add_argument("--target-armature", metavar="NAME", help="if that file holds several characters")
    retarget.add_argument(
        "--pair", type=_pair, action="append", default=[], metavar="BONE=SOURCE", help="correct the pairing of a bone"
    )
    _add_shared(retarget, ("text", "json"))

    explain = command("explain", "describe the checks and fixes")
    explain.add_argument(
        "check", nargs="?", metavar="CHECK", help="a check's or a fix's id; without it, all are listed"
    )
    for subparser in commands.choices.values():
        subparser.add_argument(
            "--plugin", action="append", default=[], metavar="FILE", help="add the checks and fixes of this Python file"
        )
    return top


def _add_repairing(command: Parser) -> None:
    command.add_argument("--frames", type=_frames, metavar="A-B", help="fix only these frames")
    command.add_argument("--strength", type=float, default=1.0, metavar="SHARE", help="of each correction (default 1)")
    command.add_argument(
        "--layer",
        action=argparse.BooleanOptionalAction,
        help="in a .blend, write to an NLA layer and leave the action untouched (default: as chosen in the panel)",
    )
    _add_writing(command)


def _add_writing(command: Parser) -> None:
    command.add_argument("--output", metavar="PATH", help="a file for one file, else a folder; never an input")
    command.add_argument("--dry-run", action="store_true", help="report what would change, and write nothing")
    _add_files(command, ("text", "json"), with_baseline=False)


def _add_fail_on(command: Parser) -> None:
    command.add_argument("--fail-on", choices=SEVERITIES, default="warning", help="least severity that exits with 1")


def _add_cutting(command: Parser) -> None:
    group = command.add_argument_group("clean ranges")
    group.add_argument(
        "--margin", type=float, default=MARGIN_S, metavar="SECONDS", help=f"around each warning (default {MARGIN_S})"
    )
    group.add_argument(
        "--min-length", type=float, default=SHORTEST_S, metavar="SECONDS", help=f"of a range (default {SHORTEST_S:g})"
    )


def _add_files(command: Parser, formats: tuple[str, ...], with_baseline: bool) -> None:
    kinds = "a BVH, FBX, glTF, VRM, USD, .blend or research file, or a folder"
    command.add_argument("paths", nargs="*", action=_Paths, metavar="PATH", help=kinds)
    _add_shared(command, formats)
    group = command.add_argument_group("many files")
    group.add_argument("--jobs", type=int, metavar="N", help="workers (default: the cores that fit in memory)")
    group.add_argument(
        "--timeout", type=float, metavar="SECONDS", help=f"for one file (default {TIMEOUT_S}; 0 for none)"
    )
    group.add_argument("--cache", metavar="DIR", help="keep results here, and skip files that are unchanged")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    group.add_argument("--shard", type=_shard, metavar="K/N", help="take the Kth of N shares of the files")
    group.add_argument("--quiet", action="store_true", help="show no progress")
    if with_baseline:
        group.add_argument("--baseline", metavar="FILE", help="fail only on findings that it lacks; '' for none")
        group.add_argument("--accept", action="store_true", help="write today's findings into the baseline")
    else:
        command.set_defaults(baseline="", accept=False)


def _add_shared(command: Parser, formats: tuple[str, ...]) -> None:
    command.add_argument("--format", choices=formats, default="text")
    _add_fail_on(command)
    command.add_argument("--config", metavar="FILE", help="instead of the nearest motion-quality.toml; '' for none")
    command.add_argument("--run-scripts", action="store_true", help="let a .blend that you trust run its scripts")
    command.add_argument("--verbose", action="store_true", help="show Blender's messages and any traceback")

    groups = {
        "checks": command.add_argument_group("checks"),
        "clips": command.add_argument_group("clips"),
        "body": command.add_argument_group(
            "body",
            f"Each is worked out from the clip unless given. A list of '' means none, --unit also takes "
            f"{', '.join(UNITS)}, and a negative axis is written --up=-Y.",
        ),
    }
    groups["clips"].add_argument("--armature", metavar="NAME", help="take just this armature")
    groups["clips"].add_argument("--action", metavar="NAME", help="take just this action")
    groups["clips"].add_argument("--all-actions", action="store_true", help="in a .blend, take every action that fits")
    for name, setting in TABLE.items():
        if setting.group:
            flag, parsing = _option(name, setting)
            groups[setting.group].add_argument(flag, dest=name, help=setting.meaning, **parsing)


def _option(name: str, setting: Setting) -> tuple[str, dict[str, Any]]:
    """Returns a setting's flag, and how argparse reads its value."""
    flag = f"--{name.replace('_', '-')}"
    if setting.kind is bool:
        return flag, {"action": argparse.BooleanOptionalAction}
    if setting.kind == Names:
        return flag, {"type": _names, "action": "extend", "metavar": setting.metavar}
    if name == "limits":
        return "--limit", {"type": _limit, "action": "append", "metavar": setting.metavar}
    parse = {"unit": _unit, "up": str.upper}.get(name, setting.kind)
    return flag, {"type": parse, "choices": setting.choices or None, "metavar": setting.metavar}


def selection(options: argparse.Namespace) -> Selection:
    return Selection(options.armature, options.action, options.all_actions, options.run_scripts)


def settings(options: argparse.Namespace) -> Settings:
    given = {name: getattr(options, name) for name, setting in TABLE.items() if setting.group}
    given["limits"] = dict(given["limits"] or ())
    return Settings(**{name: value for name, value in given.items() if value is not None})


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _frames(text: str) -> tuple[float, float]:
    if match := re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*(?:-\s*(-?\d+(?:\.\d+)?)\s*)?", text):
        return float(match[1]), float(match[2] or match[1])
    raise argparse.ArgumentTypeError(f"'{text}' is not of the form 40-58")


def _pair(text: str) -> tuple[str, str]:
    bone, equals, source = text.partition("=")
    if not (bone and equals):
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form head=Head, or head= for none")
    return bone, source


def _shard(text: str) -> tuple[int, int]:
    if (match := re.fullmatch(r"(\d+)/(\d+)", text)) and 1 <= int(match[1]) <= int(match[2]):
        return int(match[1]), int(match[2])
    raise argparse.ArgumentTypeError(f"'{text}' is not of the form 2/8, counted from 1")


def _limit(text: str) -> tuple[str, float]:
    check, _, value = text.partition("=")
    try:
        return check, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form foot_slide=4") from None


def _unit(text: str) -> float:
    try:
        return UNITS.get(text.lower()) or float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is neither {', '.join(UNITS)} nor a number") from None
