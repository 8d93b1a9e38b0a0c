"""A smooth count of the vehicles that a fleet would serve, and its slope.

A vehicle picks an aircraft, or none, with odds that rise steeply as SINR passes the threshold. An
aircraft's load is uncertain, so it serves the expected lesser of that load and its capacity.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from aerocell.arrays import Floats, Floats32, Ints
from aerocell.radio.model import Radio

DB_PER_NEPER = 10 / math.log(10)
_TABLE_STEP_M = 2.0
_TABLE_STEPS = 40_000
_STEEPNESS = 3  # The odds are this power of SINR over the threshold.
_LOAD_SPREAD = 0.35  # The scale of a load's logistic distribution, over the root of the capacity.


@dataclass(frozen=True)
class Slopes:
    """Per metre east and north that each aircraft moves, [aircraft, 2]."""

    vehicles: Floats
    served: float


@lru_cache(maxsize=4)
def _tables(radio: Radio, height_m: float) -> tuple[Floats32, Floats32]:
    """By ground distance: power over noise, and the slope of its logarithm over that distance."""
    ground_m = (np.arange(_TABLE_STEPS) + 0.5) * _TABLE_STEP_M
    snr = radio.received_w(ground_m, height_m) / radio.noise_w
    slope = np.gradient(np.log(snr), ground_m) / np.maximum(ground_m, 30)
    return snr.astype(np.float32), slope.astype(np.float32)


class Service:
    """For fixed demand and channels. Float32 throughout, which halves the time."""

    def __init__(
        self, radio: Radio, height_m: float, channels: Ints, cells_m: Floats, vehicles: Floats
    ) -> None:
        self._radio = radio
        self._snr, self._slope = _tables(radio, height_m)
        same = (channels[:, None] == channels) & ~np.eye(len(channels), dtype=bool)
        self._interferes = same.astype(np.float32)
        self._east_m, self._north_m = np.ascontiguousarray(cells_m.T, np.float32)
        self._moments = np.c_[np.ones(len(cells_m)), cells_m].astype(np.float32)
        self._vehicles = vehicles.astype(np.float32)
        self._threshold = 10 ** (radio.sinr_min_db / 10)

    def slopes(self, aircraft_m: Floats, access: float, per_db: float) -> Slopes:
        """Of `access` x vehicles served + `per_db` x the sum of their SINR in decibels."""
        east_m, north_m = aircraft_m.T.astype(np.float32)[..., None]
        ground_m = np.sqrt((east_m - self._east_m) ** 2 + (north_m - self._north_m) ** 2)
        step = (ground_m * (1 / _TABLE_STEP_M)).astype(np.intp)
        snr = self._snr.take(step, mode="clip")
        noise = self._interferes @ snr + 1
        margin = np.clip(snr / (noise * self._threshold), 1e-4, 1e8)
        odds = margin * margin * margin
        choice = odds / (1 + odds.sum(axis=0))
        load = (choice @ self._vehicles).astype(np.float64)

        scale = _LOAD_SPREAD * math.sqrt(self._radio.capacity)
        excess = (load - self._radio.capacity) / scale
        has_room = (1 - np.tanh(excess / 2)) / 2
        served = float((load - scale * np.logaddexp(0, excess)).sum())

        # Back through the choice, then the interference, then the distance.
        per_neper = per_db * DB_PER_NEPER
        worth = (access * has_room).astype(np.float32)[:, None] + per_neper * np.log(margin)
        worth -= np.einsum("ac,ac->c", choice, worth)
        by_sinr = choice * self._vehicles * (_STEEPNESS * worth + per_neper)
        by_power = by_sinr - snr * (self._interferes @ (by_sinr / noise))
        sums = (by_power * self._slope.take(step, mode="clip")) @ self._moments
        return Slopes(sums[:, :1] * aircraft_m - sums[:, 1:], served)
