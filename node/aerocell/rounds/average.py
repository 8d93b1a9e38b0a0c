"""Rules that turn the aircraft's changes into one."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from aerocell.arrays import Floats, Floats32
from aerocell.rounds.change import SCALE_MAX, Change

Rule = Literal["robust", "plain"]

COUNT_CAP_OVER_MEDIAN = 2.0
GROUPS_AT_ONCE = 32  # Keeps the work in cache, and the memory small in a large fleet.


def capped_counts(samples: Sequence[int]) -> Floats:
    """Counts are claims, so none is believed much beyond the median."""
    counts = np.array(samples, np.float64)
    if not counts.any():
        return counts
    lower_median = np.quantile(counts[counts > 0], 0.5, method="lower")
    capped: Floats = np.minimum(counts, COUNT_CAP_OVER_MEDIAN * lower_median)
    return capped


def average(changes: Sequence[Change], samples: Sequence[int], rule: Rule) -> tuple[Change, Floats]:
    """The fleet's change, and each sender's share. Every count must be above zero."""
    robust = rule == "robust"
    counts = capped_counts(samples) if robust else np.array(samples, np.float64)
    shares = counts / counts.sum()
    shrink = _clip_norms(changes) if robust else np.ones(len(changes), np.float32)
    parts = []
    for first in range(0, len(changes[0].scales), GROUPS_AT_ONCE):
        groups = slice(first, first + GROUPS_AT_ONCE)
        values = np.stack([change.expand(groups) for change in changes]) * shrink[:, None]
        parts.append(shares.astype(np.float32) @ (_winsorise(values) if robust else values))
    # Changes at the very limit must not average to one beyond it.
    return Change.compress(np.concatenate(parts).clip(-SCALE_MAX, SCALE_MAX)), shares


def _clip_norms(changes: Sequence[Change]) -> Floats32:
    """The factor that keeps each change no longer than the median one."""
    norms = np.array([np.linalg.norm(change.expand()) for change in changes])
    limit = np.quantile(norms, 0.5, method="lower")
    return np.array(np.minimum(1, limit / np.maximum(norms, 1e-30)), np.float32)


def _winsorise(values: Floats32) -> Floats32:
    """Pull in each weight's extremes, by count: a quarter of the senders at each end.

    Unlike dropping outliers, this leaves an honest, unusual aircraft a say.
    """
    if len(values) < 3:
        return values
    extremes = max(1, len(values) // 4)
    ordered = np.sort(values, axis=0)
    return values.clip(ordered[extremes], ordered[-1 - extremes])
