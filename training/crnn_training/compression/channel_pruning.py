"""Structured pruning of a CRNN: removing whole channels and recurrent units, to reduce size and latency.

The next channel to remove is the one that the others can reconstruct best. Its outgoing weights are then
distributed over them by least squares, as in Optimal Brain Surgeon (Hassibi and Stork, 1993).
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from crnn_tf.architecture import Architecture
from crnn_tf.errors import CrnnError
from crnn_tf.model import CRNN, keras, layer_names, tf
from crnn_tf.model.base import Weights
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.model.layers.min_batch import call_with_min_batch_size
from crnn_tf.model.quantization.calibration import iterate_pixels
from crnn_tf.model.quantization.folding import fold_batch_norm

_Matrix = NDArray[np.float64]

# XNNPACK's int8 kernels process eight channels at once, so a partial group saves no time.
_CHANNEL_MULTIPLE = 8
# Ridge regularization, so that least squares does not rely on channels that were nearly inactive.
_DAMPING = 1e-3
_LSTM_GATE_COUNT = 4


def get_channel_counts(architecture: Architecture) -> list[int]:
    """Return the output channels of each convolution, including `features`."""
    return [*(conv.channels for conv in architecture.convolutions), architecture.features]


def scale_architecture(architecture: Architecture, fraction: float) -> Architecture:
    """Return `architecture` with about `fraction` of the channels and units of each layer."""
    *channel_counts, features, units = (
        min(count, _CHANNEL_MULTIPLE * max(1, round(count * fraction / _CHANNEL_MULTIPLE)))
        for count in (*get_channel_counts(architecture), architecture.units)
    )
    convolutions = tuple(
        replace(conv, channels=count)
        for conv, count in zip(architecture.convolutions, channel_counts, strict=True)
    )
    return replace(architecture, convolutions=convolutions, features=features, units=units)


def prune_channels(model: CRNN, target: float | Architecture, batches: Iterable[Any]) -> CRNN:
    """Return a narrower float copy of `model`. Train it afterwards to recover accuracy.

    Args:
        model: A CRNN with a plain backbone and BiLSTMs.
        target: The fraction of each layer's channels and units to keep, or the narrower architecture.
        batches: Calibration batches, as for `quantise`.
    """
    model.spec.architecture.require_plain_bilstm("channel pruning")
    if not isinstance(target, Architecture):
        if not 0 < target <= 1:
            raise CrnnError(f"the fraction of channels to keep must be above 0 and at most 1, got {target}")
        target = scale_architecture(model.spec.architecture, target)
    conv_names = [
        *map(layer_names.get_conv_name, range(1, len(target.convolutions) + 1)),
        layer_names.FEATURES,
    ]
    suffixes = list(map(layer_names.get_depth_suffix, range(target.depth)))
    lstm_names = [layer_names.LSTM + suffix for suffix in suffixes]
    gates_names = [layer_names.GATES + suffix for suffix in suffixes]
    folded_checkpoint = fold_batch_norm(Checkpoint.from_model(model))
    moments = _compute_second_moments(folded_checkpoint.build_model(), [*conv_names, *lstm_names], batches)
    # Saliency uses the folded kernels, whose output channels have comparable scales.
    folded_weights = folded_checkpoint.arrays
    weights = model.get_named_weights()
    layer_pairs = pairwise([*conv_names, layer_names.GATES])
    for (name, next_name), channel_count in zip(layer_pairs, get_channel_counts(target), strict=True):
        outgoing = np.moveaxis(folded_weights[f"{next_name}/kernel"], 2, 0)
        kept_indices, projection = _select_channels(
            moments[name], outgoing.reshape(len(outgoing), -1), channel_count
        )
        for key in weights:
            if key.partition("/")[0] in (name, name + layer_names.NORM_SUFFIX):
                weights[key] = weights[key][..., kept_indices]
        weights[f"{next_name}/kernel"] = projection @ weights[f"{next_name}/kernel"]
    next_names = [*gates_names[1:], layer_names.CLASSIFIER]
    for gates_name, lstm_name, next_name in zip(gates_names, lstm_names, next_names, strict=True):
        _prune_lstm_units(weights, gates_name, lstm_name, next_name, moments[lstm_name], target.units)
    return model.rebuild(weights=weights, architecture=target, ranges=None)


def _prune_lstm_units(
    weights: Weights, gates_name: str, lstm_name: str, next_name: str, moments: _Matrix, unit_count: int
) -> None:
    """Reduce each direction of `lstm_name` to `unit_count` units, and resize its neighbors."""
    old_unit_count = len(moments) // 2
    next_key = f"{next_name}/kernel"
    kept_gate_indices = []
    next_kernel_parts = []
    for direction_index, kernel_name in enumerate(layer_names.RECURRENT_KERNELS):
        key = f"{lstm_name}/{kernel_name}"
        units = slice(direction_index * old_unit_count, (direction_index + 1) * old_unit_count)
        next_kernel = weights[next_key][0, 0, units]
        outgoing = np.hstack([weights[key], next_kernel])
        kept_indices, projection = _select_channels(moments[units, units], outgoing, unit_count)
        gate_indices = (old_unit_count * np.arange(_LSTM_GATE_COUNT)[:, None] + kept_indices).ravel()
        weights[key] = (projection @ weights[key])[:, gate_indices]
        kept_gate_indices.append(direction_index * _LSTM_GATE_COUNT * old_unit_count + gate_indices)
        next_kernel_parts.append(projection @ next_kernel)
    for key in (f"{gates_name}/kernel", f"{gates_name}/bias"):
        weights[key] = weights[key][..., np.concatenate(kept_gate_indices)]
    weights[next_key] = np.vstack(next_kernel_parts)[None, None]


def _select_channels(
    moments: _Matrix, outgoing: NDArray[np.float32], keep_count: int
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Greedily remove the channel of least saliency until `keep_count` remain.

    Args:
        moments: The second moments of the activations, (channels, channels).
        outgoing: The weights that read each channel, (channels, outputs).
        keep_count: The number of channels to keep.

    Returns:
        The kept indices, and the (keep_count, channels) matrix that maps `outgoing` to its replacement.
    """
    channel_count = len(moments)
    damping = _DAMPING * moments.trace() / channel_count + 1e-12
    inverse = np.linalg.inv(moments + damping * np.eye(channel_count))
    projection = np.eye(channel_count)
    keep_mask = np.ones(channel_count, bool)
    gram = outgoing @ outgoing.T
    for _ in range(channel_count - keep_count):
        kept = np.flatnonzero(keep_mask)
        saliency = np.sum(projection[kept] @ gram * projection[kept], axis=1) / inverse[kept, kept]
        removed_index = kept[saliency.argmin()]
        coefficients = inverse[:, removed_index] / inverse[removed_index, removed_index]
        projection -= np.outer(coefficients, projection[removed_index])
        inverse -= np.outer(coefficients, inverse[removed_index])
        keep_mask[removed_index] = False
    return np.flatnonzero(keep_mask), projection[keep_mask].astype(np.float32)


def _compute_second_moments(model: CRNN, names: list[str], batches: Iterable[Any]) -> dict[str, _Matrix]:
    """Return, for each layer in `names`, the sum over all positions of its output's outer product."""
    probe = keras.Model(model.input, [model.get_layer(name).output for name in names])

    @tf.function(input_signature=[tf.TensorSpec(model.input_shape, tf.uint8)], autograph=False)
    def compute_batch_moments(pixels: tf.Tensor) -> list[tf.Tensor]:
        return [
            tf.einsum("bhwi,bhwj->ij", output, output) for output in call_with_min_batch_size(probe, pixels)
        ]

    moments_by_layer = zip(*map(compute_batch_moments, iterate_pixels(batches)), strict=True)
    return {
        name: np.sum(moments, axis=0, dtype=float)
        for name, moments in zip(names, moments_by_layer, strict=True)
    }
