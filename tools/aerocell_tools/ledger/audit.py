"""Checks everything that an aircraft stored, with nothing but the fleet's public certificate."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from aerocell.consensus import store as consensus
from aerocell.daemon import flight_memory
from aerocell.errors import file_error
from aerocell.ledger import chain
from aerocell.ledger.files import FOLDER, ModelFiles, hashes_of
from aerocell.ledger.record import Record
from aerocell.ledger.rules import check_block
from aerocell.storage import DamagedError, read_database
from aerocell.trust.authority import Authority
from aerocell.trust.credentials import AUTHORITY_FILE

HEAL = "distrust this copy and use another aircraft's; a daemon heals its own when it starts"


@dataclass(frozen=True)
class Audit:
    blocks: int
    last: Record
    model_files: int
    set_aside: int


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (DamagedError, sqlite3.Error, UnicodeDecodeError) as error:
        raise file_error(path, str(error), fix=HEAL) from None


class StateCopy:
    def __init__(self, folder: Path, authority_path: Path | None) -> None:
        if not (folder / chain.FILE).is_file():
            raise file_error(
                folder, f"holds no {chain.FILE}", fix="name one aircraft's state folder"
            )
        self.folder, self.files = folder, ModelFiles(folder)
        self._authority = Authority.load(authority_path or folder / AUTHORITY_FILE)

    def records(self) -> Iterator[Record]:
        """Oldest first. Raises UserError at the first block that is altered or breaks a rule."""
        path, parent = self.folder / chain.FILE, None
        with _blaming(path), closing(read_database(path, chain.FORMAT)) as database:
            for height, data in enumerate(
                chain.walk_chain(database, self._authority),
                chain.read_extent(database, self._authority).first_height,
            ):
                try:
                    record = Record.open(data, self._authority)
                    if parent is not None or height == 1:  # Otherwise its parent has been pruned.
                        check_block(record, parent)
                except ValueError as error:
                    raise DamagedError(f"block {height}: {error}") from None
                yield (parent := record)
        if parent is None:
            raise file_error(path, "holds no blocks", fix="wait until the fleet has formed")

    def audit(self, known_hash: bytes | None = None) -> Audit:
        """`known_hash` is a head seen elsewhere: a chain that was cut short lacks it."""
        blocks, found = 0, known_hash is None
        for last in self.records():
            blocks, found = blocks + 1, found or last.head.hash == known_hash
        if not found:
            raise file_error(
                self.folder, "lacks that head: it is behind, cut short or forked", fix=HEAL
            )
        held = self.files.hashes()
        with _blaming(self.folder):
            for file_hash in held:
                with suppress(FileNotFoundError):  # A running daemon may prune it meanwhile.
                    self.files.read(file_hash)
            if missing := set(hashes_of(last.block.model)) - held:
                raise DamagedError(f"{FOLDER}/{missing.pop().hex()} is missing")
        self._check_memories()
        return Audit(blocks, last, len(held), self._check_other_blocks())

    def _check_other_blocks(self) -> int:
        path = self.folder / chain.FILE
        with _blaming(path), closing(read_database(path, chain.FORMAT)) as database:
            _check_structure(database)
            for row in database.execute("SELECT * FROM set_aside UNION ALL SELECT * FROM staged"):
                chain.check_row(row[0], row[1], row[2], self._authority)
            return int(database.execute("SELECT count(*) FROM set_aside").fetchone()[0])

    def _check_memories(self) -> None:
        """A copy made for an auditor may leave these out."""
        if (path := self.folder / consensus.FILE).exists():
            with _blaming(path), closing(read_database(path, consensus.FORMAT)) as database:
                _check_structure(database)
                consensus.read_state(database)
        if (path := self.folder / flight_memory.FILE).exists():
            with _blaming(path):
                flight_memory.read_memory(path)


def _check_structure(database: sqlite3.Connection) -> None:
    if (verdict := database.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise DamagedError(verdict)
