"""`aerocell simulate`: fly a scenario in simulated time, compare policies, or sweep a setting."""

import argparse
import os
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from aerocell.errors import UserError, file_error
from aerocell.forces.policies import POLICIES
from aerocell.radio.model import CHANNELS_MAX
from aerocell.scenario import Scenario, load_scenario, shipped_scenarios
from aerocell.scenario.tables import AIRCRAFT_MAX, Planning
from aerocell.tracks.fixes import TIME_MAX_S, Fixes
from aerocell_tools import terminal
from aerocell_tools.city import generate_city
from aerocell_tools.options import add_json_option, format_time, iso_time, print_json, within
from aerocell_tools.simulator import summary
from aerocell_tools.simulator.crowds import Crowds
from aerocell_tools.simulator.foresight import PAST_S, foresee
from aerocell_tools.simulator.runs import (
    NO_FORECAST,
    NO_MODEL,
    Run,
    load_predictor,
    policy_named,
    simulate_all,
)
from aerocell_tools.simulator.summary import Sweep
from aerocell_tools.simulator.track import write_track
from aerocell_tools.simulator.traffic import GAP_MAX_S, HISTORY_S
from aerocell_tools.traces.arguments import add_trace_options, read_from_arguments

AIRCRAFT_SECONDS_MAX = 10_000_000  # Over all runs. Each takes 72 bytes.
GENERATED_VEHICLE_MINUTES_MAX = 5_000_000
GENERATED_START = "2024-06-03T08:00Z"
REPORT_BESIDE = ("kmeans", "static")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, aircraft = parser.add_argument, within(int, 1, AIRCRAFT_MAX)
    scenarios, policies = ", ".join(shipped_scenarios()), ", ".join([*POLICIES, NO_FORECAST])
    add("--scenario", default="sf-downtown", help=f"a TOML file, or one of {scenarios}")
    add("--traces", type=Path, help="a file, folder or archive (default: a generated city)")
    add("--start", type=iso_time, metavar="TIME", help="ISO 8601; needed with --traces")
    add("--minutes", type=within(int, 1, 1440), default=60, metavar="N", help="default: 60")
    add("--policy", default="default", help=f"a Python file, or one of {policies}")
    add(
        "--compare",
        nargs="*",
        metavar="POLICY",
        help="also fly these, or all if none is named (default with --report: kmeans static)",
    )
    add("--model", help=f"a shipped name, a bundle or `{NO_MODEL}` (default: the scenario's)")
    add("--aircraft", type=aircraft, metavar="N", help="on station, in place of the scenario's")
    add("--channels", type=within(int, 1, CHANNELS_MAX), metavar="N", help="likewise")
    add("--track", type=Path, metavar="FILE", help="write each aircraft's position as CSV")
    add("--report", type=Path, metavar="FILE", help="write one self-contained HTML page")
    add_json_option(parser)
    sweeps = parser.add_argument_group("sweeps")
    one = sweeps.add_mutually_exclusive_group().add_argument
    one("--sweep-aircraft", type=aircraft, nargs="+", metavar="N", help="fleet sizes to try")
    one(
        "--sweep-look-ahead",
        type=within(int, 5, 300),
        nargs="+",
        metavar="SECONDS",
        help="predict this far ahead, and plan this often",
    )
    add = sweeps.add_argument
    add("--target", type=within(float, 0, 1), default=0.95, help="access wanted (default: 0.95)")
    add("--jobs", type=within(int, 1, 256), metavar="N", help="processes (default: one per core)")
    add_trace_options(parser)


def run(arguments: argparse.Namespace) -> None:
    scenario = _scenario(arguments)
    if arguments.traces and arguments.start is None:
        raise UserError("--traces needs --start", "`aerocell traces inspect` shows their times")
    usual_s = (
        scenario.traffic.start.timestamp() if scenario.traffic.start else iso_time(GENERATED_START)
    )
    start_s = usual_s if arguments.start is None else arguments.start
    seconds = 60 * arguments.minutes
    if not 86_400 <= start_s <= TIME_MAX_S - 2 * 86_400:
        raise UserError("--start is not between 2 January 1970 and 2099", "choose a time between")
    sweep, variants = _variants(scenario, arguments)
    runs = [
        Run(variant, policy, start_s, seconds, setting)
        for policy in _policies(arguments, sweep, scenario)
        for setting, variant in variants.items()
    ]
    _check(runs, sweep, arguments)
    fixes = _fixes(scenario, arguments, start_s, seconds)
    if scenario.load:
        foresight = foresee(scenario, fixes if arguments.traces else None, start_s, seconds)
        if not foresight:
            terminal.messages.print(
                "note: the traces hold no earlier period, so there is no forecast"
            )
        runs = [replace(each, foresight=foresight) for each in runs]
        fixes = fixes.between(start_s - HISTORY_S - GAP_MAX_S, np.inf)
    with terminal.progress() as progress:
        task = progress.add_task(f"flying {scenario.name}", total=1)
        jobs = arguments.jobs or os.cpu_count() or 1
        results = simulate_all(runs, fixes, jobs, lambda x: progress.update(task, completed=x))
    if arguments.track:
        write_track(arguments.track, results[0].flown, scenario.frame)
    if arguments.report:
        # Importing matplotlib takes longer than a short run does.
        from aerocell_tools.simulator.report.page import render_report

        source = arguments.traces.name if arguments.traces else "a generated city"
        arguments.report.write_text(render_report(results, sweep, fixes, source), "utf-8")
    if arguments.json:
        print_json(summary.as_json(results, sweep))
        return
    terminal.results.print(terminal.table(*summary.table_of(results, sweep)))
    for line in summary.findings(results, sweep):
        terminal.results.print(line)


