"""Batching line images by width. The images of a batch are resized to one width, and never padded."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn_tf.charset import BLANK
from crnn_tf.data.in_memory import SamplesOrPairs, convert_to_samples
from crnn_tf.model import keras, tf
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.modelfile import ModelInfo
from crnn_tf.preprocess import MAX_LINE_WIDTH, Geometry, GrayImage, resize_image
from crnn_tf.text import to_visual
from crnn_training.prefetching import prefetch_batches
from crnn_training.recognition.data.augmentation_settings import AugmentSettings
from crnn_training.recognition.data.datasets import Example, LabeledDataset
from crnn_training.recognition.data.keras_cv_augmentation import create_batch_augmenter
from crnn_training.recognition.data.sampling import WeightedStream, mix_streams
from crnn_training.recognition.loss import UNLABELED

Batch = tuple[NDArray[np.uint8], NDArray[np.int32]]
"""Pixels (batch, height, width, 1), and labels (batch, max_length) padded with the blank."""

WORD_WIDTH = 128
"""`batch_size` counts samples of this width. A batch of wider samples has fewer, at the same cost."""

# Long lines are rare, so training rounds their widths to powers of this ratio to fill their batches.
_BUCKET_WIDTH_RATIO = 1.12


class EncodedExample(NamedTuple):
    """An image at the model's input size, and its label as class indices in visual order."""

    pixels: GrayImage
    label: list[int]


def _round_to_bucket_width(width: int, geometry: Geometry) -> int:
    if width * (_BUCKET_WIDTH_RATIO - 1) <= geometry.width_step:
        return width
    nearest_power = _BUCKET_WIDTH_RATIO ** round(math.log(width, _BUCKET_WIDTH_RATIO))
    return geometry.round_up_width(round(nearest_power - geometry.width_step / 2))


def stack_examples(examples: Sequence[EncodedExample]) -> Batch:
    """Stack `examples` of equal width into a batch."""
    labels = np.full((len(examples), max(1, *(len(label) for _, label in examples))), BLANK, np.int32)
    for padded_label, (_, label) in zip(labels, examples, strict=True):
        padded_label[: len(label)] = label
    return np.stack([pixels for pixels, _ in examples])[..., None], labels


def batch_by_width(
    examples: Iterable[Example], info: ModelInfo, batch_size: float, *, training: bool, multiple: int = 1
) -> Iterator[Batch]:
    """Resize and encode `examples`, and group them into batches of equal width.

    Args:
        examples: (image, text) pairs. The text is None for an unlabeled image.
        info: The model's charset, geometry and direction.
        batch_size: The sample count of a batch of width `WORD_WIDTH`.
        training: If false, each image gets exactly the pixels that inference would give it.
        multiple: The sample count of each full batch is a multiple of this.
    """
    # In training, the augmenter has already applied the model's stretch.
    geometry = info.geometry.with_stretch(100) if training else info.geometry
    charset = info.charset
    buckets: defaultdict[int, list[EncodedExample]] = defaultdict(list)
    for image, text in examples:
        visual_text = to_visual(text or "", info.direction)
        # Augmentation can widen an image beyond the limit that validation enforced.
        max_image_width = MAX_LINE_WIDTH * len(image) // geometry.height
        width = geometry.get_input_width(len(image), min(image.shape[1], max_image_width))
        if training:
            width = _round_to_bucket_width(width, geometry)
        width = max(width, geometry.get_min_width_for_text(visual_text))
        label = [UNLABELED] if text is None else charset.encode(visual_text)
        bucket = buckets[width]
        bucket.append(EncodedExample(resize_image(image, geometry.height, width), label))
        if (len(bucket) + 0.5) * width >= batch_size * WORD_WIDTH and len(bucket) % multiple == 0:
            yield stack_examples(buckets.pop(width))
    yield from map(stack_examples, buckets.values())


def get_batch_signature(geometry: Geometry) -> tuple[tf.TensorSpec, tf.TensorSpec]:
    """Return the tensor specs of a `Batch`."""
    return tf.TensorSpec((None, geometry.height, None, 1), tf.uint8), tf.TensorSpec((None, None), tf.int32)


def create_dataset(
    generate_batches: Callable[[], Iterator[Batch]],
    geometry: Geometry,
    augment: AugmentSettings | None = None,
) -> tf.data.Dataset:
    """Return a prefetching dataset of `generate_batches()`. Of `augment`, only `keras_cv` is applied here."""
    dataset = tf.data.Dataset.from_generator(generate_batches, output_signature=get_batch_signature(geometry))
    if augment and augment.keras_cv:
        augment_batch = create_batch_augmenter(augment, geometry.height)
        dataset = dataset.map(lambda pixels, labels: (augment_batch(pixels), labels), tf.data.AUTOTUNE)
    return prefetch_batches(dataset, 4)


def line_batches(
    samples: SamplesOrPairs,
    model: keras.Model,
    *,
    training: bool = True,
    batch_size: int = 32,
    augment: AugmentSettings | None = None,
    seed: int = 0,
) -> tf.data.Dataset:
    """Return one epoch of `samples` as a dataset of `Batch`es for `model.fit`.

    Args:
        samples: The result of `load_samples`, or (image, text) pairs with any image that `load_grey` takes.
        model: A `CRNN`, or tfmot's wrapper of one. It gives the charset and the geometry.
        training: Whether to shuffle and augment the samples.
        batch_size: The sample count of a batch of width `WORD_WIDTH`.
        augment: The augmentation settings for training. None selects the defaults.
        seed: The seed for shuffling and augmentation.
    """
    info = Checkpoint.from_model(model).spec.info
    examples = LabeledDataset(convert_to_samples(samples), info.charset, info.geometry)
    total_width = examples.check().total_width
    if not training:
        return create_dataset(
            lambda: batch_by_width(examples, info, batch_size, training=False), info.geometry
        )
    rng = np.random.default_rng(seed)
    stream = mix_streams([WeightedStream(examples.stream(rng))], info, augment or AugmentSettings(), rng)
    batches = batch_by_width(stream, info, batch_size, training=True)
    # Keras requires the same number of steps in every epoch.
    step_count = math.ceil(total_width / (batch_size * WORD_WIDTH))
    dataset = create_dataset(lambda: islice(batches, step_count), info.geometry, augment)
    return dataset.apply(tf.data.experimental.assert_cardinality(step_count))
