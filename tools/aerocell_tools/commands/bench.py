"""`aerocell bench`: aerocell beside its peers, in one run."""

import argparse
import importlib
from dataclasses import asdict

from aerocell.errors import UserError
from aerocell_tools.bench.results import Result
from aerocell_tools.options import add_json_option, print_json
from aerocell_tools.terminal import messages, results, table

# Each module has `measure() -> list[Result]`, and is imported only when it is run.
BENCHMARKS = {
    "train": "aerocell_tools.bench.train",
    "train-compiled": "aerocell_tools.bench.train_compiled",
    "predict": "aerocell_tools.bench.predict",
    "forecast": "aerocell_tools.bench.forecast",
    "round": "aerocell_tools.bench.round",
    "failover": "aerocell_tools.bench.failover",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", choices=BENCHMARKS, help="(default: all that can run)")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    measured: list[Result] = []
    skipped: dict[str, str] = {}
    for name in [arguments.name] if arguments.name else BENCHMARKS:
        try:
            measured += _measure(name)
        except UserError as error:
            if arguments.name:
                raise
            skipped[name] = error.cause
            messages.print(f"skipped {name}: {error}")
    if not measured:
        raise UserError("no benchmark could run", "install the peers that are named above")
    if arguments.json:
        print_json({"results": [asdict(each) for each in measured], "skipped": skipped})
        return
    rows = [
        (x.measure, x.peer, f"{x.ours:g}", f"{x.theirs:g}", x.unit, f"{x.theirs / x.ours:.1f}")
        for x in measured
    ]
    results.print(table(("measure", "peer", "ours", "theirs", "unit", "ratio"), rows))


def _measure(name: str) -> list[Result]:
    try:
        module = importlib.import_module(BENCHMARKS[name])
    except ModuleNotFoundError as error:
        raise UserError(
            f"the {name} benchmark needs {error.name}, which is not installed",
            'in the aerocell checkout, run: pip install ".[bench]"',
        ) from None
    with messages.status(f"measuring {name}", refresh_per_second=1):
        measured: list[Result] = module.measure()
    return measured
