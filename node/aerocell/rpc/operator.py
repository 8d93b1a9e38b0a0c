"""An operator's side of the Operator service."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from aerocell.control.preflight import Finding
from aerocell.errors import UserError
from aerocell.rpc.display import printable
from aerocell.rpc.findings import from_wire
from aerocell.rpc.transport import Dialler, chunks
from aerocell.trust.identity import tls_name_of_aircraft
from aerocell.wire.operator_pb2 import (
    BundlePart,
    CheckRequest,
    CommandAnswer,
    CommandRequest,
    Status,
    StatusRequest,
)
from aerocell.wire.operator_pb2_grpc import OperatorStub
from aerocell.wire.trust_pb2 import Model, Signed

CALL_TIMEOUT_S = 10.0
COMMAND_TIMEOUT_S = 25.0  # Preflight reads parameters, and the autopilot then changes mode.
UPLOAD_TIMEOUT_S = 600.0

_FIXES = {
    grpc.StatusCode.UNAVAILABLE: "check that its daemon runs, and that the keys are its fleet's",
    grpc.StatusCode.DEADLINE_EXCEEDED: "check the link, and try again",
    grpc.StatusCode.UNAUTHENTICATED: "enrol a new key",
    grpc.StatusCode.PERMISSION_DENIED: "use keys with that role",
    grpc.StatusCode.INVALID_ARGUMENT: "correct it, and try again",
}


@contextmanager
def explained(address: str) -> Iterator[None]:
    """Turn a failed call into a UserError."""
    try:
        yield
    except grpc.aio.AioRpcError as error:
        fix = _FIXES.get(error.code(), "see that aircraft's log, and try again")
        raise UserError(printable(f"{address}: {error.details()}"), fix) from None


async def get_status(dialler: Dialler, address: str) -> Status:
    async with dialler.channel(address) as channel:
        with explained(address):
            return await OperatorStub(channel).GetStatus(StatusRequest(), timeout=CALL_TIMEOUT_S)


async def get_checklist(dialler: Dialler, address: str) -> list[Finding]:
    async with dialler.channel(address) as channel:
        with explained(address):
            checklist = await OperatorStub(channel).Check(CheckRequest(), timeout=COMMAND_TIMEOUT_S)
    return list(map(from_wire, checklist.findings))


async def give_command(
    dialler: Dialler, name: str, address: str, request: CommandRequest
) -> CommandAnswer:
    """Only the aircraft of that name can answer, whoever has the address now."""
    async with dialler.channel(address, tls_name_of_aircraft(name)) as channel:
        with explained(address):
            return await OperatorStub(channel).Command(request, timeout=COMMAND_TIMEOUT_S)


async def give_order(dialler: Dialler, address: str, order: Signed) -> None:
    async with dialler.channel(address) as channel:
        with explained(address):
            await OperatorStub(channel).Give(order, timeout=CALL_TIMEOUT_S)


async def upload_bundle(dialler: Dialler, address: str, bundle: bytes) -> Model:
    parts = (BundlePart(data=chunk) for chunk in chunks(bundle))
    async with dialler.channel(address) as channel:
        with explained(address):
            return await OperatorStub(channel).Upload(parts, timeout=UPLOAD_TIMEOUT_S)
