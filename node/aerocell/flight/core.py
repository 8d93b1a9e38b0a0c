"""One aircraft's whole mind. It has no clock, socket or thread, and all its times are world time.

The caller makes one call at a time. Only `solve` may run beside the others:

    core.hear(sender, decode_beacon(data), now_s)       # As beacons arrive.
    setpoint = core.setpoint(now_s, state)              # At 10 Hz.
    if core.plan_due(now_s):
        job = core.planning_inputs(now_s, state)
        core.adopt(solve(job, fixes, prediction))       # Slow: run `solve` on another thread.
    if core.beacon_due(now_s):
        data = encode_beacon(core.beacon(now_s, state))
        store(core.memory())                            # Durably, BEFORE the beacon is sent.
        send(data)                                      # To the whole fleet, over any hops.

A beacon carries votes, and a voter that forgot one could grant the same airspace twice. So a core
that restarts must be given the last `memory()`, and a beacon whose memory cannot be stored must
not be sent. The core then flies on along the route it held.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aerocell.airspace.claims import Claim, Claims, is_clear
from aerocell.airspace.route import Route, on_lattice
from aerocell.arrays import Floats
from aerocell.demand.grid import NO_DEMAND, grid_over
from aerocell.flight.beacon import Beacon, Phase
from aerocell.flight.codec import Memory, decode_memory, encode_memory
from aerocell.flight.planner import Intent, Job, Plan
from aerocell.flight.roster import Standing, departures_s, launches
from aerocell.flight.routing import Routing
from aerocell.forces.policies import DEFAULT
from aerocell.forces.policy import Decision, Policy, View
from aerocell.guard.energy import spare_s
from aerocell.guard.guard import Guard, is_valid
from aerocell.guard.state import Setpoint, State
from aerocell.scenario.scenario import Scenario

SILENT_AFTER_MIN_S = 60.0


@dataclass(frozen=True)
class FlightStatus:
    phase: Phase
    channel: int
    station_m: tuple[float, ...]
    has_way_home: bool
    peers_heard: tuple[str, ...]
    force_shares: dict[str, float]  # Of the last decision.
    refusal: str | None  # Why the last plan's route was not requested.


class FlightCore:
    def __init__(
        self,
        name: str,
        scenario: Scenario,
        fleet_names: Sequence[str],
        policy: Policy = DEFAULT,
        memory: bytes | None = None,
    ) -> None:
        """`fleet_names` includes `name`, in the order of the scenario's pads on every aircraft.

        A member that has not been heard is taken to be at or above its pad. One beyond the pads
        takes the place where it is first found as its home. Raises ValueError for a `memory` that
        is damaged or from another scenario.
        """
        self.name = name
        self.scenario = scenario
        self.policy = policy
        starts = dict(zip(fleet_names, map(Route.column, scenario.starts_m), strict=False))
        start = starts.pop(name, None)
        held = start or Route.through([0, 0, 0])
        self._claims = Claims(name, held, fleet_names, scenario.fleet.clearance_m)
        self._claims.peers = {peer: Claim(0, route) for peer, route in starts.items()}
        self._home_m = None if start is None else start.station_m[:2]
        self._channel = list(fleet_names).index(name) % scenario.radio.channels
        self._located = memory is not None
        if memory is not None:
            self._restore(decode_memory(memory))
        self._guard = Guard(scenario, self._claims)
        self._grid = grid_over(scenario.area)
        self._silent_after_s = max(SILENT_AFTER_MIN_S, 6 * scenario.link.beacon_period_s)
        self._heard: dict[str, Beacon] = {}
        east_m, north_m, height_m = self._claims.own.held.points_m[0].tolist()
        self._state = State(east_m, north_m, height_m, energy_wh=math.nan)
        self._demand = NO_DEMAND
        self._remembered: Floats = np.zeros(self._grid.shape)
        self._decision: Decision | None = None
        self._refusal: str | None = None
        self._started_s = self._planned_s = self._beaconed_s = self._requested_s = math.nan

    def set_fleet(self, fleet_names: Sequence[str]) -> None:
        """Change who votes, by one member at a time. One that leaves keeps its airspace."""
        self._claims.voters = frozenset(fleet_names)
        self._heard = {name: self._heard[name] for name in self._heard if name in fleet_names}

    def release(self, name: str) -> None:
        """Free a removed aircraft's airspace. Tell every aircraft, once it is known to be down."""
        if name not in self._claims.voters:
            self._claims.forget(name)

    def hear(self, sender: str, beacon: Beacon, now_s: float) -> None:
        """Late and repeated beacons change nothing. A bad one raises ValueError, with no effect."""
        if sender == self.name or sender not in self._claims.voters:
            raise ValueError(f"{sender!r} is not a peer in this fleet")
        beacon = beacon.checked(self.scenario, now_s)
        if sender in self._heard and beacon.claim.sequence <= self._heard[sender].claim.sequence:
            return
        self._heard[sender] = beacon
        for name, claim in beacon.silent.items():
            # A sequence is a time in milliseconds, and none is later than its messenger's.
            credible = claim.sequence <= beacon.claim.sequence and not self._is_fresh(name, now_s)
            if credible:
                self._claims.hear_of(name, claim)
        self._claims.hear(sender, beacon.claim, beacon.acknowledged)

    def beacon_due(self, now_s: float) -> bool:
        return _slot_differs(now_s, self._beaconed_s, self.scenario.link.beacon_period_s)

    def beacon(self, now_s: float, state: State) -> Beacon:
        self._observe(now_s, state)
        self._beaconed_s = now_s
        claims = self._claims
        claims.own = replace(claims.own, sequence=self._next_number(now_s))
        silent = {
            name: claim
            for name, claim in claims.peers.items()
            if claim.sequence and not self._is_fresh(name, now_s)
        }
        return Beacon(
            scenario_fingerprint=self.scenario.fingerprint,
            time_s=now_s,
            channel=self._channel,
            claim=claims.own,
            acknowledged=dict(claims.acknowledged),
            silent=silent,
            demand=self._demand,
            **vars(self._standing()),
        )

    def memory(self) -> bytes:
        claims = self._claims
        return encode_memory(
            Memory(
                self.scenario.fingerprint,
                self._home(),
                self._channel,
                claims.own,
                claims.peers,
                claims.acknowledged,
            )
        )

    def setpoint(self, now_s: float, state: State) -> Setpoint:
        self._observe(now_s, state)
        return self._guard.setpoint(now_s, state)

    def plan_due(self, now_s: float) -> bool:
        return _slot_differs(now_s, self._planned_s, self.scenario.planning.period_s)

    def planning_inputs(self, now_s: float, state: State) -> Job:
        self._observe(now_s, state)
        claims = self._claims
        if abs(now_s - self._requested_s) > self._silent_after_s:
            claims.withdraw()
        since_last_s = abs(now_s - self._planned_s)
        self._planned_s = now_s
        peers = {name: each for name, each in self._heard.items() if self._is_fresh(name, now_s)}
        serving = {
            name: peers[name] for name in sorted(peers) if peers[name].phase is Phase.SERVING
        }
        route = claims.own.request or claims.own.held
        standing = self._standing()
        return Job(
            policy=self.policy,
            intent=self._intent(now_s, standing, peers),
            view=self._view(now_s, route, standing, serving, peers),
            routing=Routing(
                self.scenario,
                route,
                self._home(),
                self._obstacles_m(route),
                wants_way_home=standing.spare_s < self.scenario.battery.way_home_within_s,
            ),
            position_m=np.array(standing.position_m[:2]),
            peers_m=np.array([each.position_m[:2] for each in serving.values()]).reshape(-1, 2),
            remembered_for_s=abs(now_s - self._started_s),
            since_last_s=0.0 if math.isnan(since_last_s) else since_last_s,
        )

    def adopt(self, plan: Plan) -> None:
        """A plan may come late. Its route is dropped if the aircraft has moved on meanwhile."""
        self._demand, self._remembered, self._channel = plan.demand, plan.remembered, plan.channel
        self._decision, self._refusal = plan.decision, None
        claims = self._claims
        held = claims.own.held
        if self.phase is Phase.LEAVING:
            return
        if plan.intent is Intent.LEAVE and held.ends_at(self._home()):
            claims.hold(held.without_waiting())
        elif plan.onward is not None:
            if claims.own.request or (plan.onward.points_m[0] != held.station_m).any():
                self._refusal = "an earlier request was not settled in time"
                return
            route = held.then(plan.onward)
            self._refusal = self._guard.refusal(route, self._state)
            if self._refusal is None:
                self._requested_s = self._planned_s
                if not claims.request(route, self._next_number(self._planned_s)):
                    self._refusal = "another aircraft has that airspace"

    @property
    def phase(self) -> Phase:
        held = self._claims.own.held
        if held.station_m[2] > 0:
            return Phase.SERVING
        return Phase.LEAVING if held.station else Phase.PARKED

    @property
    def channel(self) -> int:
        return self._channel

    def status(self, now_s: float) -> FlightStatus:
        held = self._claims.own.held
        return FlightStatus(
            phase=self.phase,
            channel=self._channel,
            station_m=tuple(held.station_m.tolist()),
            has_way_home=held.ends_at(self._home()),
            peers_heard=tuple(sorted(name for name in self._heard if self._is_fresh(name, now_s))),
            force_shares=self._decision.shares if self._decision else {},
            refusal=self._refusal,
        )

    def _restore(self, memory: Memory) -> None:
        if memory.scenario_fingerprint != self.scenario.fingerprint:
            raise ValueError("the flight memory is of another area or separation")
        self._home_m = memory.home_m
        self._channel = memory.channel % self.scenario.radio.channels
        self._claims.own = memory.own
        self._claims.peers |= memory.peers
        self._claims.acknowledged = dict(memory.acknowledged)

    def _observe(self, now_s: float, state: State) -> None:
        if math.isnan(self._started_s):
            self._started_s = now_s
        if not is_valid(state):
            return
        self._state = state
        if not self._located:
            self._located = True
            if self._home_m is None or state.height_m < self.scenario.fleet.position_error_m:
                self._home_m = on_lattice(state.position_m[:2])
            self._guard.locate(state)

    def _home(self) -> Floats:
        return self._claims.own.held.points_m[0, :2] if self._home_m is None else self._home_m

    def _is_fresh(self, name: str, now_s: float) -> bool:
        return name in self._heard and now_s - self._heard[name].time_s <= self._silent_after_s

    def _next_number(self, now_s: float) -> int:
        return max(self._claims.own.sequence + 1, int(now_s * 1000))

    def _standing(self) -> Standing:
        state, held, home_m = self._state, self._claims.own.held, self._home().tolist()
        if held.ends_at(self._home()):
            spare = self._guard.spare_s(held, state)
        else:
            way_m = [state.position_m, [*home_m, state.height_m], [*home_m, 0]]
            spare = spare_s(self.scenario, state.energy_wh, way_m)
        energy_wh = min(state.energy_wh, 1e9) if state.energy_wh > 0 else 0.0
        return Standing(self.phase, state.position_m, energy_wh, min(max(spare, -1e9), 1e9))

    def _intent(self, now_s: float, own: Standing, peers: dict[str, Beacon]) -> Intent:
        fleet = {
            name: Standing(b.phase, b.position_m, b.energy_wh, b.spare_s - (now_s - b.time_s))
            for name, b in peers.items()
        } | {self.name: own}
        if own.phase is Phase.SERVING:
            in_s = departures_s(self.scenario, fleet)[self.name]
            # Without a way home, there must still be time to ask for one.
            asking_s = 0 if self._claims.own.held.ends_at(self._home()) else self._silent_after_s
            leaves = in_s < self.scenario.planning.period_s + asking_s
            return Intent.LEAVE if leaves else Intent.SERVE
        # Until it has listened for a while, it cannot tell how many are up already.
        informed = now_s - self._started_s > self._silent_after_s or (
            len(fleet) == len(self._claims.voters)
        )
        launch = informed and self.name in launches(self.scenario, fleet)
        return Intent.SERVE if launch else Intent.WAIT

    def _view(
        self,
        now_s: float,
        route: Route,
        own: Standing,
        serving: dict[str, Beacon],
        peers: dict[str, Beacon],
    ) -> View:
        rows = {
            name: ((b.claim.request or b.claim.held).station_m[:2], b.channel, b.energy_wh)
            for name, b in serving.items()
        } | {self.name: (route.station_m[:2], self._channel, own.energy_wh)}
        names = tuple(sorted(rows))
        stations_m, channels, energy_wh = map(np.array, zip(*map(rows.get, names), strict=True))
        demand = np.zeros(self._grid.shape)
        for name in sorted(peers):
            demand[peers[name].demand.window] += peers[name].demand.vehicles
        return View(
            scenario=self.scenario,
            now_s=now_s,
            names=names,
            me=names.index(self.name),
            stations_m=stations_m,
            channels=channels,
            energy_wh=energy_wh,
            home_m=self._home(),
            grid=self._grid,
            demand=demand,
            remembered=self._remembered,
        )

    def _obstacles_m(self, route: Route) -> Floats:
        """Others' routes, their requests, and the air above those that are parked."""
        fleet = self.scenario.fleet
        taken, wanted = [np.empty((0, 2, 3))], []
        for claim in self._claims.peers.values():
            taken.append(claim.held.legs_m)
            if claim.request:
                wanted.append(claim.request)
            if len(claim.held.points_m) == 1:
                wanted.append(Route.column([*claim.held.station_m[:2], fleet.height_m]))
        # What is only wanted cannot be avoided by an aircraft that is there already.
        here_m = Route.column(route.station_m).legs_m
        taken += [each.legs_m for each in wanted if is_clear(each, here_m, fleet.clearance_m)]
        return np.concatenate(taken)


def _slot_differs(now_s: float, last_s: float, period_s: float) -> bool:
    """Periods are counted from the epoch, so that the whole fleet keeps one beat."""
    return math.isnan(last_s) or now_s // period_s != last_s // period_s
