"""The Muon optimizer (Jordan et al., 2024): momentum with an approximately orthogonal update per matrix."""

import math
from collections.abc import Sequence
from typing import Any

from crnn_tf.model.backend import keras, register_serializable, tf
from crnn_tf.model.base import get_local_replicas
from crnn_tf.model.layer_names import CLASSIFIER
from crnn_tf.model.sparsity import is_kernel

# The published quintic, which maps singular values towards 1.
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_ITERATIONS = 4
# The typical RMS of an Adam update. Scaling to it lets both kinds of update share one learning rate.
_UPDATE_RMS = 0.3


def orthogonalize(matrix: tf.Tensor) -> tf.Tensor:
    """Return `matrix` with its singular values mapped close to 1 by Newton-Schulz iteration."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    matrix = tf.math.l2_normalize(matrix)
    # Each iteration multiplies by a polynomial of the smaller Gram matrix, so the factors are combined first.
    gram = tf.matmul(matrix, matrix, transpose_a=is_tall, transpose_b=not is_tall)
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    constant_term = a * tf.eye(gram.shape[0])

    def evaluate_polynomial(gram: tf.Tensor) -> tf.Tensor:
        return constant_term + b * gram + c * gram @ gram

    product = factor = evaluate_polynomial(gram)
    for _ in range(_NEWTON_SCHULZ_ITERATIONS - 1):
        gram = factor @ gram @ factor
        factor = evaluate_polynomial(gram)
        product = factor @ product
    return matrix @ product if is_tall else product @ matrix


@register_serializable
class Muon(keras.optimizers.AdamW):
    """Muon for the hidden kernels, and AdamW for the classifier and all vectors. It takes AdamW's arguments.

    The state is AdamW's, in the order in which resume checkpoints store it: the iteration count, then a
    momentum and a velocity for each variable.
    """

    def __init__(self, learning_rate: float = 0.004, **kwargs: Any) -> None:
        super().__init__(learning_rate, **{"jit_compile": False, **kwargs})
        self._momentum_indices: dict[Any, int] = {}

    def build(self, var_list: Sequence[tf.Variable]) -> None:
        super().build(var_list)
        # Keyed by replica, because a distribution strategy passes each one to `update_step` separately.
        self._momentum_indices = self._momentum_indices or {
            replica.ref(): 1 + 2 * index
            for index, variable in enumerate(var_list)
            for replica in get_local_replicas(variable)
        }

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable) -> Any:
        if not is_kernel(variable) or CLASSIFIER in variable.name:
            return super().update_step(gradient, variable)
        momentum_variable = self.variables[self._momentum_indices[variable.ref()]]
        momentum = momentum_variable.assign(self.beta_1 * momentum_variable + gradient)
        matrix_shape = (math.prod(variable.shape[:-1]), variable.shape[-1])
        direction = orthogonalize(tf.reshape(gradient + self.beta_1 * momentum, matrix_shape))
        step_size = self.learning_rate * _UPDATE_RMS * math.sqrt(max(matrix_shape))
        return variable.assign_sub(step_size * tf.reshape(direction, variable.shape))
