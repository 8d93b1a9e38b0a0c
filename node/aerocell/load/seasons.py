"""The default model's inputs: how each cell and its surroundings stand against their usual day.

Every input is a ratio, so one model suits any grid, unit and city.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from aerocell.arrays import Floats32
from aerocell.load.clock import DAY_S, weekday
from aerocell.load.days import FLOOR, RATIO_MAX, by_calendar, by_likeness, mean_days, same_kind
from aerocell.load.history import History, carried_forward, known_mean, quotient
from aerocell.predictor.session import Columns

DAYS = 21  # How far back any input reaches, beyond `RECENT` periods.
RECENT = 24
REACHES = (1, 3)  # In cells: the two neighbourhoods between a cell and the whole grid.
INPUT_SHAPES = {"recent": (51,), "ahead": (43,), "anchor": (1,)}

_NIGHT_S = 4 * 3600  # The small hours belong to the evening before.
_CELL, _NEAR, _WIDE, _ALL = range(4)


class Seasons:
    """The inputs for each of the `steps` periods after a history, for every cell."""

    def __init__(self, history: History, steps: int) -> None:
        self._shape = history.shape
        # Its columns are the recent periods, then those ahead, then one more.
        periods = np.arange(len(history) - RECENT, len(history) + steps + 1)
        days = np.arange(1, min(DAYS, len(history) // history.periods_per_day + 1) + 1)
        earlier = history.days_earlier(periods, days)
        self._local_s = history.clock.local_s(history.time_s(periods))
        self._weekday = weekday(self._local_s - _NIGHT_S)

        # NaN for a cell that has been silent throughout, and 0 for one that has been idle.
        self.scale = known_mean(history.by_cell[-7 * history.periods_per_day :])
        if (silent := np.isnan(self.scale)).any():
            self.scale[silent] = known_mean(
                history.by_cell[-DAYS * history.periods_per_day :, silent]
            )

        calendar = by_calendar(self._weekday, days) * ((earlier >= 0) & (earlier < len(history)))
        likeness = by_likeness(history, self.scale, periods[:RECENT], earlier[:, :RECENT], days)
        self._days = mean_days(history, self.scale, earlier, calendar, likeness)
        self._alike = (calendar * same_kind(self._weekday, days)).sum(0) / calendar.sum(0).clip(
            1e-9
        )
        usual = self._days[0].load
        self._similar = self._excess(self._days[1].load, usual)
        actual = history.at(periods[:RECENT])
        self._last = self._logs(carried_forward(actual)[-1:])[_CELL][0]
        self._usual = self._logs(usual)
        self._seen = ~np.isnan(usual)
        self._yesterday, self._last_week = (
            self._excess(history.at(each), usual)
            for each in history.days_earlier(periods, np.array([1, 7]))
        )
        self._had_week = ~np.isnan(history.at(history.days_earlier(periods, np.array([7]))[0]))
        self._lately = self._excess(actual, usual[:RECENT], carry=True)
        self._recent = self._describe_recent(actual)

    def inputs(self, step: int) -> Columns:
        """`step` counts from 1. The anchor is a plain seasonal forecast for the model to mend."""
        at, last = RECENT + step - 1, RECENT - 1
        usual, seen = self._usual, self._seen[at]
        base = np.where(seen, usual[_CELL][at], self._last)
        anchor = base + seen * self._lately[_CELL][last] * np.float32(0.3 + 0.4 / step)
        angle = 2 * math.pi * self._local_s[at] / DAY_S
        ahead = [
            base,
            anchor - self._last,
            *(usual[level][at] - usual[level][last] for level in (_NEAR, _WIDE, _ALL)),
            *(
                usual[level][at + by] - usual[level][at]
                for level in (_CELL, _NEAR, _ALL)
                for by in (-1, 1)
            ),
            usual[_ALL][at],
            *(self._yesterday[level][at] for level in (_CELL, _NEAR, _ALL)),
            *(self._last_week[level][at] for level in (_CELL, _NEAR, _ALL)),
            *(self._yesterday[_CELL][at + by] for by in (-1, 1)),
            *(level[at] for level in self._similar),
            *(self._similar[level][at + by] for level in (_CELL, _ALL) for by in (-1, 1)),
            *(each.spread[at] for each in self._days),
            *(1 / (1 + each.weight[at]) for each in self._days),
            self._alike[at],
            seen,
            self._had_week[at],
            1 / step,
            math.log(step) / 2,
            float(self._weekday[at] >= 5),
            float(self._weekday[at] >= 5) * (1 - self._alike[at]),
            float(self._weekday[at] < 5) * (1 - self._alike[at]),
            float(self._weekday[at] != self._weekday[last]),
            math.sin(angle),
            math.cos(angle),
        ]
        return {"recent": self._recent, "ahead": self._table(ahead), "anchor": anchor[:, None]}

    def _describe_recent(self, actual: Floats32) -> Floats32:
        lately, similar, last = self._lately, self._similar, RECENT - 1
        jitter = np.abs(np.diff(lately[_CELL], axis=0))
        # How much better the similar days have lately told each change than the usual ones have.
        missed = np.abs(np.diff(lately[_CELL] - similar[_CELL][:RECENT], axis=0))
        live = self.scale > 0
        size = np.where(live, self.scale, 0) / (self.scale[live].mean() if live.any() else 1)
        shares = size[live] / max(live.sum(), 1)
        both = [each[:, live] @ shares for each in (jitter, missed)]
        logs = self._logs(carried_forward(actual[-3:]))[_CELL]
        return self._table(
            [
                *lately[_CELL][-5:],
                *lately[_NEAR][-3:],
                *lately[_WIDE][-2:],
                *lately[_ALL][-4:],
                *(lately[level][-span:].mean(0) for level in (_CELL, _ALL) for span in (8, RECENT)),
                logs[-1],
                logs[-1] - logs[-2],
                logs[-2] - logs[-3],
                *(
                    each[level][last]
                    for each in (self._yesterday, self._last_week)
                    for level in (_CELL, _ALL)
                ),
                self._yesterday[_CELL][last - 1],
                jitter.mean(0) * 2,
                jitter[-4:].mean(0) * 2,
                np.abs(np.diff(lately[_ALL][-7:], axis=0)).mean(0) * 2,
                *similar[_CELL][last - 2 : RECENT],
                *(similar[level][last] for level in (_NEAR, _WIDE, _ALL)),
                similar[_CELL][:RECENT].mean(0),
                _advantage(jitter, missed),
                _advantage(*both),
                _advantage(*(each[-4:] for each in both)),
                both[0].mean() * 2,
                # Whether this cell's departures last, and whether they follow its surroundings'.
                _advantage(np.abs(lately[_CELL] - lately[_CELL].mean(0)), jitter),
                _advantage(jitter, np.abs(np.diff(lately[_CELL] - lately[_NEAR], axis=0))),
                np.median(lately[_CELL][-7:], axis=0),
                *((lately[_CELL] - lately[_NEAR])[-span:].mean(0) for span in (4, RECENT)),
                lately[_NEAR][-8:].mean(0),
                similar[_ALL][last - 1],
                np.log(np.fmax(size, 1e-3), dtype=np.float32) / 3,
                np.isnan(actual[-1]),
                np.isnan(actual[-6:]).mean(0, np.float32),
                self._alike[last],
            ]
        )

    def _excess(self, load: Floats32, usual: Floats32, *, carry: bool = False) -> list[Floats32]:
        """The logarithm of load over the usual, at each level, from the cells that have both."""
        both = ~np.isnan(load + usual)
        above, below = (
            self._pooled(np.where(both, each + FLOOR * self.scale, 0)) for each in (load, usual)
        )
        ratios = (
            quotient(a, b).clip(1 / RATIO_MAX, RATIO_MAX) for a, b in zip(above, below, strict=True)
        )
        logs = (carried_forward(np.log(each)) if carry else np.log(each) for each in ratios)
        return [np.where(np.isnan(each), 0, each) for each in logs]

    def _logs(self, load: Floats32) -> list[Floats32]:
        """The logarithm of load over its mean, at each level."""
        return self._excess(load, np.broadcast_to((1 - FLOOR) * self.scale, load.shape))

    def _pooled(self, load: Floats32) -> list[Floats32]:
        """Each cell alone, summed over each neighbourhood, and summed over the grid."""
        load = np.fmax(load, 0)
        grids = load.reshape(len(load), *self._shape)
        around = [_box_sums(grids, reach).reshape(load.shape) for reach in REACHES]
        return [load, *around, load.sum(1, keepdims=True, dtype=np.float64).astype(np.float32)]

    def _table(self, columns: list[ArrayLike]) -> Floats32:
        table = np.empty((len(columns), len(self.scale)), np.float32)
        for row, column in zip(table, columns, strict=True):
            row[:] = column
        return np.ascontiguousarray(table.T)


def _advantage(errors: Floats32, others: Floats32) -> Floats32:
    ratio: Floats32 = (errors.mean(0) + 0.01) / (others.mean(0) + 0.01)
    return 2 * np.log(ratio)


def _box_sums(grids: Floats32, reach: int) -> Floats32:
    """Over the square around each cell. At an edge, that is the part which is on the grid."""
    for axis in (1, 2):
        source = np.moveaxis(grids, axis, 0)
        sums = source.copy(order="K")
        for shift in range(1, reach + 1):
            sums[shift:] += source[:-shift]
            sums[:-shift] += source[shift:]
        grids = np.moveaxis(sums, 0, axis)
    return grids
