"""Trains either load model on a history."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from aerocell.arrays import Ints
from aerocell.errors import UserError
from aerocell.load.examples import LoadExamples, make_examples
from aerocell.load.history import History
from aerocell.predictor.bundle import Bundle
from aerocell.predictor.manifest import Load
from aerocell.trainer.descent import learning_rates
from aerocell_export.fit import Recipe, fit
from aerocell_export.load import export_load, local_cells
from aerocell_export.pretrain import Pretraining, with_named
from aerocell_tools.load.validation import Validation, mean_load
from aerocell_tools.load.variations import generated_examples, varied_examples
from aerocell_tools.terminal import messages, progress

VALIDATION_SHARE = 0.15
ORIGINS_MAX, EXAMPLES_MAX = 400, 300_000
PATCH_EXAMPLES_MAX, CODE_EXAMPLES_MAX = 16_000, 120_000
# How many histories of each kind, and their share of each batch.
VARIED, VARIED_SHARE, GENERATED, GENERATED_SHARE = 50, 0.45, 50, 0.3
STEPS, RATE, DECAY = 4000, 1e-3, 0.05
# How much of training's change is kept. Holding back costs little on usual days, and helps on the
# others. A history that does not show each day of the week twice has proved less, and gets less.
CHANGE_KEPT, FULL_DAYS = 0.75, 14
RETREATS = (1, 0.5, 0.25)  # Of that, until validation is no worse at any horizon.
AUTOENCODER_STEPS = 400


@dataclass(frozen=True)
class Budget:
    steps: int = STEPS
    rate: float = RATE
    seed: int = 0
    provider: str = "cpu"

    def scaled(self, usual: int) -> int:
        """Fewer steps than usual get less of everything else too."""
        return max(2, round(usual * min(1, self.steps / STEPS)))


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    examples: int
    steps: int
    # By periods ahead: absolute error over load, on periods that had not been trained on.
    errors_first: dict[int, float]
    errors: dict[int, float]


def train_further(bundle: Bundle, history: History, budget: Budget) -> Trained:
    """Half the steps leave out the latest periods, which score them. The rest take those in."""
    task, rng = bundle.manifest.load, np.random.default_rng(budget.seed)
    early, late = _split(history)
    count = PATCH_EXAMPLES_MAX if task.is_local else EXAMPLES_MAX
    real, checked = (
        _examples(task, history, each, count * len(each) // len(history), budget, rng)
        for each in (early, late)
    )
    known = history.before(int(late[0]))
    extra: list[tuple[LoadExamples, float]] = []
    if not task.is_local:
        extra.append((varied_examples(known, budget.scaled(VARIED), rng), VARIED_SHARE))
        extra.append(
            (generated_examples(budget.scaled(GENERATED), history.period_s, rng), GENERATED_SHARE)
        )
    steps = budget.steps
    stages = [bundle]
    for seen, part in (([real], steps // 2), ([real, checked], steps - steps // 2)):
        own = LoadExamples.join(seen), 1 - sum(share for _, share in extra)
        mixed, pool = _mix([own, *extra], rng)
        stages.append(descend(stages[-1], mixed, replace(budget, steps=part), pool))
    validation = Validation(task, history, late, budget.seed, budget.provider)
    days = (len(early) + len(late)) / history.periods_per_day
    kept, errors = no_worse(bundle, stages[1:], CHANGE_KEPT * min(1, days / FULL_DAYS), validation)
    return Trained(kept, len(real) + len(checked), steps, validation.errors(bundle), errors)


def no_worse(
    start: Bundle, stages: list[Bundle], share: float, validation: Validation
) -> tuple[Bundle, dict[int, float]]:
    """As much of `share` of the last stage's change as leaves no stage worse at any horizon.

    The errors are those of the first stage, which has not seen the validation periods.
    """
    first = validation.errors(start)
    for retreat in RETREATS:
        part = np.float32(share * retreat)
        blends = [
            start.with_weights(start.weights + part * (each.weights - start.weights))
            for each in stages
        ]
        errors = list(map(validation.errors, blends))
        if all(each[ahead] <= first[ahead] for each in errors for ahead in first):
            return blends[-1], errors[0]
    return start, first


def descend(
    bundle: Bundle, examples: LoadExamples, budget: Budget, pool: Ints | None = None
) -> Bundle:
    """To the last step. A few days are too few to tell a better stopping point by."""
    rates = np.sign(learning_rates(bundle.manifest)) * np.float32(budget.rate)
    recipe = Recipe(
        budget.steps, rates, budget.seed, checks=1, decay=DECAY, provider=budget.provider, pool=pool
    )
    with progress() as bar:
        task = bar.add_task("training", total=budget.steps)
        done = fit(
            bundle,
            examples.columns,
            lambda _: 0,
            recipe,
            on_step=lambda at, _: bar.update(task, completed=at),
        )
    return bundle.with_weights(done.state.weights)


def train_published(
    task: Load, history: History, budget: Budget, parts: list[str]
) -> Iterator[Trained]:
    """One model for each of `parts`. They share their autoencoders."""
    rng, (early, late) = np.random.default_rng(budget.seed), _split(history)
    errors: list[float] = []

    def on_stage(name: str, first: float, best: float) -> None:
        errors[:] = first, best
        messages.print(f"{name}: from {first:.4g} to {best:.4g}")

    cells = local_cells(task)
    stages = Pretraining(cells, budget.seed, budget.provider, on_stage)
    patches = _examples(
        task, history, early, max(PATCH_EXAMPLES_MAX, 12 * cells), budget, rng
    ).columns
    stages.train_autoencoders(patches, budget.scaled(AUTOENCODER_STEPS))
    encode = stages.encoder(patches)

    def coded(periods: Ints) -> LoadExamples:
        """A few periods at a time, as patches take five times their codes' room."""
        cells_max = budget.scaled(CODE_EXAMPLES_MAX) // min(len(history), ORIGINS_MAX) + 1
        chosen = rng.permutation(periods)[: ORIGINS_MAX * len(periods) // len(history) + 1]
        made = (
            make_examples(task, history, each, origins_max=len(each), cells_max=cells_max, rng=rng)
            for each in np.array_split(chosen, 10)
        )
        return _required(
            LoadExamples.join(
                LoadExamples(
                    {
                        "codes": encode(x.columns),
                        "share": x.columns["share"],
                        "weight": x.columns["weight"],
                    }
                )
                for x in made
                if len(x)
            )
        )

    training, validation, steps = coded(early), coded(late), budget.steps
    untrained, load = export_load(task, name="paper", seed=budget.seed), mean_load(validation)
    for part in parts:
        weights = stages.train_lstm(part, training.columns, validation.columns, steps)
        bundle = with_named(untrained, {**stages.weights, **weights})
        yield Trained(bundle, len(training), steps, {1: errors[0] / load}, {1: errors[1] / load})


def _split(history: History) -> tuple[Ints, Ints]:
    """Between the periods that hold any load."""
    periods = np.flatnonzero((history.by_cell > 0).any(1))
    if len(periods) < max(history.periods_per_day, 12):
        raise UserError(
            f"training needs a day of load and 12 periods at least; it found {len(periods)}",
            "give more of it or a later --until; `aerocell forecast` needs no training",
        )
    first_late = round(len(periods) * (1 - VALIDATION_SHARE))
    return periods[:first_late], periods[first_late:]


def _examples(
    task: Load,
    history: History,
    periods: Ints,
    count: int,
    budget: Budget,
    rng: np.random.Generator,
) -> LoadExamples:
    origins = min(len(periods), budget.scaled(ORIGINS_MAX))
    cells_max = budget.scaled(count) // (origins * (1 if task.is_local else 3)) + 1
    return _required(
        make_examples(task, history, periods, origins_max=origins, cells_max=cells_max, rng=rng)
    )


def _required(examples: LoadExamples) -> LoadExamples:
    if not len(examples):
        raise UserError("no cell has load after earlier load of its own", "give a longer history")
    return examples


def _mix(
    parts: list[tuple[LoadExamples, float]], rng: np.random.Generator
) -> tuple[LoadExamples, Ints]:
    """All the examples, and rows to draw from in which each part has its share."""
    parts = [(examples, share) for examples, share in parts if len(examples)]
    ends = np.cumsum([0, *(len(examples) for examples, _ in parts)])
    spans = zip(itertools.pairwise(ends), parts, strict=True)
    pool = [
        rng.integers(low, high, round(4 * ends[-1] * share)) for (low, high), (_, share) in spans
    ]
    return LoadExamples.join(examples for examples, _ in parts), np.concatenate(pool)
