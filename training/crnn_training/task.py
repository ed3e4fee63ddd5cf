"""The interface between the training pipeline and one kind of model, such as a recognizer or a detector.

`stages`, `engine`, `runs` and `distributed` use a task only through these protocols.
`pipeline.create_task` selects the implementation.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from crnn_converters.subprocess_converter import SubprocessConverter
from crnn_tf.evaluation.run_summary import RunSummary
from crnn_tf.model import tf
from crnn_tf.model.base import TaskModel
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.model.spec import ModelSpec
from crnn_tf.modelfile import ModelFile
from crnn_training.distributed.tf_config import Shard
from crnn_training.runs.state import RunPlan
from crnn_training.settings import FitSettings

Batch = tuple[NDArray[Any], NDArray[Any]]
"""Model inputs and targets, each with the samples on axis 0."""


class ValidationScores(NamedTuple):
    """A model's two validation metrics. Runs store them under the keys `accuracy` and `cer`."""

    accuracy: float
    error_rate: float
    """Drives early stopping. It is about 1 for an untrained model."""


class TrainingStream(NamedTuple):
    """An infinite iterator of training batches."""

    batches: Iterator[Batch]
    record_losses: Callable[[NDArray[np.float32]], None] | None = None
    """If set, it receives each step's per-sample losses, for hard example mining."""


class DataModule(Protocol):
    """One worker's view of a run's data, preprocessed for one model."""

    @property
    def real_sample_count(self) -> int:
        """The number of training samples that come from files."""

    @property
    def has_synthetic_source(self) -> bool:
        """Whether the settings name a source of synthetic samples, which never repeat."""

    def validate_and_hash_inputs(self) -> dict[str, str]:
        """Decode and validate every input. Return digests under the keys that `runs.state` defines."""

    def create_training_stream(
        self,
        rng: np.random.Generator,
        *,
        get_progress: Callable[[], float] = ...,
        has_teacher: bool = False,
        replica_count: int = 1,
    ) -> TrainingStream:
        """Create this worker's stream of augmented batches.

        Args:
            rng: The only source of randomness.
            get_progress: Returns the completed fraction of the `train` stage, for a curriculum.
            has_teacher: Whether a teacher can supply the targets of unlabeled samples.
            replica_count: Each batch's size must be a multiple of this.
        """

    def create_dataset(self, generate_batches: Callable[[], Iterator[Batch]]) -> tf.data.Dataset:
        """Wrap a batch generator in a prefetching dataset that has the batches' signature."""

    def create_placeholder_batch(self) -> Batch:
        """Return any valid batch. It feeds the steps between an input error and the synchronized stop."""


class FileEvaluation(Protocol):
    """The measurements of one `.tflite` file on the validation split."""

    @property
    def scores(self) -> ValidationScores: ...

    @property
    def latency_ms(self) -> float: ...

    @property
    def retention(self) -> float | None:
        """A fine-tune's accuracy on general samples that are unrelated to its data, if that is measured."""

    @property
    def error_counts(self) -> list[int]:
        """The number of errors in each validation sample."""

    def find_excess_accuracy_drop(self, reference_error_counts: Sequence[int], max_loss: float) -> str | None:
        """Describe the drop from a reference's `error_counts` if it exceeds `max_loss` percentage points."""

    def write_report(self, directory: Path, run_summary: RunSummary) -> None:
        """Write `report.json` and `report.html` to `directory`."""


class Task(Protocol):
    """Everything that depends on the kind of model. An instance holds one run's settings and labels."""

    @property
    def labels_digest(self) -> str:
        """A hash of the labels, with which a resumed run or a worker detects different data."""

    def describe_data(self) -> str:
        """Describe the training and validation splits, to complete "training on ..."."""

    def format_scores(self, scores: ValidationScores) -> str:
        """Format `scores` under the names of this task's metrics."""

    def build_model(self) -> TaskModel:
        """Build the model that a new run starts from: pretrained, or randomly initialized."""

    def plan_run(self, start: Checkpoint) -> RunPlan:
        """Make a new run's data-dependent decisions, given its initial model."""

    def adapt_spec(self, spec: ModelSpec, plan: RunPlan) -> ModelSpec:
        """Return the spec under which the initial model is trained. Its weights' shapes must not change."""

    def build_data_module(self, spec: ModelSpec, plan: RunPlan, shard: Shard) -> DataModule:
        """Build the input pipeline of one worker, for a model with `spec`."""

    def load_teacher(self, source: str, student: ModelSpec) -> TaskModel:
        """Load the checkpoint or pretrained model `source`, with outputs that match the student's."""

    def compute_loss(
        self, targets: tf.Tensor, outputs: tf.Tensor, teacher_outputs: tf.Tensor | None, settings: FitSettings
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the loss to minimize and the one for `record_losses`, each shaped (batch,)."""

    def validate(self, model: TaskModel) -> ValidationScores:
        """Score a Keras model on the validation split. It is called repeatedly with the same `model`."""

    def search_pruned_spec(self, spec: ModelSpec, converter: SubprocessConverter) -> ModelSpec:
        """Return the widest spec within the `prune` settings' width, size and latency. It may be `spec`."""

    def prune_channels(self, model: TaskModel, spec: ModelSpec, batches: Iterable[NDArray[Any]]) -> TaskModel:
        """Shrink `model` to a spec from `search_pruned_spec`, using activations on the input `batches`."""

    def load_pretrained_file(self) -> ModelFile | None:
        """Return the released `.tflite` of the initial model, or None if there is no such file."""

    def finalize_file(self, file: ModelFile, measured: FileEvaluation) -> tuple[ModelFile, FileEvaluation]:
        """Complete a file that may be exported, and its result from `evaluate_file`.

        The file can gain a confidence calibration, and the result a `retention`.
        """

    def copy_user_attachments(self, previous: ModelFile, file: ModelFile) -> ModelFile | None:
        """Return `file` with what the user packed into the `previous` export, or None if it does not fit."""

    def find_label_errors(self, file: ModelFile) -> list[str]:
        """Describe the training samples whose labels are probably wrong, given the exported `file`."""

    def evaluate_file(self, file: ModelFile) -> FileEvaluation:
        """Measure `file` on the validation split, through the inference runtime."""
