"""The slow part of flying. It reads a snapshot and returns a plan, so any thread may run it."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from aerocell.airspace.route import Route
from aerocell.arrays import Floats
from aerocell.demand import sensing
from aerocell.demand.grid import Patch
from aerocell.flight.routing import Routing
from aerocell.forces.policy import Decision, Policy, View
from aerocell.predictor.predictor import Prediction
from aerocell.tracks.fixes import Fixes


class Intent(Enum):
    WAIT = auto()  # On the ground, or already on the way down.
    SERVE = auto()
    LEAVE = auto()


@dataclass(frozen=True)
class Job:
    policy: Policy
    intent: Intent
    view: View  # Its demand is the peers' alone, and its memory is as of `remembered_for_s` ago.
    routing: Routing
    position_m: Floats
    peers_m: Floats
    remembered_for_s: float
    since_last_s: float


@dataclass(frozen=True)
class Plan:
    intent: Intent
    demand: Patch
    remembered: Floats
    channel: int
    decision: Decision | None = None
    onward: Route | None = None


def solve(job: Job, fixes: Fixes, prediction: Prediction | None) -> Plan:
    view = job.view
    scenario = view.scenario
    last = fixes[fixes.newest_rows()]
    last_m = scenario.frame.to_metres(last.latitude_deg, last.longitude_deg)
    cloud = sensing.around(last_m, np.full(len(last), 110.0))
    own = cloud.on(
        view.grid, sensing.presence(fixes, view.now_s, cloud, job.position_m, job.peers_m)
    )
    demand = view.demand + own
    span_s = min(job.remembered_for_s, scenario.planning.memory_s)
    rate = 1 - math.exp(-job.since_last_s / span_s) if span_s else 1
    view = replace(
        view, demand=demand, remembered=view.remembered + rate * (demand - view.remembered)
    )
    plan = Plan(job.intent, Patch.of(own), view.remembered, int(view.channels[view.me]))
    if job.intent is Intent.WAIT:
        return plan
    if job.intent is Intent.LEAVE:
        return replace(plan, onward=job.routing.home())
    decision = job.policy.decide(view)
    return replace(plan, decision=decision, onward=job.routing.toward(decision.goal_m))
