"""The portable export: static signatures that decode in the graph, for apps without a crnn-tf library.

It is made by editing a variable-width `.tflite`, so it has that file's weights and needs no TensorFlow.
"""

import copy
import logging
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from msgspec.structs import replace
from numpy.typing import ArrayLike

from crnn_converters.flatbuffer import add_buffer, get_op_name, parse_graph, serialize_graph
from crnn_converters.tflite_metadata import add_signature, set_metadata
from crnn_tf.decoder.serialization import CALIBRATION
from crnn_tf.errors import CrnnError
from crnn_tf.modelfile import ModelFile
from crnn_tf.preprocess import BLANK_CONTRAST

_logger = logging.getLogger(__name__)

_TENSOR_TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "int32": schema.TensorType.INT32,
    "bool": schema.TensorType.BOOL,
}


class _SubgraphEditor:
    """Appends tensors and ops to `subgraph` of `model`. Tensors are identified by index."""

    def __init__(self, model: Any, subgraph: Any) -> None:
        self._model = model
        self._subgraph = subgraph

    def _add_tensor(self, dtype: str, shape: Sequence[int], buffer_index: int = 0, name: str = "") -> int:
        self._subgraph.tensors.append(
            schema.TensorT(list(shape), _TENSOR_TYPES[dtype], buffer_index, name.encode())
        )
        return len(self._subgraph.tensors) - 1

    def add_constant(self, values: ArrayLike, dtype: str = "int32") -> int:
        """Add a constant tensor."""
        array = np.array(values, dtype)
        return self._add_tensor(dtype, array.shape, add_buffer(self._model, array.ravel().view(np.uint8)))

    def add_op(
        self,
        op_name: str,
        inputs: list[int],
        dtype: str,
        shape: Sequence[int],
        options: Any = None,
        name: str = "",
    ) -> int:
        """Add the built-in op `op_name`, and return its output, which has `dtype`, `shape` and `name`."""
        code = getattr(schema.BuiltinOperator, op_name)
        operator_codes = self._model.operatorCodes
        if code not in [operator_code.builtinCode for operator_code in operator_codes]:
            operator_codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        output = self._add_tensor(dtype, shape, name=name)
        op = schema.OperatorT([entry.builtinCode for entry in operator_codes].index(code), inputs, [output])
        if options:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            op.builtinOptions = options
        self._subgraph.operators.append(op)
        return output


def _add_greedy_decoder(model: Any, subgraph: Any, characters: str) -> None:
    """Give `subgraph` the outputs `code_points` (1, frames) and `confidence` (1,), before `log_probs`."""
    editor = _SubgraphEditor(model, subgraph)
    add_op, add_constant = editor.add_op, editor.add_constant
    (pixels,), (log_probs,) = subgraph.inputs, subgraph.outputs
    frame_count = subgraph.tensors[log_probs].shape[1]
    shape = 1, frame_count
    reducer = schema.ReducerOptionsT()

    # The network's output for a blank image is arbitrary, so it is suppressed, as in `preprocess.is_blank`.
    levels = add_op("CAST", [pixels], "int32", subgraph.tensors[pixels].shape)
    image_axes = add_constant([1, 2, 3])
    extremes = [
        add_op(name, [levels, image_axes], "int32", [1], reducer) for name in ("REDUCE_MAX", "REDUCE_MIN")
    ]
    contrast = add_op("SUB", extremes, "int32", [1], schema.SubOptionsT())
    has_text = add_op("GREATER", [contrast, add_constant([BLANK_CONTRAST])], "bool", [1])

    argmax_options = schema.ArgMaxOptionsT(schema.TensorType.INT32)
    classes = add_op("ARG_MAX", [log_probs, add_constant([2])], "int32", shape, argmax_options)
    code_table = add_constant([0, *map(ord, characters)])
    codes = add_op("GATHER", [code_table, classes], "int32", shape, schema.GatherOptionsT())
    padded = add_op("PAD", [codes, add_constant([[0, 0], [1, 0]])], "int32", (1, frame_count + 1))
    previous_codes = add_op("SLICE", [padded, add_constant([0, 0]), add_constant(shape)], "int32", shape)
    is_new = add_op("NOT_EQUAL", [codes, previous_codes], "bool", shape)
    is_kept = add_op("LOGICAL_AND", [is_new, has_text], "bool", shape)
    zeros = add_constant(np.zeros(shape))
    code_points = add_op("SELECT", [is_kept, codes, zeros], "int32", shape, name="code_points")

    # The product of the characters' probabilities ranks errors better than that of all frames.
    best_log_probs = add_op("REDUCE_MAX", [log_probs, add_constant([2])], "float32", shape, reducer)
    is_character = add_op("GREATER", [code_points, zeros], "bool", shape)
    float_zeros = add_constant(np.zeros(shape), "float32")
    character_log_probs = add_op("SELECT", [is_character, best_log_probs, float_zeros], "float32", shape)
    text_log_prob = add_op("SUM", [character_log_probs, add_constant([1])], "float32", [1], reducer)
    confidence = add_op("EXP", [text_log_prob], "float32", [1], name="confidence")
    subgraph.outputs = [code_points, confidence, log_probs]


