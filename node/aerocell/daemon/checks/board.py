"""Doctor's checks of the board itself: its clock and its disk."""

import ctypes
import os
import shutil
import sys
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

from cryptography import x509

from aerocell.control.preflight import Finding, Level, judge
from aerocell.errors import file_error

FREE_MIB_MIN = 200
SYNC_S_MAX = 0.5
_TIME_ERROR = 5  # From adjtimex(2): the clock is not synchronised.


def check_clock(certificate: x509.Certificate, now: datetime, synchronised: bool) -> Finding:
    """TLS is all that reads the date, and the authority makes certificates that span any."""
    text = f"{now:%Y-%m-%d %H:%M} UTC"
    if not certificate.not_valid_before_utc <= now <= certificate.not_valid_after_utc:
        fix = "set the date, or certify this key again with `aerocell fleet add`"
        return Finding(Level.FAIL, "clock", f"{text} is outside the certificate's dates", fix)
    text += ", synchronised" if synchronised else ", and not synchronised"
    fix = "only the log's times depend on it; for true ones, set up NTP or GNSS time"
    return judge(synchronised, "clock", text, fix, Level.WARN)


def read_clock() -> tuple[datetime, bool]:
    """The date, and whether the kernel takes it to be right."""
    query = ctypes.create_string_buffer(512)  # A struct timex. All zeros, it changes nothing.
    synchronised = sys.platform == "linux" and 0 <= ctypes.CDLL(None).adjtimex(query) < _TIME_ERROR
    return datetime.now(timezone.utc), synchronised


def check_disk(state: Path) -> Finding:
    existing = next(each for each in (state, *state.parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise file_error(
            existing, "not a folder that this user can write", fix="change `state`, or its owner"
        )
    free_mib = shutil.disk_usage(existing).free >> 20
    if free_mib < FREE_MIB_MIN:
        raise file_error(existing, f"{free_mib} MiB free", fix=f"free {FREE_MIB_MIN} MiB")
    with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
        began_s = time.monotonic()
        probe.write(bytes(4096))
        os.fsync(probe.fileno())
        sync_s = time.monotonic() - began_s
    return judge(
        sync_s <= SYNC_S_MAX,
        "disk",
        f"{state}, {free_mib:,} MiB free, and a write takes {sync_s * 1000:.0f} ms",
        "votes and beacons wait for each write; use a faster card, or stop what keeps it busy",
        Level.WARN,
    )
