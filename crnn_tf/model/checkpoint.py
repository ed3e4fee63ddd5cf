"""Checkpoints: safetensors files of named weights, with the `ModelSpec` as JSON in the file's metadata."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from crnn_tf.errors import CrnnError
from crnn_tf.model.backend import keras, tfmot
from crnn_tf.model.base import TaskModel, get_named_variables, read_local_value
from crnn_tf.model.detection.network import DetectionNetwork
from crnn_tf.model.layer_factory import BuildOptions
from crnn_tf.model.layers.basic import SpecCarrier
from crnn_tf.model.recognition.crnn import CRNN
from crnn_tf.model.spec import SpecHeader, encode_spec
from crnn_tf.modelfile import Task, check_format_version, check_task
from crnn_tf.pretrained import resolve_checkpoint_path
from crnn_tf.utils.files import write_atomically

MODEL_CLASSES: dict[Task, type[TaskModel]] = {"recognition": CRNN, "detection": DetectionNetwork}

_HEADER_KEY = "crnn"
# The largest accepted ratio of `estimate_parameter_count()` to the number of stored values.
_MAX_ESTIMATE_RATIO = 30


def _decode_spec(header_json: str) -> Any:
    header = msgspec.json.decode(header_json, type=SpecHeader[msgspec.Raw])
    return msgspec.json.decode(header.model, type=MODEL_CLASSES[header.task].spec_type)


@dataclass(frozen=True)
class Checkpoint:
    """A model of any task as plain data.

    Attributes:
        spec: The `ModelSpec` subclass of the model's task.
        arrays: The weights by checkpoint key and, in a resume checkpoint, the optimizer state.
        metadata: Additional strings to store, such as the training progress.
    """

    spec: Any
    arrays: Mapping[str, NDArray[Any]]
    metadata: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_model(cls, model: keras.Model) -> Checkpoint:
        """Copy the spec and weights of a `TaskModel`, or of the Keras model that tfmot made from one."""
        if isinstance(model, TaskModel):
            return cls(model.spec, model.get_named_weights())
        carriers = [layer for layer in getattr(model, "submodules", ()) if isinstance(layer, SpecCarrier)]
        if not carriers:
            raise CrnnError(
                f"model must be a Keras model that crnn_tf.model built, got {type(model).__name__}"
            )
        variables = get_named_variables(tfmot.sparsity.keras.strip_pruning(model))
        weights = {name: read_local_value(variable) for name, variable in variables.items()}
        return cls(_decode_spec(carriers[0].header), weights)

    def build_model(self, options: BuildOptions | None = None) -> Any:
        """Return a new `TaskModel` of the checkpoint's task, with its weights."""
        return MODEL_CLASSES[self.spec.task](self.spec, options).assign_weights(self.arrays)

    @classmethod
    def read(cls, path: Path) -> Checkpoint:
        """Read the checkpoint at `path`. Raises `CrnnError` if it is missing or corrupt."""
        if not path.is_file():
            raise CrnnError(f"{path}: there is no such checkpoint")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                metadata = dict(file.metadata() or {})
                header_json = metadata.pop(_HEADER_KEY)
                check_format_version(header_json, path)
                spec = _decode_spec(header_json)
                arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        except (safetensors.SafetensorError, KeyError, TypeError, msgspec.DecodeError) as error:
            raise CrnnError(
                f"{path}: is not a crnn-tf checkpoint (a .safetensors file from training), or is truncated"
            ) from error
        # Weights are validated by building the model, which could take gigabytes for a corrupt header.
        if spec.estimate_parameter_count() > _MAX_ESTIMATE_RATIO * sum(
            array.size for array in arrays.values()
        ):
            raise CrnnError(
                f"{path}: its weights do not fit the architecture in its header, which is far larger"
            )
        return cls(spec, arrays, metadata)

    def write(self, path: str | Path) -> None:
        """Write the checkpoint to `path` atomically."""
        write_atomically(path, self._serialize_arrays({**self.metadata, _HEADER_KEY: encode_spec(self.spec)}))

    def to_bytes(self) -> bytes:
        """Serialize `spec` and `arrays` for another process, which calls `from_bytes`."""
        return msgspec.msgpack.encode((encode_spec(self.spec), self._serialize_arrays()))

    @classmethod
    def from_bytes(cls, content: bytes) -> Checkpoint:
        """Deserialize the result of `to_bytes`."""
        header_json, arrays = msgspec.msgpack.decode(content)
        return cls(_decode_spec(header_json), safetensors.numpy.load(arrays))

    def _serialize_arrays(self, metadata: dict[str, str] | None = None) -> bytes:
        arrays = {name: np.array(array, order="C") for name, array in self.arrays.items()}
        return safetensors.numpy.save(arrays, metadata)


def to_task_model(model: keras.Model) -> Any:
    """Return `model` if it is a `TaskModel`, or else a `TaskModel` copy of a model that tfmot returned."""
    return model if isinstance(model, TaskModel) else Checkpoint.from_model(model).build_model()


def save_model(model: keras.Model, path: str | Path) -> None:
    """Write `model`'s spec and weights to the `.safetensors` checkpoint `path`."""
    Checkpoint.from_model(model).write(path)


@overload
def load_model(source: str | Path) -> CRNN: ...
@overload
def load_model[ModelT: TaskModel](source: str | Path, model_class: type[ModelT]) -> ModelT: ...
def load_model(source: str | Path, model_class: type[TaskModel] = CRNN) -> TaskModel:
    """Load a model from a checkpoint.

    Args:
        source: A `.safetensors` file, a run directory or the name of a pretrained model.
        model_class: The expected class. `TaskModel` accepts every task.

    Raises:
        CrnnError: The checkpoint is missing or corrupt, or is for another task.
    """
    path = resolve_checkpoint_path(source)
    checkpoint = Checkpoint.read(path)
    for task, task_class in MODEL_CLASSES.items():
        if task_class is model_class:
            check_task(checkpoint.spec.task, task, path)
    try:
        return checkpoint.build_model()
    except (KeyError, ValueError) as error:
        raise CrnnError(f"{path}: its weights do not fit the architecture in its header: {error}") from error
