"""The only writer of a run's state: `run.json`, the resume checkpoints, the logs and the report."""

import dataclasses
import logging
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from crnn_tf.errors import CrnnError
from crnn_tf.evaluation.run_summary import HistoryPoint, LayerSummary, RunSummary, StageSummary
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.modelfile import ModelFile
from crnn_tf.utils.files import write_atomically
from crnn_training.runs.directory import RunDirectory
from crnn_training.runs.metric_logger import MetricLogger
from crnn_training.runs.state import STAGES, START, Progress, RunState, StageName
from crnn_training.runs.time_budget import Clock
from crnn_training.task import FileEvaluation

_logger = logging.getLogger(__name__)

_PROGRESS_METADATA_KEY = "progress"


@dataclass(frozen=True)
class StageEvaluation:
    """A stage's model as a `.tflite` file, with its measurements.

    Attributes:
        file: The converted model.
        summary: Its scores, size, sparsity and latency.
        layers: The data type and sparsity of each layer.
        float_layers: The names of the layers that compute in floating point.
        details: The task's per-sample results.
        seconds: The time taken to convert and evaluate, if it was measured.
    """

    file: ModelFile
    summary: StageSummary
    layers: list[LayerSummary]
    float_layers: list[str]
    details: FileEvaluation
    seconds: float | None = None

    def with_name(self, name: str) -> StageEvaluation:
        """Return these measurements under another stage's name."""
        return dataclasses.replace(self, summary=replace(self.summary, name=name))


@dataclass(frozen=True)
class StageResult:
    """What a stage returns for `RunRecorder` to store.

    Attributes:
        evaluation: None if the model could not be converted, which leaves the stage incomplete.
        progress: The run's progress after the stage, or None if the stage took no training step.
        is_reference: Whether exports are compared with this stage's model.
        notes: Warnings to log, and to repeat in the report.
        setup_seconds: The time that the stage took to load its model and build its graph, if it trained.
    """

    evaluation: StageEvaluation | None
    progress: Progress | None = None
    is_reference: bool = False
    notes: tuple[str, ...] = ()
    setup_seconds: float | None = None


class RunRecorder:
    """Owns the current `RunState`. The caller must hold the directory's lock."""

    def __init__(self, directory: RunDirectory, state: RunState, clock: Clock) -> None:
        self.state = state
        self._directory = directory
        self._clock = clock
        self._metric_logger = MetricLogger(directory.path, len(state.progress.history))

    def record_start(self, start: Checkpoint, first_stage: StageName) -> None:
        """Store the state and the initial model, and delete the checkpoints that `first_stage` outdates."""
        directory = self._directory
        self._write_state()
        for stage in self.state.completed_stages:
            directory.get_resume_path(stage).unlink(missing_ok=True)
        for stage in STAGES[STAGES.index(first_stage) + 1 :]:
            directory.get_resume_path(stage).unlink(missing_ok=True)
            directory.get_checkpoint_path(stage).unlink(missing_ok=True)
        if not directory.get_checkpoint_path(START).exists():
            start.write(directory.get_checkpoint_path(START))

    def record_extension(self) -> None:
        """Make a completed `train` stage resumable from its final weights. Call it before `record_start`."""
        directory = self._directory
        if directory.export_path.exists():
            write_atomically(directory.get_variant_path("previous"), directory.export_path.read_bytes())
        self.record_progress(
            "train", Checkpoint.read(directory.get_checkpoint_path("train")), self.state.progress
        )

    def record_progress(self, stage: StageName, checkpoint: Checkpoint, progress: Progress) -> None:
        """Write the resume checkpoint of the running `stage`, and update the logs."""
        metadata = {_PROGRESS_METADATA_KEY: msgspec.json.encode(progress).decode()}
        dataclasses.replace(checkpoint, metadata=metadata).write(self._directory.get_resume_path(stage))
        self._metric_logger.write(progress.history)

    def record_result(self, result: StageResult) -> None:
        """Mark a stage as completed, and update the report and the logs."""
        for note in result.notes:
            _logger.warning(note)
        progress = (result.progress or self.state.progress).start_next_stage()
        progress.seconds = self._clock.seconds
        notes = tuple(dict.fromkeys(self.state.notes + result.notes))
        self.state = state = replace(self.state, progress=progress, notes=notes)
        if not (evaluation := result.evaluation):
            return
        summary = evaluation.summary
        if summary.name not in (START, "export"):
            progress.history.append(
                HistoryPoint(
                    summary.name, progress.seconds, progress.samples_seen, None, summary.accuracy, summary.cer
                )
            )
        error_counts = {summary.name: evaluation.details.error_counts} if result.is_reference else {}
        self.state = state = replace(
            state, summaries=(*state.summaries, summary), error_counts=state.error_counts | error_counts
        )
        run_summary = RunSummary(
            list(state.summaries),
            evaluation.layers,
            progress.history,
            list(state.notes),
            evaluation.float_layers,
        )
        evaluation.details.write_report(self._directory.path, run_summary)
        self._metric_logger.write(progress.history)
        self._write_state()
        for stage in state.completed_stages:
            self._directory.get_resume_path(stage).unlink(missing_ok=True)

    def _write_state(self) -> None:
        write_atomically(self._directory.state_path, msgspec.json.encode(self.state) + b"\n")


def read_resume_progress(path: Path) -> Progress:
    """Return the progress that `RunRecorder.record_progress` stored in the checkpoint at `path`."""
    try:
        return msgspec.json.decode(Checkpoint.read(path).metadata[_PROGRESS_METADATA_KEY], type=Progress)
    except (KeyError, msgspec.DecodeError) as error:
        raise CrnnError(f"{path}: has no valid progress metadata; delete it to restart that stage") from error
