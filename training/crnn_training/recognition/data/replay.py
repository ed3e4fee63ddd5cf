"""Synthetic samples in a fine-tune: replay against forgetting, and label shapes against overfitting."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from crnn_tf.charset import NAMED_CHARSETS, Charset
from crnn_tf.data import Samples
from crnn_tf.data.synth import Synthesizer, SynthSettings
from crnn_tf.modelfile import ModelInfo
from crnn_tf.preprocess import GrayImage
from crnn_tf.text import Direction, to_logical
from crnn_training.recognition.data.dataset_splits import DatasetSplits, create_in_memory_samples
from crnn_training.recognition.data.datasets import Example
from crnn_training.settings import Settings

_DEFAULT_FRACTION = 0.3
# A smaller training set is memorized within a few steps, so synthetic samples must outnumber it.
_MIN_SELF_SUFFICIENT_SAMPLES = 100
_SMALL_DATASET_FRACTION = 0.5
_RETENTION_SAMPLE_COUNT = 100
_RETENTION_SEED = 0


class ReplaySource:
    """Renders the synthesizer's built-in text with `characters`, labeled for a model of `direction`."""

    def __init__(self, characters: str, direction: Direction) -> None:
        self._synthesizer = Synthesizer(SynthSettings(), Charset(characters))
        self._direction = direction

    def generate_examples(self, rng: np.random.Generator) -> Iterator[Example]:
        """Yield training examples forever."""
        while True:
            yield Example(*self._render_line(rng))

    @cached_property
    def retention_samples(self) -> Samples:
        """A fixed data set from the same distribution, which is never trained on."""
        rng = np.random.default_rng(_RETENTION_SEED)
        return create_in_memory_samples([self._render_line(rng) for _ in range(_RETENTION_SAMPLE_COUNT)])

    def _render_line(self, rng: np.random.Generator) -> tuple[GrayImage, str]:
        image, text = self._synthesizer.render_line(rng)
        # The text is in visual order, and a right-to-left model moves the punctuation at its ends.
        return image, to_logical(text, self._direction)


def select_retained_characters(settings: Settings, original: ModelInfo, extended: ModelInfo) -> str:
    """Return the characters that replay can preserve, or "" if the run specializes the model.

    Args:
        settings: The run's settings. Converting the labels' letter case counts as specializing.
        original: The model that the fine-tune starts from.
        extended: That model with the run's charset. Removing a character counts as specializing.
    """
    is_specializing = settings.case != "keep" or extended.charset.find_missing(original.characters)
    if is_specializing and not settings.replay:
        return ""
    # The default fonts and the built-in text cover the Latin script.
    characters = set(original.characters) & set(extended.characters) & set(NAMED_CHARSETS["latin-extended"])
    return "".join(sorted(characters)) if characters - {" "} else ""


def select_label_synthesis_fraction(splits: DatasetSplits) -> float:
    """Return the fraction of the samples, apart from replay, that are rendered in the labels' shape."""
    if splits.settings.label_synthesis is not None:
        return splits.settings.label_synthesis
    return _SMALL_DATASET_FRACTION if _is_small_fine_tune(splits) else 0.0


def select_replay_fraction(splits: DatasetSplits) -> float:
    """Return the fraction of the training samples that are replayed."""
    settings = splits.settings
    if settings.replay is not None:
        return settings.replay
    has_general_source = any(
        synth.general or not (synth.corpus or synth.words or synth.patterns)
        for source in settings.data
        if (synth := source.synth)
    )
    if has_general_source:
        return 0.0
    return _SMALL_DATASET_FRACTION if _is_small_fine_tune(splits) else _DEFAULT_FRACTION


def _is_small_fine_tune(splits: DatasetSplits) -> bool:
    has_few_samples = splits.real_sample_count < _MIN_SELF_SUFFICIENT_SAMPLES
    return has_few_samples and not (splits.synthesizers or splits.settings.from_scratch)
