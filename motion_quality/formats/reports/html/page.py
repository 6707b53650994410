"""What every page shares. All text from a file passes through `text`."""

from __future__ import annotations

import html
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from .... import __version__
from ..report_text import printable

FOOT = (
    f"<footer>Motion Quality {__version__}. Centimeters are scaled to a body with 85 cm legs.</footer></body></html>\n"
)


def shareable(text: str) -> str:
    """Returns printable text with ~ for the user's home folder, since pages are sent to other people."""
    home = os.path.expanduser("~").rstrip("/\\")
    return printable(re.sub(rf"(?<!\w){re.escape(home)}(?![\w-])", "~", text) if home else text)


def text(value: object) -> str:
    return html.escape(shareable(str(value))).encode("ascii", "xmlcharrefreplace").decode()


def embedded(data: object) -> str:
    """JSON for a script element, escaped so that no name can end the script or open a comment."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def table(heads: Sequence[str], rows: Iterable[Sequence[object]], kind: str = "") -> str:
    body = "".join(f"<tr>{''.join(f'<td>{text(cell)}</td>' for cell in row)}</tr>" for row in rows)
    head = f"<thead><tr>{''.join(f'<th>{text(title)}</th>' for title in heads)}</tr></thead>" if heads else ""
    return f'<table class="{kind}">{head}<tbody>{body}</tbody></table>'


def head(title: str) -> str:
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:,"><title>{text(title)}</title><style>{asset("page.css")}</style></head>\n'
        f"<body><h1>{text(title)}</h1>"
    )


def page(title: str, body: Iterable[str]) -> str:
    return "\n".join([head(title), *body, FOOT])
