"""Wire messages for people, and as JSON."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, cast

from google.protobuf.message import Message

from aerocell.wire.operator_pb2 import Status


def as_json(message: Message) -> Any:
    """With numbers as numbers and hashes in hex, unlike protobuf's own JSON."""

    def plain(value: object) -> object:
        if isinstance(value, Message):
            return {
                field.name: plain(getattr(value, field.name)) for field in value.DESCRIPTOR.fields
            }
        if isinstance(value, bytes):
            return value.hex()
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, float) and not math.isfinite(value):
            return None
        return (
            value
            if isinstance(value, str | int | float)
            else [plain(each) for each in cast(Iterable[object], value)]
        )

    return plain(message)


def describe(status: Status) -> str:
    consensus, learning, flight = status.consensus, status.learning, status.flight
    linked = [peer.name for peer in status.peers if peer.linked]
    unlinked = [peer.name for peer in status.peers if not peer.linked]
    forces = ", ".join(f"{name} {share:.0%}" for name, share in sorted(flight.force_shares.items()))
    role, leader = consensus.role or "not voting", consensus.leader or "none"
    head, weights = learning.head.hash.hex()[:12], learning.flying.weights_hash.hex()[:12]
    lines = {
        "aircraft": f"{status.name}, key {status.key_id}",
        "consensus": f"{role}, term {consensus.term}, leader {leader}",
        "voters": ", ".join(consensus.voters) or "none",
        "linked": (", ".join(linked) or "none")
        + (f"; not {', '.join(unlinked)}" if unlinked else ""),
        "ledger": f"block {learning.head.height}, round {learning.round}, head {head}",
        "model": f"{weights}, {learning.samples} fixes to learn from",
        "flight": f"{flight.reason}; {flight.vehicles} vehicles, {flight.neighbours} neighbours",
        "forces": forces or "none yet",
    }
    rows = [*lines.items(), *(("FAULT", fault) for fault in status.faults)]
    return "\n".join(f"{label:<10} {printable(text)}" for label, text in rows)


def printable(text: str) -> str:
    """Words from an aircraft must not steer the operator's terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
