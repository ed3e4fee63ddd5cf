import numpy as np
import pytest

from support.runs import build_micro_model

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("required_fraction", "initial_error_rate", "error_rate_below", "expected"),
    [
        (0.6, 0.3, 0.1, 0.7),
        (0.9, 0.3, 0.1, 1),
        (0.9, 0.3, 0.004, 0.55),
        (0.9, 0.02, 0.004, 1),
        (0.9, 1, 0.02, 1),
    ],
)
def test_interpolation_selects_smallest_fraction_within_tolerance(
    required_fraction, initial_error_rate, error_rate_below, expected
):
    from crnn_training.engine.weight_interpolation import interpolate_toward_initial_weights
    from crnn_training.task import ValidationScores

    model = build_micro_model()
    initial = model.get_named_weights()
    model.assign_weights({name: array + 1 for name, array in initial.items()})

    def validate(candidate):
        change = candidate.get_named_weights()["classifier/bias"] - initial["classifier/bias"]
        return ValidationScores(0, error_rate_below * (change.mean() < required_fraction))

    interpolate_toward_initial_weights(model, initial, initial_error_rate, validate)
    for name, array in model.get_named_weights().items():
        np.testing.assert_allclose(array - initial[name], expected, atol=1e-5)
