"""The base class of the Keras model of every task."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from crnn_tf.model import layer_names
from crnn_tf.model.backend import keras, tf
from crnn_tf.model.layer_factory import BuildOptions, LayerFactory
from crnn_tf.model.layers.basic import SpecCarrier
from crnn_tf.model.layers.min_batch import call_with_min_batch_size
from crnn_tf.model.sparsity import apply_gradients
from crnn_tf.model.spec import ModelSpec, encode_spec

Weights = dict[str, NDArray[np.float32]]
"""Arrays by checkpoint key, such as `conv1/kernel`, `conv1_norm/gamma` and `lstm/forward_kernel`."""


class TaskModel(keras.Model):
    """A functional Keras model that is built from a `ModelSpec` and takes uint8 grayscale images.

    A subclass sets `spec_type` and implements `get_input_size` and `build_outputs`. Folding, quantization,
    pruning, checkpoints and Keras serialization then work for it.

    Args:
        spec: The model's description.
        options: Settings that do not change the weights, such as dropout and precision.
    """

    spec_type: ClassVar[type[ModelSpec]]
    model_name: ClassVar[str]
    softmax_layer_name: ClassVar[str | None] = None
    """The layer whose channels are the logits of a softmax, if any. Calibration clips its lowest values."""

    def __init_subclass__(cls) -> None:
        # An HDF5 file stores a model's plain class name, not its registered name.
        keras.saving.get_custom_objects()[cls.__name__] = cls

    def __init__(self, spec: ModelSpec, options: BuildOptions | None = None) -> None:
        options = options or BuildOptions()
        pixels = keras.Input(
            (*self.get_input_size(spec), 1), dtype=options.input_dtype, name=layer_names.INPUT
        )
        image = SpecCarrier(encode_spec(spec), name=layer_names.SPEC, dtype="float32")(pixels)
        # No layer needs AutoGraph, which takes seconds to convert them.
        build_outputs = tf.autograph.experimental.do_not_convert(self.build_outputs)
        super().__init__(pixels, build_outputs(LayerFactory(spec, options), image), name=self.model_name)
        self._spec = spec
        self._build_options = options
        self._keep_zeros = spec.ranges is not None

    @staticmethod
    def get_input_size(spec: Any) -> tuple[int | None, int | None]:
        """Return the (height, width) of the input. None stands for a variable size."""
        raise NotImplementedError

    @staticmethod
    def build_outputs(factory: LayerFactory, pixels: tf.Tensor) -> tf.Tensor:
        """Apply `factory.spec`'s layers to `pixels` (batch, height, width, 1); return float32 logits."""
        raise NotImplementedError

    @property
    def spec(self) -> Any:
        """The model's description, a `spec_type`. A new value must describe the same layers."""
        return self._spec

    @spec.setter
    def spec(self, spec: Any) -> None:
        self._spec = spec
        self.get_layer(layer_names.SPEC).header = encode_spec(spec)

    @property
    def keep_zeros(self) -> bool:
        """Whether `fit` keeps pruned weights at zero. The default is true only for a quantized model."""
        return self._keep_zeros

    @keep_zeros.setter
    def keep_zeros(self, keep_zeros: bool) -> None:
        self._keep_zeros = keep_zeros
        # Discard the training step that was traced with the previous value.
        self.train_function = None

    def call(self, inputs: tf.Tensor, training: bool | None = None, mask: None = None) -> tf.Tensor:
        pixels = tf.nest.flatten(inputs)[0]
        # Keras would cast the pixels to uint8, which turns an image scaled to 0..1 black.
        if pixels.dtype.is_floating and self._build_options.input_dtype == "uint8":
            # Not a CrnnError: inside `fit`, AutoGraph preserves only built-in exception types.
            raise ValueError(
                f"pixels must have dtype uint8 and range 0..255, got {pixels.dtype.name}; "
                "do not rescale them: the model standardizes each image itself"
            )
        return call_with_min_batch_size(super().call, pixels, training=training)

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        if not self.keep_zeros:
            return super().train_step(data)
        pixels, targets, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        uses_loss_scaling = isinstance(self.optimizer, keras.mixed_precision.LossScaleOptimizer)
        with tf.GradientTape() as tape:
            logits = self(pixels, training=True)
            loss = self.compute_loss(pixels, targets, logits, sample_weight)
            scaled_loss = self.optimizer.get_scaled_loss(loss) if uses_loss_scaling else loss
        gradients = tape.gradient(scaled_loss, self.trainable_variables)
        if uses_loss_scaling:
            gradients = self.optimizer.get_unscaled_gradients(gradients)
        apply_gradients(self.optimizer, gradients, self.trainable_variables, keep_zeros=True)
        return self.compute_metrics(pixels, targets, logits, sample_weight)

    def get_config(self) -> dict[str, Any]:
        return {
            "spec": msgspec.to_builtins(self.spec),
            "options": self._build_options.get_config(),
            "keep_zeros": self.keep_zeros,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: None = None) -> Self:
        model = cls(msgspec.convert(config["spec"], cls.spec_type), BuildOptions(**config["options"]))
        model.keep_zeros = config["keep_zeros"]
        return model

    def rebuild(
        self, options: BuildOptions | None = None, weights: Weights | None = None, **spec_changes: Any
    ) -> Self:
        """Return a new model with `spec_changes` applied, and with `weights` or else a copy of these."""
        model = type(self)(msgspec.structs.replace(self.spec, **spec_changes), options)
        model.keep_zeros |= self.keep_zeros
        return model.assign_weights(weights or self.get_named_weights())

    def get_named_variables(self) -> dict[str, tf.Variable]:
        """Return the variables by checkpoint key."""
        return get_named_variables(self)

    def get_named_weights(self) -> Weights:
        """Return a copy of the weights by checkpoint key."""
        return {name: read_local_value(variable) for name, variable in self.get_named_variables().items()}

    def assign_weights(self, weights: Mapping[str, Any]) -> Self:
        """Set every variable from `weights`, which may have additional keys, and return this model."""
        for name, variable in self.get_named_variables().items():
            variable.assign(weights[name])
        return self


def get_named_variables(model: keras.Model) -> dict[str, tf.Variable]:
    """Return `model`'s float variables by `LAYER/VARIABLE`, without the scopes that tfmot's wrappers add."""
    return {
        f"{layer.name}/{variable.name.rpartition('/')[2].partition(':')[0]}": variable
        for layer in model.layers
        for variable in layer.weights
        if variable.dtype.is_floating
    }


def get_local_replicas(variable: tf.Variable) -> tuple[tf.Variable, ...]:
    """Return this worker's copies of a distributed `variable`, or else `variable` itself."""
    return tuple(getattr(variable, "values", [variable]))


def read_local_value(variable: tf.Variable) -> NDArray[Any]:
    """Read `variable` from its first local replica, which needs no communication with other workers."""
    return get_local_replicas(variable)[0].numpy()
