"""A smooth count of the vehicles that a fleet would serve, and its slope.

A vehicle is in reach with odds that rise steeply as SINR passes the threshold, and picks an
aircraft in proportion to the square of its SINR. An aircraft's load is uncertain, so it serves
the expected lesser of that load and its capacity.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from aerocell.arrays import Floats, Floats32, Ints
from aerocell.radio.model import Radio

DB_PER_NEPER = 10 / math.log(10)
_TABLE_STEP_M = 2.0
_TABLE_STEPS = 40_000
_LOAD_SPREAD = 0.35  # The scale of a load's logistic distribution, over the root of the capacity.
_HEADROOM = 0.96  # Loads are planned a little under capacity, since vehicles come in bunches.


class Links(NamedTuple):
    """Arrays are [aircraft, cells] or [cells]."""

    step: Ints
    snr: Floats32
    noise: Floats32  # With interference, over thermal noise.
    margin: Floats32  # SINR over its threshold.
    choice: Floats32
    odds: Floats32
    unreached: Floats32
    load: Floats  # [aircraft]


@lru_cache(maxsize=4)
def _tables(radio: Radio, height_m: float) -> tuple[Floats32, Floats32]:
    """By ground distance: power over noise, and the slope of its logarithm over that distance."""
    ground_m = (np.arange(_TABLE_STEPS) + 0.5) * _TABLE_STEP_M
    snr = radio.received_w(ground_m, height_m) / radio.noise_w
    slope = np.gradient(np.log(snr), ground_m) / ground_m
    return snr.astype(np.float32), slope.astype(np.float32)


class Service:
    """For fixed demand and channels. It works in float32, which halves the time."""

    def __init__(
        self, radio: Radio, height_m: float, channels: Ints, cells_m: Floats, vehicles: Floats
    ) -> None:
        self._snr, self._slope = _tables(radio, height_m)
        same = (channels[:, None] == channels) & ~np.eye(len(channels), dtype=bool)
        self._interferes = same.astype(np.float32)
        self._east_m, self._north_m = np.ascontiguousarray(cells_m.T, np.float32)
        self._moments = np.c_[np.ones(len(cells_m)), cells_m].astype(np.float32)
        self._vehicles = vehicles.astype(np.float32)
        self._threshold = 10 ** (radio.sinr_min_db / 10)
        self._capacity = _HEADROOM * radio.capacity
        self._load_scale = _LOAD_SPREAD * math.sqrt(radio.capacity)

    def worth(self, aircraft_m: Floats, per_vehicle: float, per_db: float) -> float:
        """Of the vehicles served, and of the decibels by which they pass the threshold."""
        links = self._links(aircraft_m)
        excess = (links.load - self._capacity) / self._load_scale
        served = (links.load - self._load_scale * np.logaddexp(0, excess)).sum()
        nepers = (links.choice * np.log(links.margin)).sum(axis=0) * (1 - links.unreached)
        return float(per_vehicle * served + per_db * DB_PER_NEPER * (nepers @ self._vehicles))

    def slopes(self, aircraft_m: Floats, per_vehicle: float, per_db: float) -> Floats:
        """Of `worth`, per metre east and north that each aircraft moves: [aircraft, 2]."""
        step, snr, noise, margin, choice, odds, unreached, load = self._links(aircraft_m)
        has_room = (1 - np.tanh((load - self._capacity) / (2 * self._load_scale))) / 2
        per_neper = per_db * DB_PER_NEPER
        worth = (per_vehicle * has_room).astype(np.float32)[:, None] + per_neper * np.log(margin)
        mean_worth = np.einsum("ac,ac->c", choice, worth)
        # The chain rule, back through choice and reach, then interference, then distance.
        by_sinr = choice * (worth - (mean_worth - per_neper / 2))
        by_sinr *= 2 * self._vehicles * (1 - unreached)
        by_sinr += odds * (6 * self._vehicles * mean_worth * unreached**2)
        by_power = by_sinr - snr * (self._interferes @ (by_sinr / noise))
        sums = (by_power * self._slope.take(step, mode="clip")) @ self._moments
        slopes: Floats = sums[:, :1] * aircraft_m - sums[:, 1:]
        return slopes

    def _links(self, aircraft_m: Floats) -> Links:
        east_m, north_m = aircraft_m.T.astype(np.float32)[..., None]
        ground_m = np.sqrt((east_m - self._east_m) ** 2 + (north_m - self._north_m) ** 2)
        step = (ground_m * (1 / _TABLE_STEP_M)).astype(np.int64)
        snr = self._snr.take(step, mode="clip")
        noise = self._interferes @ snr + 1
        # The bounds keep every product within float32's normal numbers.
        margin = np.clip(snr / (noise * self._threshold), 1e-3, 1e7)
        squared = margin * margin
        odds = np.minimum(squared, 400)
        odds *= odds * odds
        choice = squared * (1 / squared.sum(axis=0))
        unreached = 1 / (1 + odds.sum(axis=0))
        load = (choice @ (self._vehicles * (1 - unreached))).astype(np.float64)
        return Links(step, snr, noise, margin, choice, odds, unreached, load)
