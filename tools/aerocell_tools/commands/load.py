"""`aerocell load`: analyse or generate cell load, and exchange it with a fleet."""

import argparse
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from aerocell.errors import file_error
from aerocell.load.history import History, known_mean
from aerocell.tracks.fixes import TIME_MAX_S
from aerocell_tools.load import onboard
from aerocell_tools.load.analysis import STRONG, Analysis, analyse
from aerocell_tools.load.arguments import add_load_options, read_from_arguments
from aerocell_tools.load.gaps import describe_gaps, find_gaps
from aerocell_tools.load.generate import generate_load
from aerocell_tools.load.read import CityLoad, Window
from aerocell_tools.load.writing import write_period
from aerocell_tools.models.arguments import add_seed_option, plot_file
from aerocell_tools.options import add_json_option, iso_time, print_json, within
from aerocell_tools.traces.tables.cells import printable
from aerocell_tools.traces.tables.times import EPOCH_MIN_S

GENERATED_VALUES_MAX = 20_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    inspect = actions.add_parser("inspect", help="show correlations, gaps and the daily pattern")
    inspect.add_argument("load", type=Path, metavar="LOAD")
    inspect.add_argument("--plot", type=plot_file, metavar="FILE", help="PNG, SVG or PDF")
    add_json_option(inspect)
    add_load_options(inspect)

    generate = actions.add_parser("generate", help="save the hourly load of a made-up city as CSV")
    add = generate.add_argument
    add("out", type=Path, metavar="FILE", help="a CSV file that does not exist yet")
    add("--side", type=within(int, 2, 500), default=12, metavar="CELLS", help="(default: 12)")
    add("--days", type=within(int, 1, 366), default=14, metavar="N", help="(default: 14)")
    add(
        "--start",
        type=iso_time,
        default="2025-01-06T00:00Z",
        metavar="TIME",
        help="(default: %(default)s)",
    )
    add_seed_option(generate)

    onboard.add_send_arguments(actions.add_parser("send", help="give load to a running fleet"))
    onboard.add_fetch_arguments(actions.add_parser("fetch", help="print an aircraft's forecast"))


def run(arguments: argparse.Namespace) -> None:
    actions = {
        "inspect": _inspect,
        "generate": _generate,
        "send": onboard.send,
        "fetch": onboard.fetch,
    }
    actions[arguments.action](arguments)


def _inspect(arguments: argparse.Namespace) -> None:
    city = read_from_arguments(arguments.load, arguments, gaps=False)
    history, analysis, gaps = city.history, analyse(city.history), find_gaps(city.history)
    figures = _figures(history, analysis)
    channels = {
        name: _figures(each, analyse(each)) if len(city.channels) > 1 else figures
        for name, each in city.channels.items()
    }
    if arguments.plot:
        from aerocell_tools.load.plots import plot_analysis  # matplotlib is slow to import.

        plot_analysis(arguments.plot, arguments.load.absolute().name, city, analysis)
    if arguments.json:
        print_json({**_extent(city), **figures, "gaps": asdict(gaps), "channels": channels})
        return
    extent = _extent(city)
    lines = [
        *(("read as", layout) for layout in city.report.layouts),
        ("rows", f"{city.report.rows:,}, of which {city.report.dropped.total():,} dropped"),
        (
            "periods",
            f"{len(history):,} of {history.period_s // 60} min,"
            f" {extent['first']} to {extent['last']}",
        ),
        ("grid", f"{city.window.rows} x {city.window.cols} cells, --window {city.window}"),
        *(("gaps", line) for line in describe_gaps(gaps) or ["none"]),
        *_lines("load", figures),
    ]
    for name, each in channels.items() if len(channels) > 1 else ():
        lines += _lines(printable(name), each)
    for label, text in lines:
        print(f"{label:13} {text}")


def _extent(city: CityLoad) -> dict[str, Any]:
    history, report = city.history, city.report
    return {
        "rows": report.rows,
        "dropped": dict(report.dropped),
        "layouts": report.layouts,
        "notes": report.notes,
        "first": history.written(0),
        "last": history.written(len(history) - 1),
        "periods": len(history),
        "period_s": history.period_s,
        "grid": city.window._asdict(),
        "cells": math.prod(history.shape),
    }


def _figures(history: History, analysis: Analysis) -> dict[str, Any]:
    median, day = analysis.autocorrelation[1], history.periods_per_day
    lags = {"period": 1, "day": day, "week": 7 * day}
    pairs = analysis.pairs if len(analysis.pairs) else np.full(1, np.nan)
    return {
        "mean": _number(known_mean(known_mean(history.by_cell)).item()),
        "peak": _number(np.fmax.reduce(history.load, None)),
        "autocorrelation": {
            name: _number(median[lag]) if lag < len(median) else None for name, lag in lags.items()
        },
        "correlation": {
            "median": _number(np.median(pairs)),
            "share_strong": _number((pairs > STRONG).mean()) if len(analysis.pairs) else None,
            "by_distance": list(map(_number, analysis.by_distance)),
            "residual_by_distance": list(map(_number, analysis.residual_by_distance)),
        },
        "daily": {
            "weekdays": list(map(_number, analysis.weekdays)),
            "weekends": list(map(_number, analysis.weekends)),
        },
    }


def _number(value: float) -> float | None:
    return None if math.isnan(value) else float(f"{value:.4g}")


def _lines(name: str, figures: dict[str, Any]) -> list[tuple[str, str]]:
    def shown(value: float | None, form: str = ".2f") -> str:
        return "unknown" if value is None else format(value, form)

    in_time = ", ".join(
        f"{shown(each)} a {lag} apart" for lag, each in figures["autocorrelation"].items()
    )
    between = figures["correlation"]
    lines = [
        (name, f"mean {shown(figures['mean'], 'g')}, peak {shown(figures['peak'], 'g')}"),
        ("  in time", f"autocorrelation {in_time}"),
        (
            "  in space",
            f"correlation {shown(between['median'])} at the median;"
            f" {shown(between['share_strong'], '.0%')} of pairs are above {STRONG}",
        ),
        (
            "  neighbours",
            f"{shown(between['by_distance'][0])},"
            f" or {shown(between['residual_by_distance'][0])} without the daily pattern",
        ),
    ]
    for days, pattern in figures["daily"].items():
        if known := [
            (load, at * 1440 // len(pattern)) for at, load in enumerate(pattern) if load is not None
        ]:
            ends = (
                f"{load:g} at {minute // 60:02}:{minute % 60:02}"
                for load, minute in (min(known), max(known))
            )
            lines.append((f"  {days}", "from {} to {}".format(*ends)))
    return lines


def _generate(arguments: argparse.Namespace) -> None:
    out, side, days = arguments.out, arguments.side, arguments.days
    if out.exists():
        raise file_error(out, "exists already", fix="remove it, or choose another name")
    if side * side * days * 24 > GENERATED_VALUES_MAX:
        cause = f"would hold more than {GENERATED_VALUES_MAX:,} rows"
        raise file_error(out, cause, fix="ask for a smaller --side or fewer --days")
    if not EPOCH_MIN_S <= arguments.start <= TIME_MAX_S - 86_400 * days:
        raise file_error(out, "would not lie in 1980 to 2100", fix="choose another --start")
    history = generate_load((side, side), start_s=arguments.start, days=days, seed=arguments.seed)
    with out.open("x", encoding="utf-8") as file:
        file.write("time,row,col,load\n")
        for period, load in enumerate(history.by_cell):
            write_period(file, history.written(period), Window(0, 0, side, side), load)
    print(f"wrote {days} days of {side} x {side} cells to {out}")
