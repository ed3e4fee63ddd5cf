"""The read-only context that stages work in, and their common interface."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

from numpy.typing import NDArray

from crnn_converters.subprocess_converter import SubprocessConverter
from crnn_tf.model import load_model, quantise
from crnn_tf.model.base import TaskModel
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.model.spec import ModelSpec
from crnn_tf.modelfile import ModelFile
from crnn_training.distributed.tf_config import Shard
from crnn_training.engine.trainer import create_rng
from crnn_training.runs.directory import RunDirectory
from crnn_training.runs.recorder import StageEvaluation, StageResult
from crnn_training.runs.state import START, Progress, RunState, StageName
from crnn_training.runs.time_budget import TimeBudget
from crnn_training.settings import Settings
from crnn_training.task import DataModule, Task

_CALIBRATION_BATCH_COUNT = 16


@dataclass(frozen=True)
class StageContext:
    """A snapshot of a run, taken before a stage starts. The process holds the run directory's lock.

    Attributes:
        directory: A stage writes its models here, and never the run's state.
        state: The run's state.
        task: The kind of model.
        data: The chief's data module.
        converter: Converts Keras models to `.tflite` files.
        budget: The command's time budget.
        pending_stages: The stages that the command has yet to complete.
        pruned_spec: The spec that channel pruning is to reach, or None if no channels are to be removed.
        teacher: The model that `settings.distil.teacher` names, if any.
        evaluations: The evaluation of each stage that this process has completed.
    """

    directory: RunDirectory
    state: RunState
    task: Task
    data: DataModule
    converter: SubprocessConverter
    budget: TimeBudget
    pending_stages: Sequence[StageName] = ()
    pruned_spec: ModelSpec | None = None
    teacher: Checkpoint | None = None
    evaluations: Mapping[str, StageEvaluation] = field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        """The settings of the current command."""
        return self.state.settings

    def load_model(self, checkpoint_name: str) -> TaskModel:
        """Load one of the run's checkpoints, such as "train"."""
        return load_model(self.directory.get_checkpoint_path(checkpoint_name), TaskModel)

    def load_baseline(self) -> TaskModel | ModelFile:
        """Load the initial model: its pretrained file, or else the `START` checkpoint."""
        return self.task.load_pretrained_file() or self.load_model(START)

    def generate_calibration_inputs(self) -> Iterator[NDArray[Any]]:
        """Generate enough batches of training inputs to measure a model's activations."""
        stream = self.data.create_training_stream(create_rng(self.settings.seed, Shard()))
        return (inputs for inputs, _ in islice(stream.batches, _CALIBRATION_BATCH_COUNT))

    def quantize(self, model: TaskModel) -> TaskModel:
        """Return `model` with calibrated fake quantization, unless it has that already."""
        return model if model.spec.ranges else quantise(model, self.generate_calibration_inputs())


SaveCheckpoint = Callable[[StageName, Checkpoint, Progress], None]
"""The signature of `RunRecorder.record_progress`."""


class Stage(Protocol):
    """One step of a run. It reads the checkpoint that `runs.state.STAGE_INPUTS` names, and writes its own."""

    def run(self, context: StageContext) -> StageResult:
        """Run the stage, and return its result for the recorder to store."""
