"""Finds the rate that motion was filled in from, by where its derivatives break."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...math import signals
from ...math.arrays import TINY, Floats, length, stacked
from ...subject import Subject

Fill = Literal["repeated", "straight", "smooth"]
ORDERS: dict[Fill, int] = {"repeated": 1, "straight": 2, "smooth": 4}  # of the difference that is zero between keys

RATES_HZ = (4.0, 61.0)  # rarer keys are poses, and beyond 60 Hz nothing is amiss
FASTEST_SHARE = 0.85  # of the clip's rate; nearer to it, keys explain any motion
FEWEST_KEYS = 8  # fewer can be evenly spaced by chance
FEWEST_SPARE = 12  # samples beyond the keys; only those can show a misfit
LEVELING_S = 0.25  # on each side; loud and calm stretches count alike
LEAST_BEAT = 0.05  # the share of the difference's size that must come and go at one rate
PADDING = 8  # times the length, for a fine spectrum
QUICK_SAMPLES = 2000  # beyond, the spectrum of an odd length is slow enough to take a power of two
MOST_CANDIDATES = 4
SAMPLES_FITTED = 160  # in the busiest stretch
PARTS = 4  # of that stretch, most of which must fit; a stutter in one is a freeze
FIT_SHARE = 0.4  # of what keys halfway between leave unexplained; live motion leaves about as much either way
BONE_FIT_SHARE = 0.7  # the same for half of the bones, of which a calm one shows little
USED_SHARE = 0.2  # of the larger breaks; a key with less is not needed
SNAP_CYCLES = 0.15  # over the whole clip: a rate this near a round one is that one


@dataclass(frozen=True)
class Source:
    rate: float  # Hz
    fill: Fill
    first: float  # the sample of the first key
    period: float  # in samples


def find(subject: Subject) -> Source | None:
    channels, rate = subject.local_motion, subject.motion.rate
    paths, main = channels.paths, [channels.bones.index(bone) for bone in subject.body.main_bones]
    for fill, order in ORDERS.items():
        if len(paths) < order + 2 * FEWEST_KEYS:
            return None
        sizes = stacked([length(np.diff(paths[:, at], order, axis=0)) for at in main])
        usual = signals.moving_mean(sizes, max(round(LEVELING_S * rate), 2))
        is_live = usual > max(float(usual.max()) * 1e-4, 1e-5)
        weights = is_live / np.maximum(usual, TINY)
        beat = (sizes * weights).mean(axis=1)
        busiest = int(np.argmax(signals.moving_mean(np.minimum(usual, np.median(usual)).sum(1), SAMPLES_FITTED // 2)))
        start = max(min(busiest - SAMPLES_FITTED // 2, len(beat) - SAMPLES_FITTED), 0)
        at = np.arange(len(beat)) + order / 2
        rows = slice(start, start + SAMPLES_FITTED)
        leveled = np.diff(paths[start : rows.stop + order, main], order, axis=0) * weights[rows, :, None]
        for period in _periods(beat, rate):
            first = float(np.angle((beat - beat.mean()) @ np.exp(2j * np.pi * at / period))) / math.tau * period
            if _fits(leveled.reshape(len(at[rows]), -1), at[rows] - first, period, order):
                first += 0.5 if fill == "repeated" else 0
                is_whole = period.is_integer() and abs(first - round(first)) < 0.2
                return Source(rate / period, fill, (round(first) if is_whole else first) % period, period)
    return None


def _periods(beat: Floats, rate: float) -> list[float]:
    """Candidate intervals between keys, in samples. The longest come first, as twice the true rate fits too."""
    size = PADDING * len(beat)
    if len(beat) > QUICK_SAMPLES:
        size = 2 ** round(math.log2(size))
    strengths = np.abs(np.fft.fft(beat - beat.mean(), size)) / max(float(beat.sum()), TINY)
    rates = np.arange(size) * rate / size
    lowest = max(RATES_HZ[0], FEWEST_KEYS * rate / len(beat))
    strengths *= (rates >= lowest) & (rates < min(RATES_HZ[1], FASTEST_SHARE * rate))
    is_peak = (strengths == signals.moving_max(strengths, 3 * size // len(beat))) & (
        strengths > max(LEAST_BEAT, strengths.max() / 2)
    )
    periods = []
    for peak in np.flatnonzero(is_peak)[:MOST_CANDIDATES]:
        before, top, after = strengths[peak - 1 : peak + 2]
        found = float(rates[peak] + rate / size * (after - before) / max(2 * (2 * top - before - after), TINY))
        rounds = (rate / max(round(rate / found), 1), round(found), found)
        periods.append(rate / next(each for each in rounds if abs(each - found) * len(beat) / rate < SNAP_CYCLES))
    return [float(round(period, 9)) for period in periods]


def _fits(differences: Floats, at: Floats, period: float, order: int) -> bool:
    def fitted(shift: float) -> tuple[Floats, Floats, Floats]:
        """What is left in each part of the stretch and on each bone, and how large the break at each key is."""
        keys = np.arange(math.floor(at[0] / period) - 1, math.ceil(at[-1] / period) + 2) * period + shift
        away = at[:, None] - keys
        shapes = [_break(away, order, order - 1)]
        if order == 4 and period > 2.5:  # a Bezier curve may break in its acceleration too
            shapes.append(_break(away, order, order - 2))
        basis = np.concatenate(shapes, axis=1)
        amounts = np.linalg.lstsq(basis, differences, rcond=1e-6)[0]
        breaks = (length(amounts) * length(basis.T)).reshape(len(shapes), -1).max(axis=0)
        misfit = differences - basis @ amounts
        by_bone = np.linalg.norm(misfit.reshape(len(at), -1, 6), axis=(0, 2))
        return np.array([np.linalg.norm(part) for part in np.array_split(misfit, PARTS)]), by_bone, breaks

    left, by_bone, breaks = fitted(0)
    # A few impacts fit any grid that passes through them.
    is_used = breaks > USED_SHARE * np.sort(breaks)[-FEWEST_KEYS // 2]
    is_even = np.count_nonzero(is_used[1:] & is_used[:-1]) >= max(FEWEST_KEYS - 2, is_used.sum() / 2)
    is_even &= is_used.sum() * (period - 1) >= FEWEST_SPARE
    if not is_even or length(left) > FIT_SHARE * length(np.sort(breaks)[:-2]):
        return False
    halfway, halfway_by_bone, _ = fitted(period / 2)
    # Pops at even intervals fit a grid too, but only on their own bones.
    if np.mean((by_bone < BONE_FIT_SHARE * halfway_by_bone)[halfway_by_bone > TINY].tolist() or 0) < 1 / 2:
        return False
    return bool(length(left) < FIT_SHARE * length(halfway) and np.mean(left <= FIT_SHARE * halfway + TINY) > 1 / 2)


def _break(away: Floats, order: int, power: int) -> Floats:
    """The finite difference of a curve that starts at a key to rise with this power of time."""
    rises = (np.maximum(away + order / 2 - at, 0) for at in range(order + 1))
    terms = ((-1) ** at * math.comb(order, at) * (rise**power if power else rise > 0) for at, rise in enumerate(rises))
    return np.sum(list(terms), axis=0) * (np.abs(away) <= order / 2)
