"""A paired significance test of the accuracy that an export lost against its float model."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crnn_tf.evaluation import Evaluation

_ONE_SIDED_95_Z_SCORE = 1.645


def compute_lower_bound(drops: NDArray[np.float64]) -> float:
    """Return the lower confidence bound of the mean of `drops`."""
    return float(drops.mean() - _ONE_SIDED_95_Z_SCORE * drops.std() / math.sqrt(len(drops)))


def list_edit_counts(evaluation: Evaluation) -> list[int]:
    """Return the edit distance of each sample whose label is not empty."""
    return [line.edits for line in evaluation.lines if line.edits is not None]


def find_excess_accuracy_drop(
    float_edits: Sequence[int], export_edits: Sequence[int], mean_label_length: float, max_loss: float
) -> str | None:
    """Test whether line accuracy or character accuracy dropped by significantly more than `max_loss`.

    Args:
        float_edits: The float model's edit distance for each validation sample.
        export_edits: The exported file's edit distance for the same samples.
        mean_label_length: The mean character count of their labels.
        max_loss: The largest accepted drop, in percentage points.

    Returns:
        A description of the drop that completes "the model ...", or None if the export passes.
    """
    float_counts = np.asarray(float_edits, float)
    export_counts = np.asarray(export_edits, float)
    drops_by_metric = {
        "line accuracy": 100 * (np.sign(export_counts) - np.sign(float_counts)),
        "character accuracy": 100 * (export_counts - float_counts) / mean_label_length,
    }
    for metric, drops in drops_by_metric.items():
        if compute_lower_bound(drops) > max_loss:
            return (
                f"lost {drops.mean():.1f} points of {metric} against the float model "
                f"on {len(drops):,} validation samples (the limit is {max_loss:g})"
            )
    return None
