"""What each check and fix is, from its own declaration: for `explain` and for the reference page."""

from __future__ import annotations

import math
import textwrap

from ...core import checks
from ...core.checks.base import Check
from ...core.config.profiles import PROFILES
from ...core.data.report import with_unit
from ...core.fixes import FIXES
from ...core.fixes.base import Fix

TERMINAL_COLUMNS = 79


def sections(check: Check) -> dict[str, str]:
    limit, plain = (with_unit(f"{value:g}", check.unit) for value in (check.limit, check.error_at))
    error = f"From {plain} {'down' if check.lower_is_worse else 'on'} it is an error."
    error = error if math.isfinite(check.error_at) else "It is never an error."
    result = {
        "Finds": f"{check.finds}.",
        "Method": check.method,
        "Limit": f"{limit}. {check.limit_reason} {error}" if check.limit else f"None. {check.limit_reason}",
        "False alarms": check.false_alarms,
        "What to do": check.advice,
    }
    if fixes := [fix.id for fix in FIXES.values() if check.id in fix.checks]:
        result["Fixes"] = f"{', '.join(fixes)}." + (
            " Fix All applies them only when asked." if check.changes_performance else ""
        )
    if check.explained_by:
        result["Left to its cause"] = f"Not reported where it is a symptom of: {', '.join(check.explained_by)}."
    return result


def fix_sections(fix: Fix) -> dict[str, str]:
    return {
        "Use it to": f"{fix.does[0].lower()}{fix.does[1:]}.",
        "Method": fix.method,
        "Offered on": f"{', '.join(fix.checks)}.",
    }


def explain(check_id: str | None) -> str:
    if check_id is None:
        width = max(map(len, [*checks.CHECKS, *FIXES]))
        lines = [f"{check.id:{width}}  {check.finds}" for check in checks.CHECKS.values()]
        return "\n".join([*lines, "", "Fixes:", *(f"{fix.id:{width}}  {fix.does}" for fix in FIXES.values())]) + "\n"
    if fix := FIXES.get(check_id):
        return _page(f"{fix.id} ({fix.label})", fix_sections(fix))
    check = checks.named(check_id)
    return _page(f"{check.id} ({check.label})", sections(check))


def _page(heading: str, parts: dict[str, str]) -> str:
    paragraphs = [textwrap.fill(f"{title}: {text}", TERMINAL_COLUMNS) for title, text in parts.items()]
    return "\n\n".join([heading, *paragraphs]) + "\n"


def markdown() -> str:
    parts = [
        "# Checks and fixes",
        "Centimeters are scaled to a body with 85 cm legs. `scripts/make_reference.py` writes this page.",
        _overview(),
        "## Checks",
        *(_entry(check.id, check.label, sections(check)) for check in checks.CHECKS.values()),
        "## Fixes",
        "Fix All applies them in this order.",
        *(_entry(fix.id, fix.label, fix_sections(fix)) for fix in FIXES.values()),
    ]
    return "\n\n".join(parts) + "\n"


def _overview() -> str:
    """Each check's limit under each profile."""
    rows = [["Group", "Check", *(f"`{profile}`" for profile in PROFILES)], ["---"] * (2 + len(PROFILES))]
    for check in checks.CHECKS.values():
        limits = (check.profile_limits.get(profile, check.limit) for profile in PROFILES)
        link = f"[`{check.id}`](#{check.label.lower().replace(' ', '-')}-{check.id})"
        rows.append([check.group, link, *(with_unit(f"{limit:g}", check.unit) if limit else "" for limit in limits)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _entry(name: str, label: str, parts: dict[str, str]) -> str:
    return "\n".join([f"### {label} (`{name}`)", "", *(f"- **{title}:** {text}" for title, text in parts.items())])
