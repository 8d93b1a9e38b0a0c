"""An operator's side of the Operator service."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from aerocell.errors import UserError
from aerocell.rpc.display import printable
from aerocell.rpc.transport import Dialler, chunks
from aerocell.wire.operator_pb2 import BundlePart, Status, StatusRequest
from aerocell.wire.operator_pb2_grpc import OperatorStub
from aerocell.wire.trust_pb2 import Model, Signed

CALL_TIMEOUT_S = 10.0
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


async def give_order(dialler: Dialler, address: str, order: Signed) -> None:
    async with dialler.channel(address) as channel:
        with explained(address):
            await OperatorStub(channel).Give(order, timeout=CALL_TIMEOUT_S)


async def upload_bundle(dialler: Dialler, address: str, bundle: bytes) -> Model:
    parts = (BundlePart(data=chunk) for chunk in chunks(bundle))
    async with dialler.channel(address) as channel:
        with explained(address):
            return await OperatorStub(channel).Upload(parts, timeout=UPLOAD_TIMEOUT_S)