def _scenario(arguments: argparse.Namespace) -> Scenario:
    scenario = load_scenario(arguments.scenario)
    if arguments.aircraft:
        scenario = scenario.with_aircraft(arguments.aircraft)
    # A model of the real place knows nothing of a generated city's streets.
    model = arguments.model or (scenario.planning.model if arguments.traces else Planning().model)
    channels = arguments.channels or scenario.radio.channels
    return replace(
        scenario,
        radio=structs.replace(scenario.radio, channels=channels),
        planning=structs.replace(scenario.planning, model=model),
    )


def _variants(
    scenario: Scenario, arguments: argparse.Namespace
) -> tuple[Sweep | None, dict[float | None, Scenario]]:
    if arguments.sweep_aircraft:
        sweep = Sweep("aircraft", "aircraft", arguments.target)
        return sweep, {n: scenario.with_aircraft(n) for n in sorted(arguments.sweep_aircraft)}
    if arguments.sweep_look_ahead:
        return Sweep("look_ahead_s", "ahead s"), {
            s: replace(
                scenario, planning=structs.replace(scenario.planning, look_ahead_s=s, period_s=s)
            )
            for s in sorted(arguments.sweep_look_ahead)
        }
    return None, {None: scenario}


def _policies(arguments: argparse.Namespace, sweep: Sweep | None, scenario: Scenario) -> list[str]:
    others: Iterable[str] = arguments.compare or POLICIES
    if arguments.compare is None:
        others = REPORT_BESIDE if arguments.report and not sweep else ()
        if scenario.load and not sweep and arguments.policy == "default":
            others = (NO_FORECAST,)
    return list(dict.fromkeys([arguments.policy, *others]))


def _check(runs: list[Run], sweep: Sweep | None, arguments: argparse.Namespace) -> None:
    """Whatever can fail is tried before the long part."""
    if (size := sum(run.seconds * run.scenario.fleet.size for run in runs)) > AIRCRAFT_SECONDS_MAX:
        raise UserError(
            f"that is {size:,} aircraft-seconds, and the limit is {AIRCRAFT_SECONDS_MAX:,}",
            "use fewer minutes, aircraft or runs",
        )
    if sweep and arguments.track:
        raise UserError("a sweep has many tracks", "drop --track, or run one setting")
    taken = {Path(each).resolve() for each in (arguments.traces, arguments.scenario) if each}
    for path in filter(None, (arguments.track, arguments.report)):
        if path.resolve() in taken:
            raise file_error(path, "is also an input or the other output", fix="name another file")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise file_error(path, "cannot be written", fix="name a file in a folder that exists")
        taken.add(path.resolve())
    with redirect_stdout(sys.stderr):
        for policy in {run.policy for run in runs}:
            policy_named(policy)
    load_predictor(runs[0].scenario)


def _fixes(
    scenario: Scenario, arguments: argparse.Namespace, start_s: float, seconds: int
) -> Fixes:
    first_s, last_s = start_s - HISTORY_S - GAP_MAX_S, start_s + seconds + GAP_MAX_S
    if not arguments.traces:
        crowds = Crowds(scenario)
        # A crowd is made an hour at a time, and reports twice as often.
        crowd_minutes = 2 * crowds.vehicles_max * (arguments.minutes + 60)
        if (
            scenario.traffic.vehicles * arguments.minutes + crowd_minutes
            > GENERATED_VEHICLE_MINUTES_MAX
        ):
            raise UserError(
                f"a generated city is limited to {GENERATED_VEHICLE_MINUTES_MAX:,} vehicle-minutes",
                "use fewer minutes, fewer `traffic.vehicles` or smaller crowds",
            )
        city = generate_city(
            scenario.frame,
            half_side_m=float(np.abs(scenario.area.bounds_m).max()),
            start_s=first_s,
            duration_s=last_s - first_s,
            vehicles=scenario.traffic.vehicles,
            seed=scenario.traffic.seed,
        )
        return crowds.added_to(city, first_s, last_s) if scenario.traffic.crowd else city
    if scenario.load:
        first_s -= PAST_S
    fixes = read_from_arguments(arguments.traces, arguments, start_s=first_s, end_s=last_s).fixes
    flown = fixes.between(start_s - HISTORY_S - GAP_MAX_S, last_s)
    at_m = scenario.frame.to_metres(flown.latitude_deg, flown.longitude_deg)
    low_m, high_m = scenario.area.bounds_m
    if not ((at_m > low_m) & (at_m < high_m)).all(axis=1).any():
        middle = f"{np.median(fixes.latitude_deg):.4f}, {np.median(fixes.longitude_deg):.4f}"
        raise file_error(
            arguments.traces,
            f"no vehicle is in {scenario.name} at {format_time(start_s)}; they are near {middle}",
            fix="use a scenario whose area is centred there, or another --start",
        )
    return fixes
