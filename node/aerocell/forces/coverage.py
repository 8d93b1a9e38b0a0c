"""The default policy: climb the expected number of vehicles served, against friction.

An aircraft solves for itself and its neighbours together, and flies its own part of the answer.
They all climb one function of the same beacons, so they agree and do not chase each other.
Friction is constant, as on a dry floor: a pull below it moves nothing, so nothing oscillates.

Forces are in shares of one aircraft's load per kilometre, so one setting suits any traffic.
"""

import numpy as np

from aerocell.arrays import Floats
from aerocell.forces.policy import Decision, View
from aerocell.forces.service import Service

STEPS = 20
STEP_M_PER_FORCE = 80.0
STEP_MAX_M = 60.0
MOMENTUM = 0.85
SETTLED_M = 1.0


def decide(view: View) -> Decision:
    scenario, planning = view.scenario, view.scenario.planning
    demand = view.demand + planning.memory_share * (view.remembered - view.demand)
    near, cells = view.neighbourhood(demand)
    if not cells.any():
        return Decision(view.station_m)
    service = Service(
        scenario.radio,
        scenario.fleet.height_m,
        view.channels[near],
        view.grid.centres_m[cells],
        demand[cells],
    )
    per_vehicle = 1000 * len(near) / float(demand[cells].sum())
    per_db = per_vehicle * planning.signal_weight_per_db
    start_m, me = view.stations_m[near], near.tolist().index(view.me)
    energy = np.zeros_like(start_m)
    energy[me] = homing(view)

    at_m = before_m = start_m
    for _ in range(STEPS):
        ahead_m, before_m = at_m + MOMENTUM * (at_m - before_m), at_m
        pull = service.slopes(ahead_m, per_vehicle, per_db) + energy
        gain = np.minimum(STEP_M_PER_FORCE, STEP_MAX_M / _sizes(pull))
        away_m = _less(ahead_m + gain * pull - start_m, gain * planning.friction_per_km)
        at_m = (start_m + away_m).clip(*scenario.area.bounds_m)
        if np.abs(at_m - before_m).max() < SETTLED_M and np.abs(at_m - ahead_m).max() < SETTLED_M:
            break

    forces = {
        "access": service.slopes(start_m, per_vehicle, 0)[me],
        "signal": service.slopes(start_m, 0, per_db)[me],
        "energy": energy[me],
    }
    pull = np.sum(list(forces.values()), axis=0)
    return Decision(at_m[me], forces | {"distance": _less(pull, planning.friction_per_km) - pull})


def homing(view: View) -> Floats:
    """The way home has to be flown anyway, so it is the cheaper the emptier the battery is."""
    scenario = view.scenario
    drained = min(1, scenario.battery.reserve_wh / max(view.energy_wh[view.me], 1))
    toward_m = view.home_m - view.station_m
    force: Floats = drained * scenario.planning.friction_per_km * toward_m / _sizes(toward_m)
    return force


def _less(vectors: Floats, amount: Floats | float) -> Floats:
    """Each shortened by `amount`, but never reversed."""
    shorter: Floats = vectors * np.maximum(0, 1 - amount / _sizes(vectors))
    return shorter


def _sizes(vectors: Floats) -> Floats:
    sizes: Floats = np.sqrt((vectors**2).sum(axis=-1, keepdims=True)) + 1e-12
    return sizes
