"""Weight interpolation between a fine-tuned model and its initial one (WiSE-FT, Wortsman et al., 2022)."""

from collections.abc import Callable, Mapping
from typing import Any

from crnn_tf.model.base import TaskModel
from crnn_training.task import ValidationScores

# The fractions of the fine-tune's weight change to try. Forgetting grows about as the square of the fraction.
_UPDATE_FRACTIONS = (0.55, 0.7, 0.85)
# The rise in error rate that is accepted for each unit of undone change: relative to the fine-tune's gain,
# and absolute. With none, a single character of a small validation split would decide.
_RELATIVE_TOLERANCE = 0.07
_MAX_TOLERANCE = 0.02


def interpolate_toward_initial_weights(
    model: TaskModel,
    initial_weights: Mapping[str, Any],
    initial_error_rate: float,
    validate: Callable[[TaskModel], ValidationScores],
) -> None:
    """Undo as much of `model`'s weight change as is possible at nearly the same validation error rate."""
    trained_weights = model.get_named_weights()
    trained_error_rate = validate(model).error_rate
    gain = max(0.0, initial_error_rate - trained_error_rate)
    tolerance = min(_RELATIVE_TOLERANCE * gain, _MAX_TOLERANCE)
    for fraction in _UPDATE_FRACTIONS:
        model.assign_weights(
            {
                name: fraction * trained + (1 - fraction) * initial_weights[name]
                for name, trained in trained_weights.items()
            }
        )
        if validate(model).error_rate <= trained_error_rate + (1 - fraction) * tolerance:
            return
    model.assign_weights(trained_weights)
