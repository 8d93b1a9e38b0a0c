"""Runs the flight core on real telemetry. Setpoints never wait for a plan, a disk or a peer."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aerocell.daemon.config import Config
from aerocell.daemon.flight_memory import FlightMemory
from aerocell.demand.sensing import HEARD_WITHIN_S
from aerocell.errors import UserError
from aerocell.flight.codec import decode_beacon, encode_beacon
from aerocell.flight.core import FlightCore
from aerocell.flight.planner import Job, Plan, solve
from aerocell.forces.policy import Policy
from aerocell.guard.guard import is_valid
from aerocell.guard.state import State
from aerocell.mesh.node import MeshNode
from aerocell.scenario import Scenario
from aerocell.tasks import Changes, Worker, monotonic_s, race
from aerocell.tracks.fixes import TIME_MAX_S, Fixes
from aerocell.tracks.intake import Intake
from aerocell.wire.operator_pb2 import Status
from aerocell.wire.setpoints_pb2 import Setpoint, Telemetry

logger = logging.getLogger(__name__)

TELEMETRY_AGE_MAX_S = 1.0
LIFETIME_MS = 500
HISTORY_S = 900.0  # More than any predictor looks back.
# An aircraft that has lost the memory of its votes listens this long before it votes again.
RELEARN_S = 60.0


@dataclass(frozen=True)
class _Reading:
    time_s: float  # World time.
    state: State
    received_s: float  # Monotonic time.


class Flight:
    def __init__(
        self,
        config: Config,
        scenario: Scenario,
        policy: Policy,
        node: MeshNode,
        intake: Intake,
        workers: Sequence[Worker],
    ) -> None:
        self._config, self._scenario, self._policy = config, scenario, policy
        self._node, self._context, self._intake = node, node.context, intake
        self._planner, self._disk = workers
        self._memory = FlightMemory(config.state)
        self._remembered = self._memory.load()
        self._readings = Changes()
        self._reading: _Reading | None = None
        self._core: FlightCore | None = None
        self._roster: tuple[str, ...] = ()
        self._sequence = 0
        self._reason = "no controller has connected"
        self._set_roster(config.roster)

    async def run(self) -> None:
        await race(self._keep_planning(), self._keep_beaconing(), self._follow_roster())

    def take_telemetry(self, telemetry: Telemetry) -> None:
        """A reading that is impossible, or no newer than the last, leaves the last to go stale."""
        time_s, last = telemetry.time_unix_s, self._reading
        on_earth = abs(telemetry.latitude_deg) <= 90 and abs(telemetry.longitude_deg) <= 180
        if not (on_earth and 0 < time_s <= TIME_MAX_S) or (last and time_s == last.time_s):
            return
        east_m, north_m = self._scenario.frame.to_metres(
            telemetry.latitude_deg, telemetry.longitude_deg
        ).tolist()
        known = telemetry.HasField("battery_fraction") and 0 <= telemetry.battery_fraction <= 1
        state = State(
            east_m,
            north_m,
            height_m=telemetry.altitude_amsl_m - self._config.flight.ground_amsl_m,
            energy_wh=telemetry.battery_fraction * self._scenario.battery.capacity_wh
            if known
            else math.nan,
        )
        if is_valid(state):
            self._reading = _Reading(time_s, state, monotonic_s())
            self._intake.set_time(time_s)
            self._readings.notify()

    def next_setpoint(self) -> Setpoint:
        self._sequence += 1
        setpoint = Setpoint(sequence=self._sequence, lifetime_ms=LIFETIME_MS)
        reading = self._fresh_reading()
        if reading is None:
            setpoint.reason = "telemetry is missing, stale or invalid"
        elif self._core is None or self._context.name not in self._roster:
            setpoint.reason = "this aircraft is not on the roster"
        else:
            goal = self._core.setpoint(reading.time_s, reading.state)
            latitude_deg, longitude_deg = self._scenario.frame.to_degrees(goal.position_m[:2])
            target = Setpoint.Target(
                latitude_deg=float(latitude_deg),
                longitude_deg=float(longitude_deg),
                altitude_amsl_m=goal.height_m + self._config.flight.ground_amsl_m,
                speed_max_m_s=goal.speed_m_s,
                climb_max_m_s=goal.climb_m_s,
            )
            setpoint.target.CopyFrom(target)
            setpoint.reason = goal.hold.value if goal.hold else "under way"
        setpoint.telemetry_time_unix_s = self._reading.time_s if self._reading else 0
        self._reason = setpoint.reason
        return setpoint

    def hear(self, sender: str, beacon: bytes) -> None:
        if self._core is not None and self._reading is not None:
            try:
                self._core.hear(sender, decode_beacon(beacon), self._reading.time_s)
            except ValueError as error:
                logger.warning("ignored a beacon from %s: %s", sender, error)

    def status(self) -> Status.Flight:
        order = self._context.directory.roster
        status = Status.Flight(
            reason=self._reason,
            setpoints=self._sequence,
            vehicles=len(self._intake.store),
            roster=self._roster,
            roster_number=order.order.roster.number if order else 0,
        )
        if self._core is not None and self._reading is not None:
            core = self._core.status(self._reading.time_s)
            status.neighbours, status.channel = len(core.peers_heard), core.channel
            status.force_shares.update(core.force_shares)
        return status

    def _fresh_reading(self) -> _Reading | None:
        reading = self._reading
        return (
            reading
            if reading and monotonic_s() - reading.received_s <= TELEMETRY_AGE_MAX_S
            else None
        )

    async def _when_due(
        self, is_due: Callable[[FlightCore, float], bool]
    ) -> tuple[FlightCore, _Reading]:
        def due() -> bool:
            reading, flying = self._fresh_reading(), self._context.name in self._roster
            return bool(flying and self._core and reading and is_due(self._core, reading.time_s))

        await self._readings.until(due)
        assert self._core is not None
        assert self._reading is not None
        return self._core, self._reading

    async def _keep_planning(self) -> None:
        while True:
            core, reading = await self._when_due(FlightCore.plan_due)
            job = core.planning_inputs(reading.time_s, reading.state)
            fixes = self._intake.snapshot(history_s=HISTORY_S, heard_within_s=HEARD_WITHIN_S)
            try:
                core.adopt(await self._planner.run(self._plan, job, fixes))
                self._context.faults.clear("planner")
            except (
                Exception
            ) as error:  # A user's policy may raise anything. The route held is safe.
                self._context.faults.report("planner", repr(error))

    def _plan(self, job: Job, fixes: Fixes) -> Plan:
        prediction = None
        try:
            if self._policy.looks_ahead:
                prediction = self._node.learner.predictor.predict(fixes)
        except UserError as error:
            logger.warning("planning without predictions: %s", error.cause)
        return solve(job, fixes, prediction)

    async def _keep_beaconing(self) -> None:
        if self._memory.was_lost:
            _, first = await self._when_due(FlightCore.beacon_due)
            await self._when_due(lambda _, now_s: abs(now_s - first.time_s) > RELEARN_S)
        while True:
            core, reading = await self._when_due(FlightCore.beacon_due)
            beacon = encode_beacon(core.beacon(reading.time_s, reading.state))
            try:
                await self._disk.run(self._memory.save, core.memory())
            except OSError as error:
                self._context.faults.report("flight memory", f"{error}; no beacons until it works")
            else:
                self._context.faults.clear("flight memory")
                self._node.gossip.broadcast(beacon)

    async def _follow_roster(self) -> None:
        directory = self._context.directory
        while True:
            if directory.roster is not None:
                self._set_roster(tuple(directory.roster.order.roster.names))
            await self._context.changes.until_changed(lambda: directory.roster)

    def _set_roster(self, roster: tuple[str, ...]) -> None:
        name, dropped = self._context.name, set(self._roster) - set(roster)
        self._roster = roster
        if name not in roster:
            return
        if self._core is None:
            try:
                self._core = FlightCore(
                    name, self._scenario, roster, self._policy, self._remembered
                )
            except ValueError as error:
                self._memory.lose(error)
                self._core = FlightCore(name, self._scenario, roster, self._policy)
        self._core.set_fleet(roster)
        for each in dropped:
            self._core.release(each)
