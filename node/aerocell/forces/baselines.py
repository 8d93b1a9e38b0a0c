"""The fleets that the paper compares itself with, and k-means."""

import zlib

import numpy as np

from aerocell.forces.policy import Decision, View, nearest

LLOYD_STEPS = 15


def static(view: View) -> Decision:
    """Hover above the pad."""
    return Decision(view.home_m)


def back_and_forth(view: View) -> Decision:
    """Sweep east and west across this aircraft's share of the area, in step with the others."""
    swing_m = 0.8 * _patch_side_m(view) / 2
    crossing_s = 2 * swing_m / view.scenario.fleet.speed_m_s + view.scenario.planning.period_s
    eastward = view.now_s // crossing_s % 2 == 0
    return Decision(view.home_m + np.array([swing_m if eastward else -swing_m, 0]))


def random_walk(view: View) -> Decision:
    """Fly to a random point of this aircraft's share of the area, and then to another."""
    side_m = _patch_side_m(view)
    leg = int(view.now_s // (side_m / view.scenario.fleet.speed_m_s))
    rng = np.random.default_rng([zlib.crc32(view.names[view.me].encode()), abs(leg)])
    return Decision(view.home_m + rng.uniform(-0.5, 0.5, 2) * side_m)


def kmeans(view: View) -> Decision:
    """Lloyd's algorithm on the last reports, from where the fleet is."""
    cells_m, vehicles = view.grid.occupied(view.demand)
    centres_m = view.stations_m.copy()
    for _ in range(LLOYD_STEPS):
        owner = nearest(centres_m, cells_m)
        mass, east, north = (
            np.bincount(owner, vehicles * factor, len(centres_m)) for factor in (1, *cells_m.T)
        )
        held = mass > 0.5
        centres_m[held] = np.c_[east, north][held] / mass[held, None]
    return Decision(centres_m[view.me], {"centroid": centres_m[view.me] - view.station_m})


def _patch_side_m(view: View) -> float:
    return float(view.grid.cell_m * np.sqrt(view.grid.fenced.sum() / view.scenario.fleet.aircraft))
