"""Rotation, shear, blur and contrast on whole batches. This is the only module that imports keras-cv.

It uses more CPU time than `Augmenter`, but releases the GIL, which suits a machine with idle cores.
"""

import math
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from crnn_tf.errors import CrnnError
from crnn_tf.model.backend import tf
from crnn_training.recognition.data.augmentation import MAX_SKEW
from crnn_training.recognition.data.augmentation_settings import AugmentSettings

type BatchTransform = Callable[[tf.Tensor], tf.Tensor]

_VALUE_RANGE = (0, 255)
_MAX_ROTATED_ASPECT_RATIO = 6
"""A layer's range of angles is fixed, so wider lines are not rotated."""


def _apply_padded_warp(
    layer: Callable[..., tf.Tensor], images: tf.Tensor, pad_x: int, pad_y: int
) -> tf.Tensor:
    """Pad with the background first, because keras-cv's warps crop to the input size."""
    background = tf.reduce_mean(tf.concat([images[:, :1], images[:, -1:]], 1), (1, 2), keepdims=True)
    padded = tf.pad(images - background, [[0, 0], [pad_y, pad_y], [pad_x, pad_x], [0, 0]])
    return tf.image.resize(layer(padded, training=True), tf.shape(images)[1:3]) + background


def create_batch_augmenter(settings: AugmentSettings, height: int, seed: int = 0) -> BatchTransform:
    """Return a function for `Dataset.map` that augments uint8 images of shape (batch, height, width, 1)."""
    if not find_spec("keras_cv"):
        raise CrnnError("augment.keras_cv needs the keras-cv extra: pip install 'crnn-tf[train,keras-cv]'")
    from keras_cv import layers  # The import takes seconds, and must follow the backend's choice of Keras 2.

    max_angle = min(math.radians(settings.rotation), math.atan(MAX_SKEW / _MAX_ROTATED_ASPECT_RATIO))
    rotation = layers.RandomRotation(max_angle / math.tau, fill_mode="constant", seed=seed)
    shear = layers.RandomShear(x_factor=settings.shear, fill_mode="constant", seed=seed + 1)
    blur = layers.RandomGaussianBlur(5, (0.01, max(settings.blur, 0.01)), seed=seed + 2)
    contrast = layers.RandomContrast(_VALUE_RANGE, settings.contrast, seed=seed + 3)

    def apply_rotation(images: tf.Tensor) -> tf.Tensor:
        pad_y = math.ceil(height * _MAX_ROTATED_ASPECT_RATIO / 2 * max_angle)
        return tf.cond(
            tf.shape(images)[2] <= _MAX_ROTATED_ASPECT_RATIO * height,
            lambda: _apply_padded_warp(rotation, images, math.ceil(height / 2 * max_angle), pad_y),
            lambda: images,
        )

    def apply_blur(images: tf.Tensor) -> tf.Tensor:
        # The layer pads with zeros, which would darken the border.
        padded = tf.pad(images, [[0, 0], [2, 2], [2, 2], [0, 0]], "SYMMETRIC")
        return blur(padded, training=True)[:, 2:-2, 2:-2]

    transforms: list[tuple[float, BatchTransform]] = [
        (max_angle, apply_rotation),
        (
            settings.shear,
            lambda images: _apply_padded_warp(shear, images, math.ceil(settings.shear * height), 0),
        ),
        (settings.blur, apply_blur),
        (settings.contrast, lambda images: contrast(images, training=True)),
    ]

    def augment_batch(batch: tf.Tensor) -> tf.Tensor:
        images = tf.cast(batch, tf.float32)
        is_selected = tf.random.uniform([len(transforms)], seed=seed) < settings.each
        for index, (magnitude, transform) in enumerate(transforms):
            if magnitude:
                images = tf.cond(is_selected[index], partial(transform, images), partial(tf.identity, images))
        return tf.ensure_shape(tf.saturate_cast(tf.round(images), tf.uint8), batch.shape)

    return augment_batch
