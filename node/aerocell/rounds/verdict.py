"""Whether an aircraft will fly a new model, judged on its own held-out tracks."""

from dataclasses import dataclass

import numpy as np

from aerocell.arrays import Floats
from aerocell.wire.ledger_pb2 import Answer

EXAMPLES_MIN = 20
WORSE_MAX = 0.05
STANDARD_ERRORS = 3.0


@dataclass(frozen=True)
class Judgement:
    verdict: Answer.Verdict.ValueType = Answer.ABSTAIN
    error_m: float = 0.0
    gain: float = 0.0


def judge(flown_errors_m: Floats, new_errors_m: Floats) -> Judgement:
    """Refuse only what is clearly worse: by more than 5%, and by more than chance explains."""
    if not np.isfinite(new_errors_m).all():
        return Judgement(Answer.REFUSE)
    if len(new_errors_m) < EXAMPLES_MIN or not np.isfinite(flown_errors_m).all():
        return Judgement()
    worse_m = new_errors_m - flown_errors_m
    flown_m = max(float(flown_errors_m.mean()), 1.0)
    chance_m = STANDARD_ERRORS * worse_m.std() / np.sqrt(len(worse_m))
    refused = worse_m.mean() > max(WORSE_MAX * flown_m, chance_m)
    return Judgement(
        Answer.REFUSE if refused else Answer.ACCEPT,
        error_m=float(new_errors_m.mean()),
        gain=float(-worse_m.mean() / flown_m),
    )
