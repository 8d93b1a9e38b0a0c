"""How well a flight served the vehicles, where they really were, and how safely it flew."""

from dataclasses import dataclass

import numpy as np

from aerocell.airspace.area import Area, inside
from aerocell.airspace.segments import gaps_m
from aerocell.arrays import Floats
from aerocell.radio.access import Attachment, attach
from aerocell.scenario import Scenario
from aerocell_tools.simulator.fleet import Flown
from aerocell_tools.simulator.traffic import Traffic

WARM_UP_S = 300
SAMPLE_S = 10

Figures = dict[str, float | None]


@dataclass(frozen=True)
class Sample:
    second: int
    vehicles_m: Floats
    attachment: Attachment  # By index in the whole fleet.
    handovers: int  # Vehicles served now and at the last sample, by different aircraft.


def samples_of(flown: Flown, scenario: Scenario, traffic: Traffic) -> list[Sample]:
    samples = []
    before: dict[int, int] = {}
    for second in range(0, len(flown.position_m), SAMPLE_S):
        vehicles, vehicles_m = traffic.true_positions(flown.start_s + second)
        on = np.flatnonzero(flown.serving[second])
        link = attach(
            scenario.radio, flown.position_m[second, on], flown.channel[second, on], vehicles_m
        )
        aircraft = np.r_[on, -1][link.aircraft]
        now = dict(zip(vehicles[link.served].tolist(), aircraft[link.served].tolist(), strict=True))
        handovers = sum(before.get(vehicle, by) != by for vehicle, by in now.items())
        samples.append(Sample(second, vehicles_m, Attachment(aircraft, link.sinr_db), handovers))
        before = now
    return samples


def warm_up_s(seconds: int) -> int:
    """A run too short to warm up is scored whole."""
    return WARM_UP_S if seconds > WARM_UP_S + SAMPLE_S else 0


def figures_of(flown: Flown, samples: list[Sample], scenario: Scenario) -> Figures:
    """Service and cost leave out the warm-up. Safety does not."""
    first = warm_up_s(len(flown.position_m))
    scored = [each for each in samples if each.second >= first]
    sinr_db = np.concatenate([each.attachment.sinr_db for each in scored])
    served = int(np.isfinite(sinr_db).sum())
    speed_m_s = np.linalg.norm(np.diff(flown.position_m, axis=0), axis=-1)
    aircraft_hours = len(speed_m_s[first:]) * scenario.fleet.aircraft / 3600
    handovers = sum(each.handovers for each in scored)
    figures = {
        "access": served / len(sinr_db) if len(sinr_db) else None,
        "served_sinr_db": np.nansum(sinr_db) / served if served else None,
        "km_per_uav_hour": speed_m_s[first:].sum() / 1000 / aircraft_hours,
        "separation_min_m": _separation_min_m(flown),
        "speed_max_m_s": speed_m_s.max(),
        "altitude_min_m": flown.position_m[..., 2].min(),
        "altitude_max_m": flown.position_m[..., 2].max(),
        "outside_area_m": _trespass_m(scenario.area, flown.position_m[..., :2].reshape(-1, 2)),
        "vehicles": len(sinr_db) / len(scored),
        "wh_per_uav_hour": (flown.used_wh[-1] - flown.used_wh[first]).sum() / aircraft_hours,
        "energy_min_wh": flown.energy_wh.min(),
        "handovers_per_vehicle_hour": handovers * 3600 / SAMPLE_S / served if served else None,
    }
    return {name: None if x is None else round(float(x), 4) for name, x in figures.items()}


def _separation_min_m(flown: Flown) -> float | None:
    least_m = np.inf
    for first in range(len(flown.names) - 1):
        others_m = flown.position_m[:, first + 1 :] - flown.position_m[:, first, None]
        both = flown.exists[:, first + 1 :] & flown.exists[:, first, None]
        least_m = np.linalg.norm(others_m, axis=-1).min(where=both, initial=least_m)
    return least_m if np.isfinite(least_m) else None


def _trespass_m(area: Area, points_m: Floats) -> float:
    """The furthest that any point lies outside the fence or inside a keep-out zone."""
    worst_m = 0.0
    for part_m in np.array_split(points_m, len(points_m) // 2000 + 1):
        wrong = ~area.fenced(part_m)
        for zone in area.keep_out:
            wrong |= inside(zone, part_m)
        if wrong.any():
            depth_m = gaps_m(np.stack([part_m[wrong]] * 2, axis=1), area.edges_m).min(axis=1)
            worst_m = max(worst_m, depth_m.max())
    return worst_m
