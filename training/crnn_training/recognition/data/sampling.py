"""The infinite stream of training examples: sources sampled by weight, then joined and augmented."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from crnn_tf.data.synth.sampling import RandomSource, WeightedSampler
from crnn_tf.data.synth.styles.scene import render_blank
from crnn_tf.modelfile import ModelInfo
from crnn_training.recognition.data.augmentation import Augmenter, join_lines
from crnn_training.recognition.data.augmentation_settings import AugmentSettings
from crnn_training.recognition.data.curriculum import Curriculum
from crnn_training.recognition.data.datasets import Example

# Labeled data sets contain no blank crops, and a model that has seen none predicts text for them.
_BLANK_PROBABILITY = 0.005
# Joining adds no useful context beyond this ratio of width to height.
_MAX_JOINED_ASPECT_RATIO = 16


class WeightedStream(NamedTuple):
    """An infinite source of examples, with its relative sampling weight."""

    examples: Iterator[Example]
    weight: float = 1.0
    synthetic: bool = False
    handwritten: bool = False


def _join_examples(
    first: Example, second: Example, info: ModelInfo, rng: np.random.Generator
) -> list[Example]:
    """Join two examples into one line. Return both unchanged if one is unlabeled or they are too wide."""
    (first_image, first_text), (second_image, second_text) = first, second
    aspect_ratio = sum(image.shape[1] / len(image) for image in (first_image, second_image))
    if not (first_text and second_text) or aspect_ratio > _MAX_JOINED_ASPECT_RATIO:
        return [first, second]
    separator = " " if " " in info.characters else ""
    joined = join_lines(
        (first_image, first_text), (second_image, second_text), rng, info.direction, separator
    )
    return [Example(*joined)]


def mix_streams(
    streams: Sequence[WeightedStream],
    info: ModelInfo,
    settings: AugmentSettings,
    rng: np.random.Generator,
    curriculum: Curriculum | None = None,
) -> Iterator[Example]:
    """Yield augmented examples from `streams` indefinitely, with occasional blank images among real ones."""
    augmenter = Augmenter(settings, geometry=info.geometry)
    sampler = WeightedSampler((stream, stream.weight) for stream in streams)
    while True:
        stream = sampler.sample(rng)
        if stream.handwritten and curriculum and curriculum.sample_printed_only():
            continue
        if not stream.synthetic and rng.random() < _BLANK_PROBABILITY:
            yield Example(render_blank(info.geometry.height, RandomSource.from_generator(rng)), "")
        examples = [next(stream.examples)]
        if not stream.synthetic and rng.random() < settings.join:
            examples = _join_examples(examples[0], next(stream.examples), info, rng)
        for image, text in examples:
            if curriculum and text is not None and not curriculum.accepts_text(text):
                continue
            if curriculum and curriculum.sample_clean_only():
                yield Example(augmenter.resize_to_input(image), text)
            else:
                yield Example(augmenter(image, rng, stream.synthetic), text)
