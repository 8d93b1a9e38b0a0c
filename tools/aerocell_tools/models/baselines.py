"""What a model is measured against. Those that learn get equal data, steps and tuning."""

import numpy as np

from aerocell.arrays import Floats
from aerocell.predictor.manifest import HORIZONS_S, Trajectory
from aerocell.predictor.session import Session
from aerocell.trainer import Examples
from aerocell_export import losses
from aerocell_export.architectures import baselines
from aerocell_export.build import build_bundle
from aerocell_export.fit import Recipe
from aerocell_export.model import Model
from aerocell_export.recurrent import Lstm, Rnn
from aerocell_export.trajectory import DESIGNS, rate_vector
from aerocell_tools.models.splits import Split
from aerocell_tools.models.training import train

BATCH_ROWS = 128
RATES = (1e-3, 3e-3, 1e-2)
TUNING_SHARE = 0.1  # Of the steps, for the trial of each rate.

LEARNERS = {
    "linear regression": Model(baselines.linear, losses.squared_error),
    "SVM": Model(baselines.support_vectors, losses.insensitive),
    "RNN": Model(baselines.Recurrent(Rnn.new), losses.distance),
    "LSTM": Model(baselines.Recurrent(Lstm.new), losses.distance),
    "seq2seq with attention": Model(baselines.attention, losses.distance),
    "social-scene LSTM": Model(baselines.social_scene, losses.distance),
    "paper's seq2seq-GRU": DESIGNS["paper"].model,
    "default, same budget": DESIGNS["default"].model,
}


def kinematic_offsets_m(examples: Examples) -> dict[str, Floats]:
    """The guesses that need no training. The velocity is that of about the last minute."""
    hop = examples.columns["history"][:, -1].astype(np.float64)
    velocity_m_s = 1000 * hop[:, :2] / (60 * hop[:, 2:3]).clip(1.0)
    onward_m = velocity_m_s[:, None] * np.array(HORIZONS_S)[:, None]
    return {"stay put": np.zeros_like(onward_m), "constant velocity": onward_m}


def learnt_offsets_m(
    name: str, task: Trajectory, split: Split, test: Examples, *, steps: int, seed: int
) -> Floats:
    """Tries each rate briefly, then trains in full at the one that validates best."""
    bundle = build_bundle(
        LEARNERS[name], test.columns, name=name, task=task, batch_rows=BATCH_ROWS, seed=seed
    )

    def recipe(rate: float, steps: int, checks: int) -> Recipe:
        rates = rate_vector(bundle.manifest, {"": rate})
        return Recipe(steps, rates, seed, checks=checks)

    def trial_error(rate: float) -> float:
        trial = bundle.with_manifest(name=f"{name}, trying rate {rate:g}")
        return train(trial, split, recipe(rate, max(1, int(steps * TUNING_SHARE)), 3)).fit.error

    trained = train(bundle, split, recipe(min(RATES, key=trial_error), steps, 10)).bundle
    outputs = Session(trained.inference_graph).run_rows(trained.weights, test.columns)
    return outputs["offset_km"].astype(np.float64) * 1000
