"""`aerocell model train load`."""

import argparse
from pathlib import Path

import msgspec

from aerocell.load.forecaster import check_fit
from aerocell.predictor.bundle import load_bundle
from aerocell.predictor.manifest import Load
from aerocell.storage import write_atomically
from aerocell_export.pretrain import WHOLE
from aerocell_tools.load.arguments import STARTER, add_load_options, read_from_arguments
from aerocell_tools.load.read import CityLoad
from aerocell_tools.models import arguments as shared
from aerocell_tools.options import format_time, print_json
from aerocell_tools.terminal import results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("load", type=Path, metavar="LOAD")
    shared.add_training_options(parser, ("default", "paper"))
    add_load_options(parser)


def run(arguments: argparse.Namespace) -> None:
    # It brings in SciPy, which would slow the start of every `model` command.
    from aerocell_tools.load.training import Budget, train_further, train_published

    shared.spare_input(arguments.load, arguments.out)
    start = load_bundle(arguments.model or STARTER)
    city = read_from_arguments(
        arguments.load, arguments, start.manifest.load, until_s=arguments.until
    )
    history = city.history
    budget = Budget(arguments.steps, arguments.learning_rate, arguments.seed, arguments.provider)
    named = start.with_manifest(name=arguments.out.stem[:200])
    if arguments.design == "paper":
        (trained,) = train_published(task_of(city, Load("patches")), history, budget, [WHOLE])
    else:
        check_fit(start.manifest.load, history.period_s, history.shape)
        trained = train_further(
            named.with_manifest(task=task_of(city, start.manifest.load)), history, budget
        )
    notes = {
        **(start.manifest.notes if arguments.model else {"design": arguments.design}),
        "trained_from": format_time(history.start_s),
        "trained_until": format_time(history.time_s(len(history) - 1).item()),
        "training": f"{trained.steps} steps, {trained.examples} examples, seed {budget.seed}",
        **({"credit": arguments.credit} if arguments.credit else {}),
    }
    bundle = trained.bundle.with_manifest(name=named.manifest.name, notes=notes)
    write_atomically(arguments.out, bundle.to_bytes(), mode=0o666)
    first, last = round(trained.error_first, 4), round(trained.error, 4)
    if arguments.json:
        facts = {"out": str(arguments.out), "examples": trained.examples, "steps": trained.steps}
        print_json({**facts, "validation_error_first": first, "validation_error": last})
    else:
        results.print(
            f"wrote {arguments.out} after {trained.steps:,} steps; "
            f"validation error went from {first:.1%} to {last:.1%} of the load",
            soft_wrap=True,
        )


def task_of(city: CityLoad, like: Load) -> Load:
    return msgspec.structs.replace(
        like,
        period_s=city.history.period_s,
        cells=tuple(city.window),
        channels=tuple(city.channels),
        place=city.place,
    )
