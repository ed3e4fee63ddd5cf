"""Limits what a constraint may change in a model's output: ambiguous frames, look-alikes and separators."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn_tf.decoder.constraints.automaton import Automaton

CONFUSABLE_GROUPS = ("0OoQD", "1Il|", "2Zz", "5Ss", "6G", "8B", "Cc", "Vv", "Ww", "Xx", "'’‘", '"“”', "-–—")
"""Characters that have the same shape in some fonts, so that only context can tell them apart."""

# The fractions of `tolerance` that one frame may use. They were selected on validation splits.
_FRAME_TOLERANCE_FRACTION = 0.2
# Models are less confident of these small marks, and losing one changes a number, so they are harder to drop.
_DECIMAL_MARKS = (".", ",")
_DECIMAL_MARK_TOLERANCE_FRACTION = 0.1
# Below 1, so that a separator is kept wherever the constraint accepts it.
_ACCEPTED_SEPARATOR_WEIGHT = 0.2


class FrameFilter(NamedTuple):
    """The parameters of `filter` in docs/reference/decoder-tables.md, which is applied to each frame.

    Attributes:
        tolerance: How far below a frame's maximum a class may be, unless it is in the argmax's group.
        group_ids: For each class, its group of look-alikes.
        drop_tolerances: For each argmax class, how far below it the blank or a separator may be.
        separator_indices: The classes that may be dropped.
        separator_log_weights: For each of those, the log of the factor with which it is added to the blank.
    """

    tolerance: float
    group_ids: NDArray[np.int64]
    drop_tolerances: NDArray[np.float64]
    separator_indices: NDArray[np.int64]
    separator_log_weights: NDArray[np.float64]


def create_frame_filter(
    symbols: Sequence[str], automaton: Automaton | None, separators: str, tolerance: float
) -> FrameFilter:
    """Create the filter of a decoder. Without an `automaton`, it changes nothing.

    Args:
        symbols: The symbol of each class.
        automaton: The constraint.
        separators: Symbols that may be dropped, in addition to whitespace.
        tolerance: `DecoderSettings.tolerance`.
    """
    if automaton is None:
        return FrameFilter(math.inf, np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64), np.zeros(0))
    groups = {character: index for index, group in enumerate(CONFUSABLE_GROUPS) for character in group}
    is_decimal_mark = [symbol in _DECIMAL_MARKS for symbol in symbols]
    separator_set = set(separators)
    indices = [index for index, symbol in enumerate(symbols) if symbol.isspace() or symbol in separator_set]
    is_accepted = [automaton.uses_character(symbols[index][0]) for index in indices]
    return FrameFilter(
        tolerance * _FRAME_TOLERANCE_FRACTION,
        np.array([groups.get(symbol, ~index) for index, symbol in enumerate(symbols)], np.int64),
        tolerance * np.where(is_decimal_mark, _DECIMAL_MARK_TOLERANCE_FRACTION, _FRAME_TOLERANCE_FRACTION),
        np.array(indices, np.int64),
        np.where(is_accepted, math.log(_ACCEPTED_SEPARATOR_WEIGHT), 0.0),
    )


def merge_separators(
    log_probs: NDArray[Any], frame_filter: FrameFilter, blank: int, class_indices: Collection[int]
) -> NDArray[Any]:
    """Return `log_probs` with the separators that are not in `class_indices` counted as blanks."""
    absent_indices = [
        index for index in frame_filter.separator_indices.tolist() if index not in class_indices
    ]
    if absent_indices:
        log_probs = log_probs.astype(np.float64)
        log_probs[:, blank] = np.logaddexp.reduce(log_probs[:, [blank, *absent_indices]], axis=1)
    return log_probs
