"""A review for someone without Blender: a card with a picture for each note and each finding of one clip."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ....core.audit.excerpts import badness
from ....core.checks import CHECKS, color_of, label_of
from ....core.data.report import ClipReport, Excerpt, Finding, ReviewNote, symptoms_by_leader
from ....core.drawing.picture import Picture
from ....core.drawing.sketch import Color
from ....core.fixes import FIXES
from ....core.math.arrays import Floats
from .. import report_text
from ..report_text import SEVERITY_NOUNS, WHOLE_BODY, counted, frame_range
from . import page, plots
from .page import text

SIZE = 400  # of a picture, in the units of its SVG
NOTE_COLOR = (0.93, 0.82, 0.45)
NAMES_WIDTH, WIDTH, LANE = 130, 1060, 16  # of the timeline
BAR_HEIGHTS = {"error": 14, "warning": 8, "info": 3}

Item = Finding | ReviewNote


@dataclass(frozen=True, eq=False)
class Card:
    item: Item
    picture: Picture | None = None  # None if the body could not be worked out
    render: bytes | None = None  # a WebP of the character's meshes, through the picture's camera
    excerpt: Excerpt | None = None


def sections(clip: ClipReport) -> dict[str, list[Item]]:
    """What the page shows under each heading. The worst come first, and symptoms follow their cause."""
    listed = report_text.listed(clip)
    groups = [[listed[at] for at in (leader, *more)] for leader, more in symptoms_by_leader(listed).items()]
    groups.sort(key=lambda group: max(map(badness, group)), reverse=True)
    every = [item for group in groups for item in group]
    found: dict[str, list[Item]] = {
        "Review notes": [item for item in clip.review_notes if not item.done],
        "Errors and warnings": [item for item in every if not item.done and item.severity != "info"],
        "Worth knowing": [item for item in every if not item.done and item.severity == "info"],
        "Done": [*(item for item in clip.review_notes if item.done), *(item for item in every if item.done)],
        "Ignored": list(clip.ignored),
    }
    return {title: items for title, items in found.items() if items}


def chunks(source: str, clip: ClipReport, cards: dict[str, list[Card]]) -> Iterator[str]:
    """`cards` has a card for each item of `sections`."""
    every = [card for section in cards.values() for card in section]
    numbers = {card: number for number, card in enumerate(every, 1)}
    yield page.head(f"Review of {clip.armature}, {clip.action}")
    played = f"frames {frame_range(clip)} at {clip.fps:g} fps"
    yield f'<p class="soft">{text(source)}, {played}</p><p>{text(report_text.tally([clip]))}'
    yield "".join(
        f' &middot; <a href="#{_anchor(name)}">{name} ({len(section)})</a>' for name, section in cards.items()
    )
    yield f"</p>{_timeline(clip, cards, numbers)}"
    for (status, reason), ids in report_text.unchecked(clip).items():
        yield f'<p class="failed">{text(", ".join(map(label_of, ids)))} {status}: {text(reason)}</p>'
    yield from (f'<p class="soft">{text(note)}</p>' for note in clip.notes)
    for title, section in cards.items():
        yield f'<h2 id="{_anchor(title)}">{title}</h2><div class="cards">'
        yield from (_card(clip, card, numbers[card]) for card in section)
        yield "</div>"
    plays = {
        numbers[card]: [vars(card.excerpt), clip.fps, [card.item.frame_start, card.item.frame_end], _css(card.item)]
        for card in every
        if card.excerpt
    }
    yield from (f'<p class="soft">{text(note)}</p>' for note in report_text.customary_notes(clip))
    yield f'<p class="soft">Checks: {report_text.check_summary(clip)}</p>'
    yield f'<script id="data" type="application/json">{page.embedded(plays)}</script>'
    yield f"<script>{page.asset('player.js')}{page.asset('review.js')}</script>{page.FOOT}"


def _anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def _css(item: Item) -> str:
    color: Color = color_of(item.check) if isinstance(item, Finding) else NOTE_COLOR
    return "#" + "".join(f"{round(255 * part):02x}" for part in color)


def _name(item: Item) -> str:
    return label_of(item.check) if isinstance(item, Finding) else "Review Note"


def _card(clip: ClipReport, card: Card, number: int) -> str:
    item = card.item
    seconds = (item.frame_start - clip.frame_start) / clip.fps
    frames = "frame" if item.frame_start == item.frame_end else "frames"
    tags = [SEVERITY_NOUNS[item.severity]] if isinstance(item, Finding) else []
    badges = "".join(f'<span class="tag {tag.lower()}">{tag}</span>' for tag in tags + ["Done"] * item.done)
    parts = [
        f'<h3><i class="swatch" style="background: {_css(item)}"></i>{number}. {text(_name(item))}{badges}</h3>',
        f'<p class="soft">{text(item.bone or WHOLE_BODY)}, {frames} {frame_range(item)}, at {seconds:.1f} s</p>',
        *(_about(item) if isinstance(item, Finding) else [f"<p>{text(item.text)}</p>"]),
    ]
    play = f'<button class="play" value="{number}">Play</button>' if card.excerpt else ""
    picture = f'<div class="stage">{_svg(card, card.picture)}{play}</div>' if card.picture else ""
    return f'<article id="card-{number}">{picture}{"".join(parts)}</article>'


def _about(finding: Finding) -> Iterator[str]:
    yield f"<p>{text(report_text.with_limit(finding))}</p>"
    if finding.reason:
        yield f'<p class="reason">Ignored because: {text(finding.reason)}</p>'
    facts = [f"Confidence {finding.confidence:.0%}"]
    facts += [f"follows from the {finding.symptom_of.replace('_', ' ')}"] if finding.symptom_of else []
    facts += [f"fix: {FIXES[fix].label}" for fix in finding.fixes[:1] if fix in FIXES]
    hint = f' title="{text(CHECKS[finding.check].finds)}"' if finding.check in CHECKS else ""
    yield f'<p class="soft"{hint}>{text("; ".join(facts))}</p>'


def _svg(card: Card, picture: Picture) -> str:
    inks = {"defect": _css(card.item), "true": "#fff", "plain": "#9ea8b8"}
    parts = [_path(picture.floor, "#3a414b", 1)]
    if card.render:
        source = f"data:image/webp;base64,{base64.b64encode(card.render).decode()}"
        parts.append(f'<image width="{SIZE}" height="{SIZE}" href="{source}"/>')
    else:
        parts.append(_path(picture.figure, "#aab2bd", 4))
    parts.append(_path(picture.bone, inks["defect"], 7))
    parts += [_path(lines, inks[ink], 2) for lines, ink in picture.lines]
    for point, words in picture.labels:
        x, y = np.clip(_on_page(point) + np.array([14, -14]), 20, [SIZE - 70, SIZE - 10])
        parts.append(f'<text class="size" x="{x:.0f}" y="{y:.0f}">{text(words)}</text>')
    parts.append(f'<text class="size" x="10" y="22">Frame {picture.frame:.6g}</text>')
    name = f"{_name(card.item)} on {card.item.bone or WHOLE_BODY}"
    return f'<svg viewBox="0 0 {SIZE} {SIZE}" role="img" aria-label="{text(name)}">{"".join(parts)}</svg>'


def _on_page(points: Floats) -> Floats:
    return (points * [1, -1] + 1) * SIZE / 2


def _path(lines: Floats, color: str, width: float) -> str:
    """The lines that may cross the picture. The rest of a long trail would only make the page larger."""
    is_near = (lines.min(axis=1) < 1).all(axis=1) & (lines.max(axis=1) > -1).all(axis=1)
    steps = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*line.ravel()) for line in _on_page(lines[is_near]))
    return f'<path d="{steps}" stroke="{color}" stroke-width="{width}"/>' if steps else ""


def _timeline(clip: ClipReport, cards: dict[str, list[Card]], numbers: dict[Card, int]) -> str:
    """A lane for each kind, in which each bar leads to its card."""
    lanes: dict[str, list[Card]] = {}
    for title, shown in cards.items():
        for card in shown:
            lanes.setdefault(title if title == "Ignored" else _name(card.item), []).append(card)
    ends, parts = np.array([clip.frame_start, clip.frame_end + 1]), []
    xs = np.array([NAMES_WIDTH, WIDTH - 20])
    for row, (name, shown) in enumerate(lanes.items()):
        middle = LANE * row + LANE / 2
        parts.append(f'<text x="{NAMES_WIDTH - 8}" y="{middle + 4}" text-anchor="end">{text(name)}</text>')
        parts.append(f'<line x1="{xs[0]}" x2="{xs[1]}" y1="{middle}" y2="{middle}"/>')
        parts += [
            _bar(card, numbers[card], np.interp(_ends(card.item), ends, xs), middle, name == "Ignored")
            for card in shown
        ]
    height = LANE * len(lanes) + plots.BOTTOM
    parts += plots.frame_axis(ends, xs, height - 6)
    label = f"A timeline of {counted(len(numbers), 'card')}"
    return f'<svg viewBox="0 0 {WIDTH} {height}" aria-label="{label}">{"".join(parts)}</svg>' if lanes else ""


def _ends(item: Item) -> Sequence[float]:
    return item.frame_start, item.frame_end + 1


def _bar(card: Card, number: int, xs: Floats, middle: float, is_ignored: bool) -> str:
    item = card.item
    tall = BAR_HEIGHTS[item.severity if isinstance(item, Finding) else "warning"]
    shape = f'x="{xs[0]:.1f}" y="{middle - tall / 2}" width="{max(xs[1] - xs[0], 4):.1f}" height="{tall}"'
    style = f"fill: {_css(item)}; opacity: {0.3 if item.done or is_ignored else 1}"
    title = f"<title>{number}. {text(report_text.as_reviewed(item))}</title>"
    return f'<a href="#card-{number}"><rect {shape} style="{style}">{title}</rect></a>'
