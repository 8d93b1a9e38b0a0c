"""The default policy: climb the expected number of vehicles served, against friction."""

import numpy as np

from aerocell.forces.policy import Decision, View
from aerocell.forces.service import Service


def decide(view: View) -> Decision:
    scenario, planning = view.scenario, view.scenario.planning
    demand = view.demand + planning.memory_share * (view.remembered - view.demand)
    busy = demand > 1e-3
    if not busy.any():
        return Decision(view.station_m)
    service = Service(
        scenario.radio,
        scenario.fleet.height_m,
        view.channels,
        view.grid.centres_m[busy],
        demand[busy],
    )
    friction = planning.distance_vehicles_per_km / 1000
    start_m = at_m = view.stations_m
    for _ in range(30):
        pull = service.slopes(at_m, 1, planning.signal_vehicles_per_db).vehicles
        away_m = at_m + np.clip(pull * 3000, -60, 60) - start_m
        length_m = np.linalg.norm(away_m, axis=1, keepdims=True)
        at_m = start_m + away_m * np.maximum(0, 1 - friction * 3000 / length_m.clip(1e-9))
    return Decision(at_m[view.me], {"access": service.slopes(start_m, 1, 0).vehicles[view.me]})
