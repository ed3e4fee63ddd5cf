"""Divides a command's wall time, or its training samples, among the stages."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from crnn_training.runs.state import StageName

STAGE_FRACTIONS: Mapping[StageName, float] = {"train": 0.68, "prune": 0.24, "qat": 0.08}
CHANNEL_PRUNING_STAGE_FRACTIONS: Mapping[StageName, float] = {"train": 0.3, "prune": 0.64, "qat": 0.06}
"""A channel-pruned network has the most to relearn, and its steps are the cheapest."""

_DEFAULT_EPOCHS = 25
_DEFAULT_SYNTHETIC_SAMPLES = 300_000
_MIN_SAMPLES_FROM_SCRATCH = 100_000
_MIN_SAMPLES_FINE_TUNING = 8_000
_MAX_SAMPLES = 2_000_000
# Both are multiples of one evaluation's duration. Export may quantize again, and it checks the labels.
_EXPORT_COST = 1.5
_WEIGHT_INTERPOLATION_COST = 1.0
# The estimates are least reliable during `train`, and a shortfall costs the later stages less.
_MAX_RESERVED_FRACTION_IN_TRAIN = 0.4


def compute_default_sample_count(
    real_sample_count: int, has_synthetic_source: bool, from_scratch: bool
) -> int:
    """Return the number of samples in a whole run that has neither a time limit nor a sample limit."""
    sample_count = _DEFAULT_EPOCHS * real_sample_count + _DEFAULT_SYNTHETIC_SAMPLES * has_synthetic_source
    minimum = _MIN_SAMPLES_FROM_SCRATCH if from_scratch else _MIN_SAMPLES_FINE_TUNING
    return min(_MAX_SAMPLES, max(sample_count, minimum))


@dataclass(frozen=True)
class Clock:
    """Measures a run's elapsed time, over all the processes that have worked on it.

    Attributes:
        origin: The `time.monotonic()` value at which the elapsed time would have been zero.
    """

    origin: float

    @property
    def seconds(self) -> float:
        """The elapsed time."""
        return time.monotonic() - self.origin


@dataclass(frozen=True)
class TimeBudget:
    """Divides a run's time limit among its stages.

    The time for training is what remains after the stages' fixed costs are reserved.
    The fixed costs are measured during the run, so the last stage ends on time on any machine.

    Attributes:
        clock: The run's clock.
        deadline: The value of `clock.seconds` at which the command should end.
        evaluation_seconds: The last measured time to convert and evaluate a model.
        setup_seconds: The last measured time to load a model and build its training graph.
    """

    clock: Clock
    deadline: float = math.inf
    evaluation_seconds: float | None = None
    setup_seconds: float = 0.0

    def with_measured_costs(
        self, setup_seconds: float | None, evaluation_seconds: float | None
    ) -> TimeBudget:
        """Return a budget with those of the fixed costs that are not None."""
        return replace(
            self,
            setup_seconds=setup_seconds or self.setup_seconds,
            evaluation_seconds=evaluation_seconds or self.evaluation_seconds,
        )

    def get_training_seconds(
        self,
        stages: Sequence[StageName],
        fractions: Mapping[StageName, float],
        completed_fraction: float,
        setup_seconds: float,
    ) -> float:
        """Return the training time left for `stages[0]`. It is negative if the budget is exhausted.

        Args:
            stages: The current stage and those that follow it in this command.
            fractions: Each training stage's relative length.
            completed_fraction: The part of the current stage that an earlier process completed.
            setup_seconds: The time that the current stage took to build its graph.
        """
        current, *later = (fractions[stage] for stage in stages if stage in fractions)
        later = [fraction for fraction in later if fraction]
        evaluation_count = 1 + len(later) + _EXPORT_COST * ("export" in stages)
        # Only a fine-tune has evaluated a model before it trains.
        if stages[0] == "train" and self.evaluation_seconds:
            evaluation_count += _WEIGHT_INTERPOLATION_COST
        reserved = len(later) * setup_seconds + evaluation_count * (
            self.evaluation_seconds or 2 * setup_seconds
        )
        seconds_left = self.deadline - self.clock.seconds
        if stages[0] == "train":
            reserved = min(reserved, _MAX_RESERVED_FRACTION_IN_TRAIN * seconds_left)
        current = current * (1 - completed_fraction) + 1e-9
        return (seconds_left - reserved) * current / (current + sum(later))
