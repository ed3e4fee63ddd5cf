"""Folding batch normalization into the preceding convolution."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from crnn_tf.model.base import Weights
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.model.layer_factory import NORM_EPSILON
from crnn_tf.model.layer_names import NORM_SUFFIX

_NORM_VARIABLES = ("gamma", "beta", "moving_mean", "moving_variance")


def fold_weights(weights: Mapping[str, Any]) -> Weights:
    """Return a copy of `weights` with each batch normalization folded in. Pruned weights stay zero."""
    weights = {key: np.array(array) for key, array in weights.items()}
    for norm_name in [key.removesuffix("/gamma") for key in weights if key.endswith(f"{NORM_SUFFIX}/gamma")]:
        conv_name = norm_name.removesuffix(NORM_SUFFIX)
        gamma, beta, mean, variance = (weights.pop(f"{norm_name}/{name}") for name in _NORM_VARIABLES)
        scale = gamma / np.sqrt(variance + NORM_EPSILON)
        if f"{conv_name}/kernel" in weights:
            weights[f"{conv_name}/kernel"] *= scale
        else:
            weights[f"{conv_name}/depthwise_kernel"] *= scale[:, None]
        weights[f"{conv_name}/bias"] = (beta - mean * scale).astype(np.float32)
    return weights


def fold_batch_norm(checkpoint: Checkpoint) -> Checkpoint:
    """Return `checkpoint` as a float model without normalization: equivalent at inference, and faster."""
    return Checkpoint(replace(checkpoint.spec, folded=True, ranges=None), fold_weights(checkpoint.arrays))
