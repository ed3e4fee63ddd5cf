"""Curriculum learning: short, clean and printed samples first. Each restriction fades out linearly."""

from collections import deque
from collections.abc import Callable

import numpy as np

from crnn_training.settings import CurriculumSettings

# Above 0, so that a data set without easy samples still yields some.
_INITIAL_DIFFICULTY = 0.05
_INITIAL_LENGTH_QUANTILE = 0.3
_LENGTH_HISTORY_SIZE = 200


class Curriculum:
    """Decides which samples are easy enough. `get_progress` returns the completed fraction of the stage."""

    def __init__(
        self, settings: CurriculumSettings, get_progress: Callable[[], float], rng: np.random.Generator
    ) -> None:
        self._settings = settings
        self._get_progress = get_progress
        self._rng = rng
        self._recent_lengths: deque[int] = deque(maxlen=_LENGTH_HISTORY_SIZE)

    @property
    def _difficulty(self) -> float:
        """Reaches 1 when the curriculum ends."""
        return _INITIAL_DIFFICULTY + (1 - _INITIAL_DIFFICULTY) * self._get_progress() / self._settings.share

    def sample_clean_only(self) -> bool:
        """Decide at random whether the next sample must be free of augmentation."""
        return self._settings.clean_to_degraded and self._rng.random() > self._difficulty

    def sample_printed_only(self) -> bool:
        """Decide at random whether the next sample must be printed text, not handwriting."""
        return self._settings.print_to_script and self._rng.random() > self._difficulty

    def accepts_text(self, text: str) -> bool:
        """Return whether `text` is short enough at the current difficulty, relative to recent texts."""
        if not self._settings.short_to_long or self._difficulty >= 1:
            return True
        self._recent_lengths.append(len(text))
        quantile = sum(length < len(text) for length in self._recent_lengths) / len(self._recent_lengths)
        return quantile <= _INITIAL_LENGTH_QUANTILE + (1 - _INITIAL_LENGTH_QUANTILE) * self._difficulty
