"""`aerocell flightlog`."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from aerocell.control.core import Action
from aerocell.control.records import Record
from aerocell.errors import file_error
from aerocell.rpc.display import printable
from aerocell_tools.flightlog.plot import FlightPlot
from aerocell_tools.flightlog.reader import find_logs, read_log
from aerocell_tools.flightlog.replay import Replay
from aerocell_tools.options import add_json_option, format_time, print_json

DIFFERENCES_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", type=Path, help="an aircraft's state folder, or one file of its log")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf to draw")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.plot and arguments.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise file_error(arguments.plot, "not a picture's name", fix="end it in .png, .svg or .pdf")
    replay, plot, last = Replay(), FlightPlot(), None
    damage, differences, events = list[str](), list[str](), list[dict[str, str | None]]()
    counts, late_s = Counter[str](), list[float]()
    for path in find_logs(arguments.log):
        for site, record in read_log(path, damage):
            try:
                same, decision = replay.agrees(site, record)
                when = _time_of(record)
            except (ValueError, IndexError, ArithmeticError):
                same, decision, when = False, None, None
            counts.update(
                setpoints=int(record.decision.action is not Action.NONE), different=int(not same)
            )
            if not same and len(differences) < DIFFERENCES_SHOWN:
                outcomes = f"logged {record.decision}, replayed {decision}"
                differences.append(f"{path.name}, period {record.sequence}: {outcomes}")
            events += ({"time": when, "text": text} for text in _news(last, record))
            late_s.append(record.late_s)
            if arguments.plot:
                plot.add(site, record)
            last = record
    if not late_s:
        cause = "not a flight log, or damaged from its start"
        raise file_error(
            arguments.log, cause, fix="name a state folder, or a file as it was written"
        )
    if arguments.plot:
        plot.save(arguments.plot)
    late_ms = round(1000 * float(np.percentile(late_s, 99)), 1)
    if arguments.json:
        figures = {"periods": len(late_s), **counts, "late_ms_p99": late_ms}
        print_json(figures | {"events": events, "differences": differences, "damage": damage})
    else:
        for line in (
            *(f"{e['time'] or '-':<21} {e['text']}" for e in events),
            *differences,
            *damage,
        ):
            print(printable(line))
        print(
            f"Replayed {len(late_s)} periods, with {counts['setpoints']} setpoints sent:"
            f" {counts['different']} differ. 99% were at most {late_ms} ms late."
        )
    if counts["different"]:
        sys.exit(1)


def _time_of(record: Record) -> str | None:
    fix = record.inputs.reading.fix
    return format_time(round(fix.time_s)) if fix else None


def _news(last: Record | None, record: Record) -> list[str]:
    decision, order, texts = record.decision, record.inputs.order, []
    if record.sequence == 1:
        last, texts = None, ["the daemon started"]
    if order is not None:
        refusal = decision.refusal and f", and was refused: {decision.refusal}"
        texts.append(f"an operator ordered {order.command.value}{refusal}")
    if last is None or decision.stage is not last.decision.stage:
        texts.append(f"{decision.stage.value}: {decision.reason}")
    return texts + [each for each in record.warnings if last is None or each not in last.warnings]
