"""`aerocell model evaluate`, for a load model."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from aerocell.arrays import Floats32, Ints
from aerocell.errors import UserError
from aerocell.load.forecaster import Forecaster
from aerocell.load.history import History
from aerocell.predictor.bundle import Bundle
from aerocell.predictor.manifest import Load
from aerocell_export.load import LOCAL_CELLS_MAX
from aerocell_export.pretrain import PARTS, WHOLE
from aerocell_tools.load import baselines
from aerocell_tools.load.arguments import read_from_arguments
from aerocell_tools.load.backtest import backtest, first_tested
from aerocell_tools.load.plots import plot_forecasts
from aerocell_tools.load.read import CityLoad
from aerocell_tools.load.scoring import Score, coverage, score
from aerocell_tools.load.train import task_of
from aerocell_tools.load.training import Budget, train_published
from aerocell_tools.models.arguments import warn_of_overlap
from aerocell_tools.options import print_json
from aerocell_tools.terminal import messages, progress, results, table

TEST_SHARE = 0.2
SAMPLED_CELLS = 15  # As in the paper.
ARIMA_CELLS_MAX = 1000


def run(arguments: argparse.Namespace, bundle: Bundle) -> None:
    forecaster, ahead = Forecaster(bundle, arguments.provider), arguments.ahead
    city = read_from_arguments(arguments.data, arguments, forecaster.task)
    history, from_s = city.history, arguments.from_s
    if from_s is None:
        from_s = history.time_s(int(len(history) * (1 - TEST_SHARE))).item()
    first = first_tested(history, from_s, ahead)
    first_s, last_s = history.time_s([first, len(history) - 1])
    warn_of_overlap(bundle, first_s, last_s, "--from")
    own = backtest(forecaster, history, first, ahead)
    actual = np.where(np.isnan(own.load), np.nan, history.by_cell[first:])
    busy = np.flatnonzero((actual > 0).any(0) & (history.by_cell[:first] > 0).any(0))
    if not len(busy):
        raise UserError(
            "no cell has load both before that time and after it", "give another --from"
        )
    sample = np.sort(np.random.default_rng(arguments.seed).permutation(busy)[:SAMPLED_CELLS])

    forecasts = {"model": own.load, **baselines.naive(history, first, ahead)}
    if not arguments.no_training:
        forecasts |= _learners(city, first, sample, arguments)
    peak = np.fmax.reduce(history.by_cell, 0)
    scores = {
        group: {
            name: score(each[:, cells], actual[:, cells], peak[cells])
            for name, each in forecasts.items()
        }
        for group, cells in (("all", np.arange(len(peak))), ("sample", sample))
    }
    inside = coverage(own, actual)
    if arguments.plot:
        plot_forecasts(arguments.plot, city, own, sample, scores["sample"])
    if arguments.json:
        print_json(
            {
                "model": bundle.manifest.name,
                "from": history.written(first),
                "periods": len(actual),
                "ahead": ahead,
                "sample": list(zip(*city.window.labels(sample), strict=True)),
                "coverage": inside,
                "scores": {
                    group: {name: asdict(x) for name, x in each.items() if x}
                    for group, each in scores.items()
                },
            }
        )
        return
    results.print(
        f"{bundle.manifest.name} on {len(actual):,} periods from {history.written(first)},"
        f" each {ahead} ahead"
    )
    for title, each in zip(
        ("all cells", f"{len(sample)} random cells"), scores.values(), strict=True
    ):
        results.print("", table((title, "MSE", "MAE", "MAE / mean", "cross-entropy"), _rows(each)))
    if inside is not None:
        results.print(f"\n{inside:.1%} of outcomes are inside the model's 80% intervals")


def _learners(
    city: CityLoad, first: int, sample: Ints, arguments: argparse.Namespace
) -> Iterator[tuple[str, Floats32]]:
    history, ahead = city.history, arguments.ahead
    if first < 2 * history.periods_per_day + ahead:
        raise UserError(
            "the baselines need two days to train on", "give a later --from, or add --no-training"
        )
    yield from baselines.regressions(history, first, ahead, arguments.seed)
    every = np.arange(history.by_cell.shape[1])
    if (
        not (in_full := arguments.arima == "all" and len(every) <= ARIMA_CELLS_MAX)
        and arguments.arima == "all"
    ):
        messages.print(
            f"note: with over {ARIMA_CELLS_MAX:,} cells, ARIMA is fitted to the sample alone"
        )
    yield "ARIMA", _arima(history, first, ahead, every if in_full else sample, 0)
    if 1 < history.periods_per_day <= baselines.SEASON_MAX:
        yield "seasonal ARIMA", _arima(history, first, ahead, sample, history.periods_per_day)
    if len(every) > LOCAL_CELLS_MAX:
        messages.print(
            f"note: the published model takes at most {LOCAL_CELLS_MAX:,} cells; see --window"
        )
        return
    budget = Budget(arguments.steps, seed=arguments.seed, provider=arguments.provider)
    published = train_published(
        task_of(city, Load("patches")), history.before(first), budget, list(PARTS)
    )
    for part, trained in zip(PARTS, published, strict=True):
        name = "published" if part == WHOLE else f"published, {part}"
        yield (
            name,
            backtest(Forecaster(trained.bundle, budget.provider), history, first, ahead).load,
        )


def _arima(history: History, first: int, ahead: int, cells: Ints, season: int) -> Floats32:
    forecast = np.full_like(history.by_cell[first:], np.nan)
    last, failed = baselines.naive(history, first, ahead)["last value"], 0
    with progress() as bar:
        for cell in bar.track(cells.tolist(), description="seasonal ARIMA" if season else "ARIMA"):
            made = baselines.arima(history.by_cell[:, cell], first, ahead, season=season)
            failed += not (fitted := np.isfinite(made).all())
            forecast[:, cell] = made if fitted else last[:, cell]
    if failed:
        messages.print(
            f"note: cells that ARIMA could not fit, and that got their last value: {failed}"
        )
    return forecast


def _rows(scores: dict[str, Score | None]) -> Iterator[tuple[str, ...]]:
    for name, each in scores.items():
        if each:
            yield (
                name,
                f"{each.mse:.4g}",
                f"{each.mae:.4g}",
                f"{each.mae_over_mean:.4f}",
                f"{each.cross_entropy:.4f}",
            )
