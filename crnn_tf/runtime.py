"""Running a recognition model on a preprocessed line: pixels in, log-probabilities out."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from crnn_tf.errors import CrnnError, ModelFileError, prefix_errors
from crnn_tf.modelfile import ModelFile, ModelInfo
from crnn_tf.preprocess import Geometry, GrayImage, extend_to_fixed_width
from crnn_tf.pretrained import CHECKPOINT_SUFFIX, resolve_model_path
from crnn_tf.utils.native_logging import suppress_native_stderr

LogProbs = NDArray[np.float32]
"""Natural logarithms shaped (frames, classes). Frames run from the image's left to its right."""

# Resizing an interpreter adds a tenth to a word's latency, and more with a small model, so each common width
# has its own. An interpreter takes up to three times the model's size in memory, so wider lines share one.
_MAX_POOLED_WIDTH = 1024
_POOL_GRAPH_BYTES = 12 << 20
_delegate_log_lock = threading.Lock()
_delegate_logged = threading.Event()


class LineModel(Protocol):
    """What `Recognizer` needs from a model: its metadata, its attachments, and inference on one line."""

    info: ModelInfo
    attachments: Mapping[str, bytes]

    def log_probs(self, line: GrayImage) -> LogProbs:
        """Run the model on `line`, shaped (info.geometry.height, input_width)."""


@runtime_checkable
class KerasModel(Protocol):
    """A Keras recognizer. A structural type, so that this module does not import TensorFlow."""

    def get_weights(self) -> list[NDArray[np.float32]]: ...


ModelSource = str | Path | LineModel | KerasModel


class LoadedModel(NamedTuple):
    """A model and its file. `path` is None for a model that was passed as an object."""

    model: LineModel
    path: Path | None


@contextmanager
def suppress_delegate_log() -> Iterator[None]:
    """Hide the line about XNNPACK that LiteRT logs when a process's first interpreter allocates tensors."""
    with _delegate_log_lock, nullcontext() if _delegate_logged.is_set() else suppress_native_stderr():
        yield
        _delegate_logged.set()


def _check_input_height(input_shape: Sequence[int], geometry: Geometry) -> None:
    if input_shape[1] != geometry.height:
        raise ModelFileError(
            f"its graph has input height {input_shape[1]}, but its metadata has height {geometry.height}"
        )


class _DynamicWidthRunner:
    """One interpreter, resized to each line. Not thread-safe."""

    def __init__(self, interpreter: Interpreter, geometry: Geometry) -> None:
        (input_details,) = interpreter.get_input_details()
        (output_details,) = interpreter.get_output_details()
        _check_input_height(input_details["shape"], geometry)
        self._interpreter = interpreter
        self._input_index = input_details["index"]
        self._output_index = output_details["index"]
        self._allocated_shape: tuple[int, ...] = ()

    def run(self, line: GrayImage) -> LogProbs:
        if line.shape != self._allocated_shape:
            self._interpreter.resize_tensor_input(self._input_index, (1, *line.shape, 1))
            self._interpreter.allocate_tensors()
            self._allocated_shape = line.shape
        self._interpreter.set_tensor(self._input_index, line[None, :, :, None])
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._output_index)[0]


class _FixedWidthRunner:
    """One interpreter with a signature for each width. Not thread-safe."""

    def __init__(self, interpreter: Interpreter, geometry: Geometry) -> None:
        self._signatures = {
            width: interpreter.get_signature_runner(f"width_{width}") for width in geometry.widths
        }
        input_details = self._signatures[geometry.widths[0]].get_input_details()
        _check_input_height(input_details["pixels"]["shape"], geometry)
        self._input_dtype = input_details["pixels"]["dtype"]
        self._geometry = geometry

    def run(self, line: GrayImage) -> LogProbs:
        # Apps pad the uint8 input of a portable file, so an evaluation here must do the same.
        pixels = extend_to_fixed_width(line, self._geometry, repeat=self._input_dtype != np.uint8)
        signature = self._signatures[pixels.shape[1]]
        log_probs = signature(pixels=pixels[None, :, :, None].astype(self._input_dtype))["log_probs"][0]
        added_frame_count = (pixels.shape[1] - line.shape[1]) // self._geometry.frame_width
        return log_probs[: len(log_probs) - added_frame_count]


class LiteRtModel:
    """A `LineModel` that runs a `.tflite` on a pool of LiteRT interpreters. Safe to share between threads."""

    def __init__(self, file: ModelFile, threads: int = 1) -> None:
        self.info = file.info
        self.attachments = file.attachments
        self._graph = file.graph
        self._threads = threads
        self._idle_runners: dict[int, list[_DynamicWidthRunner | _FixedWidthRunner]] = {}
        geometry = self.info.geometry
        width_limit = geometry.min_width + (_POOL_GRAPH_BYTES // len(file.graph) - 1) * geometry.width_step
        self._max_pooled_width = 0 if geometry.widths else min(width_limit, _MAX_POOLED_WIDTH)
        with suppress_delegate_log():
            self._check_graph()

    def log_probs(self, line: GrayImage) -> LogProbs:
        """Run the model on `line`, shaped (info.geometry.height, input_width)."""
        idle_runners = self._idle_runners.setdefault(min(line.shape[1], self._max_pooled_width + 1), [])
        try:
            runner = idle_runners.pop()
        except IndexError:
            geometry = self.info.geometry
            interpreter = Interpreter(model_content=self._graph, num_threads=self._threads)
            runner = (_FixedWidthRunner if geometry.widths else _DynamicWidthRunner)(interpreter, geometry)
        log_probs = runner.run(line)
        idle_runners.append(runner)
        return log_probs

    def _check_graph(self) -> None:
        """Run an empty line, so that an error in the model is not reported against the first image."""
        geometry = self.info.geometry
        try:
            output = self.log_probs(np.zeros((geometry.height, geometry.get_input_width(1, 1)), np.uint8))
        except CrnnError:
            raise
        except (ValueError, RuntimeError, LookupError) as error:
            raise ModelFileError(f"LiteRT cannot run its graph: {error}") from error
        class_count = len(self.info.characters) + 1
        if output.shape[1:] != (class_count,):
            raise ModelFileError(
                f"its graph has output shape {output.shape}, expected (frames, {class_count})"
            )


def open_model(model: str | Path, threads: int = 1) -> LineModel:
    """Open a `.tflite`, a checkpoint, a run directory, or a pretrained model by its name."""
    path = resolve_model_path(model)
    if path.suffix == CHECKPOINT_SUFFIX:
        from crnn_tf.model import KerasLineModel, load_model

        return KerasLineModel(load_model(path))
    file = ModelFile.read(path)
    with prefix_errors(path):
        return LiteRtModel(file, threads)


def load_line_model(source: ModelSource, threads: int = 1) -> LoadedModel:
    """Open `source` if it is a name or a path, and wrap it if it is a Keras model or a `LineModel`."""
    if isinstance(source, str | os.PathLike):
        return LoadedModel(open_model(source, threads), resolve_model_path(source))
    if isinstance(source, KerasModel):
        from crnn_tf.model import KerasLineModel
        from crnn_tf.model.checkpoint import to_task_model

        return LoadedModel(KerasLineModel(to_task_model(source)), None)
    return LoadedModel(source, None)


def load_line_models(model: ModelSource | Sequence[ModelSource], threads: int = 1) -> list[LoadedModel]:
    """Open one model, or each member of an ensemble."""
    sources = model if isinstance(model, Sequence) and not isinstance(model, str) else [model]
    if not sources:
        raise CrnnError("model must name at least 1 model, got an empty list")
    return [load_line_model(source, threads) for source in sources]
