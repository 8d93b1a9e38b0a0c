"""What a benchmark reports, and fair ways to take the figures."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import psutil

from aerocell.errors import UserError

TURNS = 30
TURN_S = 0.05


@dataclass(frozen=True)
class Result:
    """Less is better."""

    measure: str
    peer: str
    ours: float
    theirs: float
    unit: str


def interleaved_ms(contenders: Sequence[Callable[[], object]], turns: int = TURNS) -> list[float]:
    """Each one's median processor time, over all threads. They take short turns.

    On a busy machine, the wall clock would charge a longer call for more interruptions.
    """
    times_s: list[list[float]] = [[] for _ in contenders]
    for _ in range(turns):
        for contender, taken_s in zip(contenders, times_s, strict=True):
            contender()  # Warms the caches that the others have just emptied.
            end_s = (now_s := time.process_time()) + TURN_S
            while now_s < end_s:
                contender()
                before_s, now_s = now_s, time.process_time()
                taken_s.append(now_s - before_s)
    return [round(statistics.median(each) * 1000, 3) for each in times_s]


def peak_resident_mb(module: str, *arguments: str) -> float:
    """Of a fresh Python process that runs `module`, interpreter and libraries included."""
    peak_bytes = 0
    with psutil.Popen(
        [sys.executable, "-m", module, *arguments], stdout=subprocess.DEVNULL
    ) as child:
        while child.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak_bytes = max(peak_bytes, child.memory_info().rss)
            time.sleep(0.005)
    if child.returncode:
        raise UserError(f"{module} ended with status {child.returncode}", "see its message above")
    return round(peak_bytes / 1e6, 1)
