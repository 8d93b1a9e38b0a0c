"""`aerocell model evaluate`."""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np

from aerocell.errors import UserError
from aerocell.geo import LocalFrame
from aerocell.load.history import STEPS_MAX
from aerocell.predictor.bundle import Bundle, load_bundle
from aerocell.predictor.features import Timeline
from aerocell.predictor.manifest import HORIZONS_S, Trajectory
from aerocell.predictor.predictor import Predictor
from aerocell.tracks.fixes import Fixes
from aerocell.trainer.examples import Examples, examples_at, labelled_rows, sample_rows
from aerocell_tools.load.arguments import add_load_options
from aerocell_tools.models import arguments as shared
from aerocell_tools.models import splits
from aerocell_tools.models.area import square
from aerocell_tools.models.baselines import (
    BATCH_ROWS,
    LEARNERS,
    kinematic_offsets_m,
    learnt_offsets_m,
)
from aerocell_tools.models.neighbours import Neighbours
from aerocell_tools.models.scoring import Score, score_outlook, score_points
from aerocell_tools.models.training import usual_steps
from aerocell_tools.options import add_json_option, format_time, iso_time, print_json, within
from aerocell_tools.terminal import messages, results, table
from aerocell_tools.traces.arguments import read_from_arguments

HELP = "score a model beside baselines that train on the earlier rows"
TEST_SHARE = 0.1
BASELINE_STEPS_MAX = 2000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="TRACES|LOAD", help="whichever the model takes")
    shared.add_model_option(parser)
    parser.add_argument(
        "--from",
        dest="from_s",
        type=iso_time,
        metavar="TIME",
        help="score from this time on (default: the last tenth of traces, all with --no-training;"
        " the last fifth of load)",
    )
    parser.add_argument(
        "--area", type=square, metavar="LAT,LON,SIDE_M", help="score only fixes in this square"
    )
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument(
        "--steps",
        type=within(int, 1, 1e7),
        help=f"for each baseline (default: suits the data, up to {BASELINE_STEPS_MAX})",
    )
    budget.add_argument(
        "--no-training", action="store_true", help="leave out the baselines that need training"
    )
    parser.add_argument("--plot", type=shared.plot_file, metavar="FILE", help="PNG, SVG or PDF")
    shared.add_seed_option(parser)
    shared.add_provider_option(parser)
    add = parser.add_argument_group("load models").add_argument
    add(
        "--ahead",
        type=within(int, 1, STEPS_MAX),
        default=1,
        metavar="N",
        help="periods (default: 1)",
    )
    add(
        "--arima",
        choices=("all", "sample"),
        default="all",
        help="which cells get one (default: all)",
    )
    add_load_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    bundle = load_bundle(arguments.model)
    if isinstance(bundle.manifest.task, Trajectory):
        _evaluate_trajectory(arguments, bundle)
        return
    from aerocell_tools.load import evaluate  # Its baselines' libraries are slow to import.

    evaluate.run(arguments, bundle)


def _evaluate_trajectory(arguments: argparse.Namespace, bundle: Bundle) -> None:
    predictor = Predictor(bundle, arguments.provider)
    fixes = read_from_arguments(arguments.data, arguments).fixes
    task, timeline = splits.describe_task(fixes), Timeline(fixes)
    rows = labelled_rows(task, timeline)
    splits.require_examples(len(rows), "score", task)
    from_s = arguments.from_s
    if from_s is None:
        from_s = splits.last_share_start_s(fixes, rows, 1 if arguments.no_training else TEST_SHARE)
    rows = rows[fixes.time_s[rows] >= from_s]
    if arguments.area:
        rows = rows[arguments.area.cells(fixes[rows]) >= 0]
    splits.require_examples(len(rows), "score", task)
    rng = np.random.default_rng(arguments.seed)
    rows = sample_rows(rows, splits.VALIDATION_EXAMPLES_MAX, rng)

    test = examples_at(bundle.manifest.trajectory, timeline, rows)
    shared.warn_of_overlap(bundle, test.time_s.min(), test.time_s.max(), "--from")
    scores = {"model": score_outlook(predictor.outlook(test.columns), test)}
    scores |= {name: score_points(m, test) for name, m in kinematic_offsets_m(test).items()}
    if not arguments.no_training:
        scores |= _learners(arguments, task, fixes, from_s, examples_at(task, timeline, rows))
    if arguments.plot:
        from aerocell_tools.models.plots import plot_errors  # Slow to import.

        plot_errors(arguments.plot, scores)
    if arguments.json:
        heading = {
            "model": bundle.manifest.name,
            "from": format_time(from_s),
            "examples": len(test),
        }
        by_name = {name: asdict(score) for name, score in scores.items()}
        print_json({**heading, "horizons_s": HORIZONS_S, "scores": by_name})
    else:
        results.print(f"{bundle.manifest.name} on {len(test):,} fixes from {format_time(from_s)}\n")
        _print_scores(scores)


def _learners(
    arguments: argparse.Namespace, task: Trajectory, fixes: Fixes, from_s: float, test: Examples
) -> dict[str, Score]:
    rng = np.random.default_rng(arguments.seed)
    # No baseline could draw more examples than this.
    count_max = (arguments.steps or BASELINE_STEPS_MAX) * BATCH_ROWS
    count_max = min(count_max, splits.TRAINING_EXAMPLES_MAX)
    try:
        split = splits.split_by_time(
            task, fixes.between(-np.inf, from_s), count_max=count_max, rng=rng
        )
    except UserError as error:
        raise UserError(error.cause, "give a later --from, or add --no-training") from None
    neighbours = Neighbours(fixes, LocalFrame(task.origin_latitude_deg, task.origin_longitude_deg))
    split = splits.Split(
        neighbours.add_to(split.training), neighbours.add_to(split.validation), split.pool
    )
    test = neighbours.add_to(test)
    steps = arguments.steps or usual_steps(len(split.training), BATCH_ROWS, BASELINE_STEPS_MAX)
    messages.print(f"each baseline trains for {steps:,} steps on {len(split.training):,} examples")
    return {
        name: score_points(
            learnt_offsets_m(name, task, split, test, steps=steps, seed=arguments.seed), test
        )
        for name in LEARNERS
    }


def _print_scores(scores: dict[str, Score]) -> None:
    header = ["mean error (m)", *(f"{horizon_s / 60:g} min" for horizon_s in HORIZONS_S)]
    rows = [(name, *(f"{each:.1f}" for each in score.error_m)) for name, score in scores.items()]
    inside = (
        "inside the model's 80% region",
        *(f"{x:.1%}" for x in scores["model"].coverage or ()),
    )
    results.print(table(header, [*rows, (), inside]))
