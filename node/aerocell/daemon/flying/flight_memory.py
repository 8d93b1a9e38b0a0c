"""The airspace that this aircraft holds and has granted, kept across a restart in mid-air."""

import logging
from pathlib import Path

from aerocell.ledger.record import digest
from aerocell.storage import DamagedError, write_atomically

logger = logging.getLogger(__name__)

FILE = "flight.bin"


class FlightMemory:
    """The file is a SHA-256, then the bytes that it covers."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        self.was_lost = False

    def load(self) -> bytes | None:
        try:
            return read_memory(self._path) if self._path.exists() else None
        except (OSError, DamagedError) as error:
            self.lose(error)
            return None

    def save(self, memory: bytes) -> None:
        write_atomically(self._path, digest(memory) + memory)

    def lose(self, cause: object) -> None:
        logger.error(
            "%s cannot be used (%s); relearning the airspace from peers", self._path, cause
        )
        self.was_lost = True


def read_memory(path: Path) -> bytes:
    stored = path.read_bytes()
    if digest(stored[32:]) != stored[:32]:
        raise DamagedError("it does not match its checksum")
    return stored[32:]
