"""Files and databases that survive a power cut."""

import os
import sqlite3
from pathlib import Path

from aerocell.errors import file_error

WAL_BYTES_MAX = 4 << 20


class DamagedError(Exception):
    """Stored bytes are not those that were written."""


def write_atomically(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """After a crash the file is the old one or the new one; on return it is the new one."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_database(path: Path, schema: str, version: int) -> sqlite3.Connection:
    """The one writing connection. It may move between threads, but serves one at a time."""
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        found = _check_version(database, path, version)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")  # NORMAL can lose the latest commits.
        database.execute(f"PRAGMA journal_size_limit = {WAL_BYTES_MAX}")
        database.execute("PRAGMA cache_size = -256")
        if not found:
            database.executescript(f"BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT")
    except BaseException:
        database.close()
        raise
    return database


def read_database(path: Path, version: int) -> sqlite3.Connection:
    """A consistent view that changes no content, even while a daemon writes."""
    path.stat()  # For a plain error if it is missing.
    # With no write-ahead log, nobody has it open. SQLite then needs no file beside it.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)
    try:
        database.execute("BEGIN")
        _check_version(database, path, version)
    except BaseException:
        database.close()
        raise
    return database


def is_damage(error: Exception) -> bool:
    """As opposed to a full, busy or read-only disk, which leaves the content sound."""
    return isinstance(error, DamagedError) or type(error) is sqlite3.DatabaseError


def quarantine_database(path: Path) -> None:
    """Keep the damaged file for inspection, in place of any earlier one."""
    for suffix in ("-wal", "-shm", ""):
        part = path.with_name(path.name + suffix)
        if part.exists():
            part.replace(path.with_name(f"{path.name}.damaged{suffix}"))
    sync_folder(path.parent)


def _check_version(database: sqlite3.Connection, path: Path, version: int) -> int:
    found: int = database.execute("PRAGMA user_version").fetchone()[0]
    if found not in (0, version):
        cause = f"has format {found}, and this aerocell reads format {version}"
        raise file_error(
            path, cause, fix="run the version of aerocell that wrote it, or a later one"
        )
    return found
