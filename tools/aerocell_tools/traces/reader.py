"""Reads cabspotting folders and archives, and `vehicle,time,lat,lon` tables."""

import csv
import math
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerocell.tracks.fixes import Fixes
from aerocell_tools.options import iso_time
from aerocell_tools.traces.options import ReadOptions


@dataclass(frozen=True)
class Traces:
    fixes: Fixes
    names: tuple[str, ...]
    rows: int
    dropped: dict[str, int]


def read_traces(
    path: Path | str,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    start_s: float = -math.inf,
    end_s: float = math.inf,
) -> Traces:
    path = Path(path)
    tracks = {}
    if path.is_dir():
        for file in path.rglob("new_*.txt"):
            tracks[file.stem[4:]] = np.loadtxt(file, ndmin=2, usecols=(3, 0, 1))
    elif ".tar" in path.suffixes:
        with tarfile.open(path, "r|*") as archive:
            for member in archive:
                name = Path(member.name).stem
                if name.startswith("new_") and (content := archive.extractfile(member)):
                    lines = content.read().decode().splitlines()
                    tracks[name[4:]] = np.loadtxt(lines, ndmin=2, usecols=(3, 0, 1))
    else:
        lists: dict[str, list[tuple[float, float, float]]] = {}
        with path.open(newline="") as text:
            for row in csv.DictReader(text):
                time_s = iso_time(row["time"]) if ":" in row["time"] else float(row["time"])
                lists.setdefault(row[options.vehicle_column or "vehicle"], []).append(
                    (time_s, float(row["lat"]), float(row["lon"]))
                )
        tracks = {name: np.array(rows) for name, rows in lists.items()}
    names, parts, repeats = [], [np.empty((4, 0))], 0
    for name, track in sorted(tracks.items()):
        unique = track[np.unique(track[:, 0], return_index=True)[1]]
        repeats += len(track) - len(unique)
        unique = unique[(unique[:, 0] >= start_s) & (unique[:, 0] < end_s)]
        if len(unique):
            parts.append(np.vstack([np.full(len(unique), len(names)), unique.T]))
            names.append(name)
    vehicle, *columns = np.hstack(parts)
    fixes = Fixes(vehicle.astype(np.int64), *map(np.ascontiguousarray, columns))
    dropped = {"repeated": repeats} if repeats else {}
    return Traces(fixes, tuple(names), sum(map(len, tracks.values())), dropped)
