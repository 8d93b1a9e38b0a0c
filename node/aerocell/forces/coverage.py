"""The default policy: climb the expected number of vehicles served, against friction.

An aircraft solves for itself and its neighbours together, and flies its own part of the answer.
They all climb one function of the same beacons, so they agree and do not chase each other.
Friction is constant, as on a dry floor: a pull below it moves nothing, so nothing oscillates.

Forces are in shares of one aircraft's load per kilometre, so one setting suits any traffic.
"""

import numpy as np

from aerocell.arrays import Floats
from aerocell.forces.climb import climb, shortened, sizes
from aerocell.forces.policy import Decision, View
from aerocell.forces.service import Appraisal, Service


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
    load_share = 1000 * len(near) / float(demand[cells].sum())
    per_db = load_share * planning.signal_weight_per_db
    # With more channels, a vehicle that one aircraft turns away is likelier to find another.
    per_vehicle = load_share / len(np.unique(view.channels[near]))
    start_m, me = view.stations_m[near], near.tolist().index(view.me)
    energy = np.zeros_like(start_m)
    energy[me] = homing(view)

    def appraise(at_m: Floats) -> Appraisal:
        worth, slopes = service.appraise(at_m, per_vehicle, per_db)
        return Appraisal(worth + (energy * (at_m - start_m)).sum(), slopes + energy)

    friction = planning.friction_per_km
    goal_m = climb(appraise, start_m, friction, scenario.area.bounds_m)[me]
    forces = {
        "access": service.appraise(start_m, per_vehicle, 0).slopes[me],
        "signal": service.appraise(start_m, 0, per_db).slopes[me],
        "energy": energy[me],
    }
    pull = np.sum(list(forces.values()), axis=0)
    return Decision(goal_m, forces | {"distance": shortened(pull, friction) - pull})


def homing(view: View) -> Floats:
    """The way home has to be flown anyway, so it is the cheaper the emptier the battery is."""
    scenario = view.scenario
    drained = min(1, scenario.battery.reserve_wh / max(view.energy_wh[view.me], 1))
    toward_m = view.home_m - view.station_m
    force: Floats = drained * scenario.planning.friction_per_km * toward_m / sizes(toward_m)
    return force
