"""The options and notices that every command which reads traces shares."""

import argparse
import math
import sys
from pathlib import Path

from aerocell_tools.traces import ReadOptions, Traces, read_traces


def add_trace_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--vehicle-column")


def read_from_arguments(
    path: Path | str,
    arguments: argparse.Namespace,
    *,
    start_s: float = -math.inf,
    end_s: float = math.inf,
) -> Traces:
    traces = read_traces(path, ReadOptions(arguments.vehicle_column), start_s=start_s, end_s=end_s)
    if traces.dropped:
        print(f"{path}: dropped {traces.dropped}", file=sys.stderr)
    return traces
