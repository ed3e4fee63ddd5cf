"""tfmot wrappers that make a layer compute the same values as its int8 export.

tfmot's own quantizers start every range at [-6, 6] and adapt it too slowly for a short run, so these use
fixed, calibrated ranges.
"""

from typing import Any

from crnn_tf.model.backend import keras, register_serializable, tf, tfmot
from crnn_tf.model.layer_names import RECURRENT_KERNELS
from crnn_tf.model.layers.recurrent import BidirectionalRNN
from crnn_tf.model.spec import Ranges


class _StatelessQuantizer(tfmot.quantization.keras.quantizers.Quantizer):
    def build(self, tensor_shape: tf.TensorShape, name: str, layer: keras.layers.Layer) -> dict[str, Any]:
        return {}

    def get_config(self) -> dict[str, Any]:
        return dict(vars(self))


class _ActivationQuantizer(_StatelessQuantizer):
    """Asymmetric int8 over the fixed range [`low`, `high`]."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def __call__(self, inputs: tf.Tensor, training: bool, weights: Any, **kwargs: Any) -> tf.Tensor:
        return tf.quantization.fake_quant_with_min_max_vars(inputs, self.low, self.high)


class _KernelQuantizer(_StatelessQuantizer):
    """Symmetric int8 over the kernel's current range."""

    def __init__(self, per_channel: bool, depthwise: bool = False) -> None:
        self.per_channel = per_channel
        self.depthwise = depthwise

    def __call__(self, inputs: tf.Tensor, training: bool, weights: Any, **kwargs: Any) -> tf.Tensor:
        kernel = tf.convert_to_tensor(inputs)
        shape = kernel.shape
        if self.depthwise:
            # The per-channel op treats the last axis as the channels.
            kernel = tf.reshape(kernel, (1, *shape[:-1]))
        axes = tuple(range(kernel.shape.rank - 1)) if self.per_channel else None
        limit = tf.stop_gradient(tf.maximum(tf.reduce_max(tf.abs(kernel), axis=axes), 1e-4))
        fake_quantize = (
            tf.quantization.fake_quant_with_min_max_vars_per_channel
            if self.per_channel
            else tf.quantization.fake_quant_with_min_max_vars
        )
        return tf.reshape(fake_quantize(kernel, -limit, limit, narrow_range=True), shape)


_HIDDEN_STATE_QUANTIZER = _ActivationQuantizer(-1.0, 1.0)


def _get_kernel_quantizers(layer: keras.layers.Layer) -> dict[str, _KernelQuantizer]:
    """Return the quantizer for each kernel attribute of `layer`."""
    if isinstance(layer, BidirectionalRNN):
        # One scale per matrix: TensorFlow Lite 2.14 has no per-channel matrix product.
        return dict.fromkeys(RECURRENT_KERNELS, _KernelQuantizer(per_channel=False))
    if isinstance(layer, keras.layers.DepthwiseConv2D):
        return {"depthwise_kernel": _KernelQuantizer(per_channel=True, depthwise=True)}
    return {"kernel": _KernelQuantizer(per_channel=True)} if isinstance(layer, keras.layers.Conv2D) else {}


@register_serializable
class CalibratedQuantizeConfig(tfmot.quantization.keras.QuantizeConfig):
    """Tells tfmot which tensors of a layer to quantize, given its calibrated range [`low`, `high`]."""

    def __init__(self, low: float, high: float) -> None:
        self._quantizer = _ActivationQuantizer(low, high)

    def _get_activation_quantizers(self, layer: keras.layers.Layer) -> dict[str, _ActivationQuantizer]:
        if isinstance(layer, BidirectionalRNN):
            return {"state_activation": _HIDDEN_STATE_QUANTIZER, "projection_activation": self._quantizer}
        return {"activation": self._quantizer} if _get_kernel_quantizers(layer) else {}

    def get_weights_and_quantizers(self, layer: keras.layers.Layer) -> list[tuple[Any, Any]]:
        return [
            (getattr(layer, name), quantizer) for name, quantizer in _get_kernel_quantizers(layer).items()
        ]

    def get_activations_and_quantizers(self, layer: keras.layers.Layer) -> list[tuple[Any, Any]]:
        quantizers = self._get_activation_quantizers(layer)
        return [(getattr(layer, name), quantizer) for name, quantizer in quantizers.items()]

    def set_quantize_weights(self, layer: keras.layers.Layer, quantize_weights: list[Any]) -> None:
        for name, kernel in zip(_get_kernel_quantizers(layer), quantize_weights, strict=True):
            setattr(layer, name, kernel)

    def set_quantize_activations(self, layer: keras.layers.Layer, quantize_activations: list[Any]) -> None:
        for name, activation in zip(
            self._get_activation_quantizers(layer), quantize_activations, strict=True
        ):
            setattr(layer, name, activation)

    def get_output_quantizers(self, layer: keras.layers.Layer) -> list[_ActivationQuantizer]:
        if isinstance(layer, BidirectionalRNN):
            return [_HIDDEN_STATE_QUANTIZER]
        return [] if _get_kernel_quantizers(layer) else [self._quantizer]

    def get_config(self) -> dict[str, Any]:
        return self._quantizer.get_config()


def wrap_with_fake_quantization(layer: keras.layers.Layer, ranges: Ranges) -> keras.layers.Layer:
    """Wrap `layer` if `ranges` has its name. Recurrent gates and attention weights remain in float."""
    if layer.name not in ranges:
        return layer
    config = CalibratedQuantizeConfig(*ranges[layer.name])
    return tfmot.quantization.keras.QuantizeWrapperV2(layer, config, name=layer.name)
