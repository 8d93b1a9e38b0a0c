"""Streams setpoints to the flight stack, and takes its telemetry."""

import asyncio
from collections.abc import AsyncIterable

import grpc

from aerocell.daemon.flight import Flight
from aerocell.daemon.gate import Call, Gate
from aerocell.tasks import Throttle, monotonic_s
from aerocell.trust.identity import Role
from aerocell.wire.setpoints_pb2 import Telemetry

PERIOD_S = 0.1
TELEMETRY_PER_SECOND_MAX = 500


class SetpointService:
    def __init__(self, name: str, flight: Flight, gate: Gate) -> None:
        self._name, self._flight, self._gate = name, flight, gate
        self._controlled = False

    async def Fly(self, telemetry: AsyncIterable[Telemetry], call: Call) -> None:
        caller = await self._gate.admit(call, Role.CONTROLLER)
        if caller.name != self._name:
            cause = (
                f"this is {self._name}, and the certificate is for the controller of {caller.name}"
            )
            await call.abort(grpc.StatusCode.PERMISSION_DENIED, cause)
        if self._controlled:
            await call.abort(grpc.StatusCode.ALREADY_EXISTS, "another controller is connected")
        self._controlled = True
        try:
            # If the first write had to send these and were cut short, the call could never end.
            await call.send_initial_metadata(())
            await self._gate.while_valid(
                call, caller, self._read(telemetry, call), self._write(call)
            )
        finally:
            self._controlled = False

    async def _read(self, readings: AsyncIterable[Telemetry], call: Call) -> None:
        throttle = Throttle(TELEMETRY_PER_SECOND_MAX, 10 * TELEMETRY_PER_SECOND_MAX)
        async for telemetry in readings:
            if not throttle.allows(monotonic_s()):
                cause = f"more than {TELEMETRY_PER_SECOND_MAX} readings a second"
                await call.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, cause)
            self._flight.take_telemetry(telemetry)

    async def _write(self, call: Call) -> None:
        due_s = monotonic_s()
        while True:
            await call.write(self._flight.next_setpoint())
            # Fixed deadlines keep the rate. After a stall, missed ones are skipped, not made up.
            due_s = max(due_s + PERIOD_S, monotonic_s())
            await asyncio.sleep(due_s - monotonic_s())
