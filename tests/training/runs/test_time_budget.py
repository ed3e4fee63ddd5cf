from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn_training.runs.state import STAGES
from crnn_training.runs.time_budget import STAGE_FRACTIONS, TimeBudget


@given(st.floats(2, 600), st.floats(1, 8), st.floats(1, 8))
def test_budget_any_fixed_costs_end_on_deadline(minutes, setup_seconds, evaluation_seconds):
    clock = SimpleNamespace(seconds=10.0)
    budget = TimeBudget(clock, 60 * minutes)
    for index in range(3):
        clock.seconds += setup_seconds
        training_seconds = budget.get_training_seconds(STAGES[index:], STAGE_FRACTIONS, 0.0, setup_seconds)
        assert training_seconds > 0
        clock.seconds += training_seconds + evaluation_seconds
        budget = TimeBudget(clock, 60 * minutes, evaluation_seconds)
    # The remainder is reserved for the export stage.
    assert 60 * minutes - clock.seconds == pytest.approx(1.5 * evaluation_seconds)


def test_budget_resumed_stage_gets_only_its_remainder():
    budget = TimeBudget(SimpleNamespace(seconds=0.6 * 408), 600)
    assert budget.get_training_seconds(STAGES, STAGE_FRACTIONS, 0.6, 0.0) == pytest.approx(0.4 * 408)


def test_budget_high_fixed_costs_starve_later_stages_before_train():
    budget = TimeBudget(SimpleNamespace(seconds=80.0), 180)
    train_seconds = budget.get_training_seconds(STAGES, STAGE_FRACTIONS, 0.0, setup_seconds=30)
    assert train_seconds > 40
    budget = TimeBudget(SimpleNamespace(seconds=80 + train_seconds + 20), 180, evaluation_seconds=20)
    assert budget.get_training_seconds(STAGES[1:], STAGE_FRACTIONS, 0.0, setup_seconds=30) <= 0
