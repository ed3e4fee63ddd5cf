"""The task-independent steps of converting a Keras model to a LiteRT flatbuffer, in this process."""

from collections.abc import Callable, Sequence
from typing import Any

from crnn_converters.export_kinds import WeightStorage
from crnn_converters.flatbuffer import EXPORT_SCOPE, parse_graph, serialize_graph, strip_tensor_names
from crnn_converters.tflite_metadata import DEFAULT_SIGNATURE, add_signature, set_metadata
from crnn_tf.model import keras, layer_names, tf
from crnn_tf.model.base import TaskModel
from crnn_tf.model.layer_factory import BuildOptions
from crnn_tf.model.quantization.folding import fold_weights


def build_export_network(
    model: TaskModel, options: BuildOptions | None = None, **spec_changes: Any
) -> keras.Model:
    """Return a copy of `model` with batch normalization folded, for tracing at batch size 1."""
    folded_model = model.rebuild(
        options, fold_weights(model.get_named_weights()), folded=True, **spec_changes
    )
    # A plain Keras model, because `TaskModel.call` duplicates a batch of one.
    return keras.Model(folded_model.input, folded_model.output, name=EXPORT_SCOPE)


def convert_function(
    function: Callable[[tf.Tensor], tf.Tensor],
    model: TaskModel,
    storage: WeightStorage | None,
    default_size: Sequence[int],
    output_name: str,
) -> bytes:
    """Convert `function` to a flatbuffer whose input can be resized.

    Args:
        function: Maps uint8 pixels (1, height, width, 1) to one tensor, using an export network of `model`.
        model: Gives the input shape. The result is int8 if it is quantized.
        storage: How to compress a float model's weights. None keeps float32.
        default_size: The input's (height, width) until it is resized. It must be valid for the network.
        output_name: The name of the output tensor.
    """
    input_spec = tf.TensorSpec((1, *model.input_shape[1:]), tf.uint8, layer_names.INPUT)
    concrete_function = tf.function(function, autograph=False).get_concrete_function(input_spec)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete_function])
    if model.spec.ranges or storage:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if storage == "float16":
        converter.target_spec.supported_types = [tf.float16]
    # TensorFlow Lite 2.14 has no per-channel matrix product.
    converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    graph = parse_graph(converter.convert())
    strip_tensor_names(graph, output_name)
    main_graph = graph.subgraphs[0]
    main_graph.tensors[main_graph.inputs[0]].shape = [1, *default_size, 1]
    add_signature(graph, DEFAULT_SIGNATURE, 0)
    set_metadata(graph, f"crnn-tf {model.spec.task} model")
    return serialize_graph(graph)
