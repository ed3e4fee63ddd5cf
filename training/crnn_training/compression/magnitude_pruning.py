"""Magnitude pruning with tfmot, scheduled by training progress, which may be measured in steps or in time."""

import math
from typing import Any

from crnn_tf.errors import CrnnError
from crnn_tf.model.backend import keras, tf, tfmot
from crnn_tf.model.base import TaskModel
from crnn_tf.model.layers.basic import CustomLayer
from crnn_tf.model.sparsity import is_kernel

# Sorting the weights is slow, so the masks are updated only a few times, in the first part of training.
_MASK_UPDATE_COUNT = 12
_RAMP_FRACTION = 0.5
# Pruning a layer with a smaller fraction of the weights saves almost nothing, and harms every later layer.
_MIN_LAYER_FRACTION = 0.015
_MAX_LAYER_SPARSITY = 0.99


class _KernelProxy(CustomLayer):
    """An identity layer that exposes `layer`'s kernels to tfmot, so that the model itself is not wrapped."""

    def __init__(self, layer: keras.layers.Layer) -> None:
        super().__init__(name=layer.name)
        self.layer = layer

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return inputs


class MagnitudePruner(tfmot.sparsity.keras.PruningSchedule):
    """Prunes `model` in place, until the fraction `sparsity` of all its kernel weights is zero.

    Attributes:
        mask_model: Calling it on any tensor with `training=True` updates the masks if that is due, and
            applies them to `model`.
        step_callback: tfmot's callback, which must run on a Keras model that has `mask_model` as a layer.
    """

    def __init__(self, model: keras.Model, sparsity: float) -> None:
        sizes = {
            layer: size
            for layer in model.layers
            if (
                size := sum(
                    kernel.shape.num_elements() for kernel in filter(is_kernel, layer.trainable_weights)
                )
            )
        }
        total_size = sum(sizes.values())
        layers = [layer for layer, size in sizes.items() if size >= _MIN_LAYER_FRACTION * total_size]
        # The extra 1e-4 compensates for rounding in each layer.
        self._layer_sparsity = (sparsity + 1e-4) * total_size / sum(sizes[layer] for layer in layers)
        if self._layer_sparsity > _MAX_LAYER_SPARSITY:
            layers = list(sizes)
            self._layer_sparsity = sparsity
        self._update_count = 0
        self._is_update_due = tf.Variable(False, trainable=False)
        self._current_sparsity = tf.Variable(0.0, trainable=False)
        wrappers = [tfmot.sparsity.keras.prune_low_magnitude(_KernelProxy(layer), self) for layer in layers]
        self.mask_model = keras.Sequential([keras.Input(()), *wrappers])
        self.step_callback = tfmot.sparsity.keras.UpdatePruningStep()

    @property
    def is_ramping(self) -> bool:
        """Whether the sparsity is still below its target."""
        return self._update_count < _MASK_UPDATE_COUNT

    def set_progress(self, progress: float) -> None:
        """Set the completed fraction of training, before each step."""
        update_count = min(_MASK_UPDATE_COUNT, math.floor(progress / _RAMP_FRACTION * _MASK_UPDATE_COUNT) + 1)
        self._is_update_due.assign(update_count != self._update_count)
        # A cubic schedule prunes fastest at the start, while many weights are redundant.
        self._current_sparsity.assign(
            self._layer_sparsity * (1 - (1 - update_count / _MASK_UPDATE_COUNT) ** 3)
        )
        self._update_count = update_count

    def __call__(self, step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.convert_to_tensor(self._is_update_due), tf.convert_to_tensor(self._current_sparsity)

    def get_config(self) -> dict[str, Any]:
        return {"class_name": type(self).__name__, "config": {"sparsity": self._layer_sparsity}}


class MagnitudePruning(keras.callbacks.Callback):
    """A callback for `fit` that prunes the model in place, and sets its `keep_zeros`.

    The sparsity rises during the first half of the steps, and the second half recovers accuracy.

    Args:
        sparsity: The fraction of all kernel weights that end as zero, from 0 to 0.99.
    """

    def __init__(self, sparsity: float = 0.5) -> None:
        super().__init__()
        if not 0 <= sparsity <= _MAX_LAYER_SPARSITY:
            raise CrnnError(f"sparsity must be from 0 to {_MAX_LAYER_SPARSITY}, got {sparsity}")
        self._sparsity = sparsity

    def set_model(self, model: keras.Model) -> None:
        super().set_model(model)
        if not isinstance(model, TaskModel) or model.spec.ranges:
            raise CrnnError("MagnitudePruning needs a float model from crnn_tf.model; prune before quantise")
        # Set here, because `fit` creates its training function before it calls `on_train_begin`.
        if not model.keep_zeros:
            model.keep_zeros = True

    def on_train_begin(self, logs: Any = None) -> None:
        if not self.params["steps"]:
            raise CrnnError("MagnitudePruning needs a dataset of known length, or steps_per_epoch")
        self._first_epoch: int | None = None
        self._pruner = pruner = MagnitudePruner(self.model, self._sparsity)
        pruner.step_callback.set_model(pruner.mask_model)
        pruner.step_callback.on_train_begin()
        self._apply_masks = tf.function(
            lambda: pruner.mask_model(tf.zeros(1), training=True), autograph=False
        )

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self._first_epoch is None:
            self._first_epoch = epoch
        self._epoch_start_step = (epoch - self._first_epoch) * self.params["steps"]
        self._step_count = (self.params["epochs"] - self._first_epoch) * self.params["steps"]

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._pruner.is_ramping:
            self._pruner.set_progress((self._epoch_start_step + batch + 1) / self._step_count)
            self._apply_masks()
