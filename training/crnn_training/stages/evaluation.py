"""Measures a stage's model on the validation split, as a real `.tflite` file."""

import dataclasses
import gzip

from crnn_converters.flatbuffer import compute_overall_sparsity, find_float_layers, summarize_layers
from crnn_tf.evaluation.run_summary import StageSummary
from crnn_tf.model.base import TaskModel
from crnn_tf.modelfile import ModelFile
from crnn_training.runs.recorder import StageEvaluation, StageResult
from crnn_training.runs.state import START
from crnn_training.stages.base import StageContext
from crnn_training.task import FileEvaluation

_NEVER_EXPORTED = ("train", "prune")
_MIN_CONCLUSIVE_SAMPLE_COUNT = 20


class BaselineStage:
    """Evaluates the initial model of a fine-tune, for the report and for the export's comparison."""

    def run(self, context: StageContext) -> StageResult:
        """See `Stage.run`."""
        evaluation = evaluate_stage(context, START, context.load_baseline())
        error_counts = evaluation.details.error_counts
        if any(error_counts) or len(error_counts) < _MIN_CONCLUSIVE_SAMPLE_COUNT:
            return StageResult(evaluation)
        note = (
            f"The initial model makes no error on the {len(error_counts):,} validation samples, so the run "
            "cannot measure a gain. If the labels are from `crnn prelabel`, correct them first."
        )
        return StageResult(evaluation, notes=(note,))


def evaluate_stage(context: StageContext, name: str, model: TaskModel | ModelFile) -> StageEvaluation:
    """Convert `model` unless it is a file, and measure it under the stage or export name `name`.

    Raises:
        ConversionError: TensorFlow's converter failed.
    """
    start_seconds = context.budget.clock.seconds
    file = model if isinstance(model, ModelFile) else context.converter.convert(model)
    details = context.task.evaluate_file(file)
    if name not in _NEVER_EXPORTED:
        file, details = context.task.finalize_file(file, details)
    evaluation = summarize_file(name, file, details)
    return dataclasses.replace(evaluation, seconds=context.budget.clock.seconds - start_seconds)


def summarize_file(name: str, file: ModelFile, details: FileEvaluation) -> StageEvaluation:
    """Combine a task's measurements of `file` with the file's size, layers and sparsity."""
    layers = summarize_layers(file.graph)
    content = file.to_bytes()
    summary = StageSummary(
        name,
        *details.scores,
        size_bytes=len(content),
        compressed_bytes=len(gzip.compress(content, compresslevel=6)),
        sparsity=compute_overall_sparsity(layers),
        latency_ms=details.latency_ms,
        retention=details.retention,
    )
    return StageEvaluation(file, summary, layers, find_float_layers(file.graph), details)
