"""Post-training int8 calibration: measuring activation ranges, and building the fake-quantized model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from crnn_tf.errors import CrnnError
from crnn_tf.model.backend import keras, tf
from crnn_tf.model.base import TaskModel
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.model.layers.basic import STANDARDIZED_RANGE, Standardize
from crnn_tf.model.layers.min_batch import call_with_min_batch_size
from crnn_tf.model.layers.recurrent import BidirectionalRNN
from crnn_tf.model.quantization.folding import fold_batch_norm
from crnn_tf.model.spec import Ranges

# Clipping this fraction at each end of a range gives a finer quantization step to all other values.
_CLIPPED_FRACTION = 1e-4
# A class whose logit is this far below the maximum has a negligible probability.
_LOGIT_MARGIN = 10.0
_SAMPLED_VALUES_PER_BATCH = 50_000
_RANGE_PRESERVING_LAYERS = (
    keras.layers.InputLayer,
    keras.layers.MaxPool2D,
    keras.layers.Reshape,
    keras.layers.UpSampling2D,
)


def quantise(model: keras.Model, batches: Iterable[Any]) -> Any:
    """Return a copy of `model` that simulates int8. Export it directly, or `fit` it first for QAT.

    Args:
        model: A `TaskModel`, or the result of tfmot's pruning calls on one.
        batches: A finite iterable of uint8 pixels (batch, height, width, 1), or of (pixels, labels) pairs,
            on which the activation ranges are measured. About 16 training batches suffice.
    """
    folded_model = fold_batch_norm(Checkpoint.from_model(model)).build_model()
    return folded_model.rebuild(ranges=_measure_ranges(folded_model, batches))


def iterate_pixels(batches: Iterable[Any]) -> Iterator[tf.Tensor]:
    """Yield the pixels of each batch. Raises `CrnnError` if there is no batch or it is not uint8."""
    pixels = None
    for batch in batches:
        pixels = tf.convert_to_tensor(batch[0] if isinstance(batch, tuple) else batch)
        if pixels.dtype != tf.uint8:
            raise CrnnError(f"batches must have dtype uint8 and range 0..255, got {pixels.dtype.name}")
        yield pixels
    if pixels is None:
        raise CrnnError("batches is empty: calibration needs at least one batch of pixels")


def _measure_ranges(model: TaskModel, batches: Iterable[Any]) -> Ranges:
    ranges = {layer.name: STANDARDIZED_RANGE for layer in model.layers if isinstance(layer, Standardize)}
    layers = [
        layer
        for layer in model.layers
        if not isinstance(layer, (Standardize, *_RANGE_PRESERVING_LAYERS))
        and not getattr(layer, "keeps_input_range", False)
    ]
    probe = keras.Model(model.input, {layer.name: layer.output for layer in layers})

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8)], autograph=False)
    def compute_activations(pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        activations = call_with_min_batch_size(probe, pixels)
        for layer in layers:
            if isinstance(layer, BidirectionalRNN):
                activations[layer.name] = _project_states(layer, activations[layer.name])
            elif layer.name == model.softmax_layer_name:
                activations[layer.name] = tf.reduce_max(activations[layer.name], axis=-1)
        return activations

    rng = np.random.default_rng(0)
    sampled_values = defaultdict(list)
    for pixels in iterate_pixels(batches):
        for name, tensor in compute_activations(pixels).items():
            sampled_values[name].append(rng.choice(tensor.numpy().ravel(), _SAMPLED_VALUES_PER_BATCH))

    for name, values in sampled_values.items():
        low, high = np.quantile(np.concatenate(values), (_CLIPPED_FRACTION, 1 - _CLIPPED_FRACTION))
        if name == model.softmax_layer_name:
            low -= _LOGIT_MARGIN
        ranges[name] = (min(float(low), 0.0), max(float(high), 1e-2))
    return ranges


def _project_states(layer: BidirectionalRNN, hidden_states: tf.Tensor) -> tf.Tensor:
    # Flattened to matrices: with AVX-512, oneDNN's batched product overruns its output at some sizes.
    forward, backward = tf.split(tf.reshape(hidden_states, (-1, 2 * layer.units)), 2, axis=1)
    return tf.concat([forward @ layer.forward_kernel, backward @ layer.backward_kernel], -1)
