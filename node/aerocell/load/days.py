"""Two opinions of which earlier days a period will resemble, and the mean day of each."""

from dataclasses import dataclass, replace

import numpy as np

from aerocell.arrays import Bools, Floats, Floats32, Ints
from aerocell.load.history import History, known_mean, quotient

FLOOR = 0.1  # Of a cell's mean load. It keeps the logarithm of a quiet cell calm.
RATIO_MAX = 1e3
COMPARED_CELLS = 256

_CALENDAR_FADE, _OTHER_KIND, _SAME_WEEKDAY = 0.85, 0.1, 2.0
_LIKENESS_FADE, _LIKENESS_POWER = 0.8, 4


@dataclass(frozen=True)
class MeanDay:
    """Each is [periods, cells]."""

    load: Floats32
    spread: Floats32  # The days' standard deviation, over their mean.
    weight: Floats32


def same_kind(weekdays: Ints, days: Ints) -> Bools:
    """[days, periods]: whether the day so many earlier was a weekend too, or a weekday too."""
    alike: Bools = ((weekdays - days[:, None]) % 7 >= 5) == (weekdays >= 5)
    return alike


def by_calendar(weekdays: Ints, days: Ints) -> Floats:
    """[days, periods]: recent days of the same kind count most, and the same weekday more."""
    weights = _CALENDAR_FADE**days * np.where(days % 7, 1, _SAME_WEEKDAY)
    by_period: Floats = weights[:, None] * np.where(same_kind(weekdays, days), 1, _OTHER_KIND)
    return by_period


def by_likeness(
    history: History, scale: Floats32, recent: Ints, earlier: Ints, days: Ints
) -> Floats:
    """[days, 1]: those count most on which the `recent` periods went as they now have.

    This knows nothing of the calendar, so it follows holidays and seasons.
    """
    live = np.flatnonzero(scale > 0)
    cells = live[:: len(live) // COMPARED_CELLS + 1]
    first = max(0, int(earlier.min()))
    sample = replace(history, load=history.by_cell[first:, None, cells])
    now, then = (
        np.log(_capped_ratio(sample.at(x - first), scale[cells]) + FLOOR) for x in (recent, earlier)
    )
    apart = (then - now).reshape(len(days), -1)
    distance = known_mean(np.abs(apart - known_mean(apart, 1)[:, None]), 1) + np.float32(1e-3)
    # A day with nothing before it to compare is taken to be as unlike as any.
    distance = np.nan_to_num(distance, nan=np.fmax.reduce(distance, initial=1e-3))
    weights: Floats = _LIKENESS_FADE**days * (distance.min() / distance) ** _LIKENESS_POWER
    return weights[:, None]


def mean_days(history: History, scale: Floats32, earlier: Ints, *opinions: Floats) -> list[MeanDay]:
    """`earlier` is [days, periods], and each opinion weighs those."""
    unit = np.where(scale > 0, scale, np.float32(1))
    sums = np.zeros((len(opinions), 3, earlier.shape[1], len(unit)), np.float32)
    for day, periods in enumerate(earlier):
        load = _capped_ratio(history.at(periods), unit)
        known, load = ~np.isnan(load), np.fmax(load, 0)
        for (weight, total, squares), weights in zip(sums, opinions, strict=True):
            shares = weights[day, :, None].astype(np.float32)
            weight += shares * known
            total += (part := shares * load)
            squares += part * load
    made = []
    for weight, total, squares in sums:
        mean = quotient(total, weight)
        deviation = np.sqrt(np.fmax(quotient(squares, weight) - mean * mean, 0))
        made.append(MeanDay(mean * unit, deviation / np.fmax(mean + FLOOR, FLOOR), weight))
    return made


def _capped_ratio(load: Floats32, scale: Floats32) -> Floats32:
    with np.errstate(over="ignore"):  # One that overflows is capped like any other.
        ratio: Floats32 = np.minimum(load / scale, RATIO_MAX)
    return ratio
