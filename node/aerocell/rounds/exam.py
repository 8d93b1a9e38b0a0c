"""The held-out examples on which an aircraft compares models."""

from collections.abc import Sequence

import numpy as np

from aerocell.arrays import Bools, Floats, Floats32
from aerocell.predictor.bundle import Bundle
from aerocell.tracks.fixes import Fixes
from aerocell.trainer import Trainer, make_examples

HELD_OUT_ONE_IN = 8
EXAMPLES_MAX = 256
FRESH_S = 300.0  # Of traffic, after which a full set of examples is drawn again.


def is_held_out(fixes: Fixes) -> Bools:
    """Whole vehicles, since neighbouring fixes of one trip give each other away."""
    held_out: Bools = fixes.vehicle % HELD_OUT_ONE_IN == HELD_OUT_ONE_IN - 1
    return held_out


class Exam:
    """Remembers the errors of the models last compared, so that a round scores only the new one."""

    def __init__(
        self, bundle: Bundle, fixes: Fixes, trainer: Trainer, rng: np.random.Generator
    ) -> None:
        held_out = fixes[is_held_out(fixes)]
        self._examples = make_examples(bundle, held_out, count_max=EXAMPLES_MAX, rng=rng)
        self._drawn_s, self._trainer = _newest_s(fixes), trainer
        self._scored: dict[int, tuple[Floats32, Floats]] = {}  # By `id`, which the tuple pins.

    def suits(self, fixes: Fixes) -> bool:
        is_full = len(self._examples) == EXAMPLES_MAX
        return is_full and abs(_newest_s(fixes) - self._drawn_s) < FRESH_S

    def errors_m(self, models: Sequence[Floats32]) -> list[Floats]:
        """For each model, its mean error on each example."""
        if not len(self._examples):
            return [np.zeros(0)] * len(models)
        for weights in models:
            if id(weights) not in self._scored:
                errors_m = self._trainer.errors_m(weights, self._examples).mean(axis=1)
                self._scored[id(weights)] = (weights, errors_m)
        self._scored = {id(each): self._scored[id(each)] for each in models}
        return [self._scored[id(each)][1] for each in models]


def _newest_s(fixes: Fixes) -> float:
    return float(fixes.time_s.max(initial=0))
