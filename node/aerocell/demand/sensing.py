"""Turns the vehicles that one aircraft hears into demand on the grid."""

from dataclasses import dataclass

import numpy as np

from aerocell.arrays import Floats
from aerocell.demand.grid import Grid
from aerocell.geo import LocalFrame
from aerocell.predictor.predictor import Prediction
from aerocell.tracks.fixes import Fixes

HEARD_WITHIN_S = 120.0  # A vehicle silent for longer is taken to be gone.


@dataclass(frozen=True)
class Cloud:
    """Where each of V vehicles may be: K round Gaussians, whose weights add up to 1."""

    centres_m: Floats  # [V, K, 2]
    spread_m: Floats  # [V, K]
    weight: Floats  # [V, K]

    def on(self, grid: Grid, presence: Floats) -> Floats:
        vehicles = (self.weight * presence[:, None]).ravel()
        kept = vehicles > 1e-3
        return grid.spread(
            self.centres_m.reshape(-1, 2)[kept], self.spread_m.ravel()[kept], vehicles[kept]
        )


def around(last_m: Floats, spread_m: Floats) -> Cloud:
    return Cloud(last_m[:, None], spread_m[:, None], np.ones((len(last_m), 1)))


def predicted(prediction: Prediction, frame: LocalFrame, time_s: float) -> Cloud:
    """The model's mixture at the horizon nearest to `time_s`, stretched to that time."""
    ahead_s = np.maximum(time_s - prediction.time_s, 0)
    horizon = np.abs(ahead_s[:, None] - prediction.horizons_s).argmin(axis=1)
    stretch = np.minimum(ahead_s / prediction.horizons_s[horizon], 1.5)[:, None]
    rows = np.arange(len(horizon))
    last_m = frame.to_metres(prediction.latitude_deg, prediction.longitude_deg)
    return Cloud(
        last_m[:, None] + stretch[..., None] * prediction.mixture_offset_m[rows, horizon],
        stretch * prediction.mixture_spread_m[rows, horizon],
        prediction.mixture_weight[rows, horizon],
    )


def presence(fixes: Fixes, now_s: float, cloud: Cloud, own_m: Floats, peers_m: Floats) -> Floats:
    """The chance that each vehicle is still ours to count. `cloud` is where they are now.

    A vehicle that drives on reports to another aircraft, and with no ids shared nobody can tell
    us. But the longer its report is overdue, and the likelier it has left our cell, the likelier
    that is what happened.
    """
    age_s = now_s - fixes.time_s[fixes.newest_rows()]
    intervals_s = np.diff(fixes.time_s)[np.diff(fixes.vehicle) == 0]
    intervals_s = np.sort(np.r_[intervals_s[intervals_s <= HEARD_WITHIN_S], HEARD_WITHIN_S])
    # Weighted by length, since a long interval is the likelier one to be caught in.
    not_due = 1 - np.searchsorted(intervals_s, age_s, side="right") / len(intervals_s)
    distance_m = np.linalg.norm(cloud.centres_m[:, :, None] - np.r_[[own_m], peers_m], axis=-1)
    inside_by_m = (distance_m[..., 1:].min(axis=-1, initial=1e9) - distance_m[..., 0]) / 2
    left = (cloud.weight * (1 - np.tanh(inside_by_m / (cloud.spread_m + 30))) / 2).sum(axis=1)
    chance: Floats = not_due / (not_due + (1 - not_due) * np.maximum(left, 0.1))
    return chance
