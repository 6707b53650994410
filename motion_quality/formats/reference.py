"""What each check is, from its own declaration: for `explain` and for the reference page."""

from __future__ import annotations

import textwrap

from ..core import checks
from ..core.checks.base import Check

TERMINAL_COLUMNS = 79


def sections(check: Check) -> dict[str, str]:
    error = f"From {check.error_at:g} {check.unit} on it is an error."
    result = {
        "Finds": f"{check.finds}.",
        "Method": check.method,
        "Limit": f"{check.limit:g} {check.unit}. {check.limit_reason} {error}",
        "False alarms": check.false_alarms,
        "What to do": check.advice,
    }
    if check.explained_by:
        result["Left to its cause"] = f"Not reported where it is a symptom of: {', '.join(check.explained_by)}."
    return result


def explain(check_id: str | None) -> str:
    if check_id is None:
        width = max(map(len, checks.CHECKS))
        return "".join(f"{check.id:{width}}  {check.finds}\n" for check in checks.CHECKS.values())
    check = checks.named(check_id)
    paragraphs = [textwrap.fill(f"{title}: {text}", TERMINAL_COLUMNS) for title, text in sections(check).items()]
    return "\n\n".join([f"{check.id} ({check.label})", *paragraphs]) + "\n"
