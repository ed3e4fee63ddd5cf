"""The detector's loss. `crnn_tf.detection.targets.render_targets` makes the targets."""

from typing import Any

from crnn_tf.detection_maps import GEOMETRY_CHANNEL_COUNT, GEOMETRY_SCALE, SCORE_CHANNEL_COUNT
from crnn_tf.model.backend import keras, register_serializable, tf

_CROSS_ENTROPY_WEIGHT = 5.0
_GEOMETRY_WEIGHTS = (1.0, 0.3, 0.6, 0.15, 0.15, 0.4)
_DICE_SMOOTHING = 300.0
_CELL_COUNT_SMOOTHING = 50.0


def compute_detection_loss(targets: tf.Tensor, maps: tf.Tensor) -> tf.Tensor:
    """Sum cross-entropy and Dice loss on the score map, and L1 loss on the geometry of the lines' cores.

    Args:
        targets: (batch, height / 4, width / 4, 14): the score targets, the geometry, and the score weights.
        maps: The detector's output (batch, height / 4, width / 4, 10).

    Returns:
        A float32 scalar.
    """
    sizes = [SCORE_CHANNEL_COUNT, GEOMETRY_CHANNEL_COUNT]
    scores, geometry, weights = tf.split(tf.cast(targets, tf.float32), [*sizes, SCORE_CHANNEL_COUNT], axis=-1)
    logits, predicted_geometry = tf.split(tf.cast(maps, tf.float32), sizes, axis=-1)
    cross_entropy = tf.reduce_mean(weights * tf.nn.sigmoid_cross_entropy_with_logits(scores, logits))
    probabilities = tf.sigmoid(logits)
    # Dice for each crop, so that a photo's few words count as much as a dense page.
    overlaps = 2 * tf.reduce_sum(weights * scores * probabilities, axis=(1, 2, 3))
    masses = tf.reduce_sum(weights * (scores**2 + probabilities**2), axis=(1, 2, 3))
    dice = 1 - tf.reduce_mean((overlaps + _DICE_SMOOTHING) / (masses + _DICE_SMOOTHING))
    cell_weights = tf.reduce_mean(weights * scores, axis=-1, keepdims=True)
    # The square root keeps a dense page from outweighing a photo of one word.
    cell_weights *= tf.math.rsqrt(
        tf.reduce_sum(cell_weights, axis=(1, 2, 3), keepdims=True) + _CELL_COUNT_SMOOTHING
    )
    errors = tf.abs(predicted_geometry - geometry) / GEOMETRY_SCALE * _GEOMETRY_WEIGHTS
    geometry_loss = tf.reduce_sum(cell_weights * errors) / (tf.reduce_sum(cell_weights) + 1e-3)
    return _CROSS_ENTROPY_WEIGHT * cross_entropy + dice + geometry_loss


@register_serializable
class DetectionLoss(keras.losses.Loss):
    """`compute_detection_loss` as a Keras loss."""

    def __init__(self, name: str = "detection", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)

    def call(self, targets: tf.Tensor, maps: tf.Tensor) -> tf.Tensor:
        return compute_detection_loss(targets, maps)[None]