def _set_static_shapes(subgraph: Any, graph: bytes, input_shape: Sequence[int]) -> None:
    """Store in `subgraph`, the main subgraph of `graph`, each tensor's shape given `input_shape`."""
    # Without delegates, which do not report the shapes of their internal tensors.
    interpreter = Interpreter(
        model_content=graph, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    interpreter.resize_tensor_input(int(subgraph.inputs[0]), input_shape)
    interpreter.allocate_tensors()
    interpreter.invoke()
    for details in interpreter.get_tensor_details():
        if details["index"] < len(subgraph.tensors):
            tensor = subgraph.tensors[details["index"]]
            tensor.shape = details["shape"].tolist()
            tensor.shapeSignature = None


def convert_to_portable(file: ModelFile, widths: Sequence[int]) -> ModelFile:
    """Return `file` with a static signature `width_N` for each of `widths`, all sharing the weights.

    Each maps uint8 `pixels` (1, height, N, 1) to int32 `code_points` (1, frames), in which zeros are to be
    skipped, float32 `confidence` (1,), and `log_probs` as in `file`.

    Raises:
        CrnnError: `file` has fixed widths or reads right-to-left text, or a width is invalid.
    """
    info = file.info
    if info.geometry.widths:
        raise CrnnError(
            "the portable export needs the default, variable-width model, but this has fixed widths"
        )
    if info.direction == "rtl" or any(
        unicodedata.bidirectional(char) in ("R", "AL") for char in info.characters
    ):
        raise CrnnError(
            "the portable export does not support right-to-left text, which its graph cannot reorder"
        )
    if not widths:
        raise CrnnError(
            "the portable export needs at least one input width, such as 128,256", parameter="widths"
        )
    if file.attachments.keys() - {CALIBRATION}:
        _logger.warning(
            "the portable file decodes greedily, without the stored constraints or language model"
        )
    geometry = info.geometry.with_fixed_widths(widths)

    model = parse_graph(file.graph)
    main_graph, *loop_graphs = model.subgraphs
    # The signatures' subgraphs come first, because metadata is matched to subgraphs by index.
    model.subgraphs = [copy.deepcopy(main_graph) for _ in geometry.widths]
    model.signatureDefs = []
    for index, width in enumerate(geometry.widths):
        subgraph = model.subgraphs[index]
        _set_static_shapes(subgraph, file.graph, (1, geometry.height, width, 1))
        # Each signature gets its own loop subgraphs, because the runtime resizes them to the width.
        offset = len(model.subgraphs) - 1
        model.subgraphs += copy.deepcopy(loop_graphs)
        for op in subgraph.operators:
            if get_op_name(model, op) == "WHILE":
                op.builtinOptions.condSubgraphIndex += offset
                op.builtinOptions.bodySubgraphIndex += offset
        _add_greedy_decoder(model, subgraph, info.characters)
        add_signature(model, f"width_{width}", index)
    set_metadata(model, "crnn-tf recognition model (portable)")
    attachments = {name: content for name, content in file.attachments.items() if name == CALIBRATION}
    return ModelFile(serialize_graph(model), replace(info, geometry=geometry), attachments)
