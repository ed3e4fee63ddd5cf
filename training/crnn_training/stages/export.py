"""The `export` stage: selects the run's `.tflite` file, and rejects one whose accuracy dropped too far."""

import dataclasses
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from crnn_converters.subprocess_converter import ConversionError
from crnn_tf.errors import CrnnError
from crnn_tf.evaluation.run_summary import StageSummary
from crnn_tf.model import save_model
from crnn_tf.modelfile import ModelFile
from crnn_tf.utils.files import write_atomically
from crnn_tf.utils.formatting import escape_surrogates, format_count
from crnn_training.compression.width_search import find_exceeded_limit
from crnn_training.runs.recorder import StageEvaluation, StageResult
from crnn_training.runs.state import STAGES, START
from crnn_training.stages.base import StageContext
from crnn_training.stages.evaluation import evaluate_stage
from crnn_training.task import ValidationScores

_logger = logging.getLogger(__name__)

# Below this accuracy, too few samples are correct for their count to rank two models.
_MIN_RANKING_ACCURACY = 0.2
_MAX_RETENTION_DROP = 0.15


class _Candidate(NamedTuple):
    description: str
    checkpoint_name: str
    float_checkpoint_name: str
    is_quantized: bool = True


class _Selection(NamedTuple):
    evaluation: StageEvaluation
    float_checkpoint_name: str
    notes: tuple[str, ...]


class ExportStage:
    """Writes `model.tflite`, and its float weights as `model.safetensors`.

    The int8 file is that of `qat`, unless post-training quantization is better on the validation split.
    If the int8 file fails its checks, a run of all stages falls back to an unpruned and then a float32 file.
    A run that requested only some stages raises the error instead.
    """

    def run(self, context: StageContext) -> StageResult:
        """See `Stage.run`."""
        directory = context.directory
        reference = context.state.reference_stage
        candidates = [_Candidate("int8", directory.find_input("export"), directory.find_input("qat"))]
        if context.state.requested_stages == STAGES:
            description = "unpruned int8" if reference == "train" else "post-training int8"
            candidates.append(_Candidate(description, reference, reference))
            candidates.append(_Candidate("float32", reference, reference, is_quantized=False))
        selection = _select_first_acceptable(context, candidates)
        baseline = context.state.get_summary(START)
        if baseline and _is_regression(context, selection.evaluation.summary, baseline):
            selection = _select_baseline_if_deployable(context, selection, baseline)
        evaluation, float_checkpoint_name, notes = selection
        if violation := find_exceeded_limit(context.settings.prune, 0, evaluation.summary.latency_ms or 0):
            notes += (f"The file {violation}. The latency measured during pruning was within the limit.",)
        save_model(context.load_model(float_checkpoint_name), directory.get_checkpoint_path("model"))
        if baseline and (retention := evaluation.summary.retention) is not None:
            notes += _check_retention(retention, baseline.retention or 0.0)
        notes += write_export(context, evaluation.file, directory.export_path)
        notes += _write_label_errors(context, evaluation.file)
        summary = replace(evaluation.summary, name="export", size_bytes=directory.export_path.stat().st_size)
        return StageResult(dataclasses.replace(evaluation, summary=summary), notes=notes)


def write_export(context: StageContext, file: ModelFile, path: Path) -> tuple[str, ...]:
    """Write `file` to `path` with what the user packed into the file that it replaces. Return warnings."""
    try:
        previous = ModelFile.read(path)
    except CrnnError:
        # A missing or corrupt file has nothing to preserve.
        previous = file
    if merged := context.task.copy_user_attachments(previous, file):
        merged.write(path)
        return ()
    packed_path = path.with_stem(f"{path.stem}-packed")
    previous.write(packed_path)
    file.write(path)
    return (
        f"The decoder that was packed into {path.name} is for another charset, so the new file lacks it. "
        f"Pack it again. The earlier file is now {packed_path.name}.",
    )


def _write_label_errors(context: StageContext, file: ModelFile) -> tuple[str, ...]:
    """List the likely errors among the training labels in the run directory. Return a warning if any."""
    path = context.directory.path / "label-errors.txt"
    if not (messages := context.task.find_label_errors(file)):
        path.unlink(missing_ok=True)
        return ()
    write_atomically(path, "".join(f"{escape_surrogates(message)}\n" for message in messages))
    return (f"{format_count(len(messages), 'training label')} may be wrong; {path.name} lists where.",)


def _check_retention(retention: float, baseline_retention: float) -> tuple[str, ...]:
    if baseline_retention - retention <= _MAX_RETENTION_DROP:
        return ()
    return (
        f"Accuracy on general text fell from {baseline_retention:.0%} to {retention:.0%}. If the model must "
        "also read other text than its training data, train again with a higher `replay` setting.",
    )


def find_excess_accuracy_drop(context: StageContext, evaluation: StageEvaluation) -> str | None:
    """Describe a file's accuracy drop from the run's float model, if it exceeds `export.max_loss`."""
    reference_error_counts = context.state.error_counts[context.state.reference_stage]
    return evaluation.details.find_excess_accuracy_drop(
        reference_error_counts, context.settings.export.max_loss
    )


def _select_first_acceptable(context: StageContext, candidates: Sequence[_Candidate]) -> _Selection:
    """Return the first candidate that converts, keeps its accuracy and meets the size limit."""
    failures: list[str] = []
    for candidate in candidates:
        try:
            evaluation = _evaluate_candidate(context, candidate)
        except ConversionError as error:
            failure: str | None = f"could not be converted: {error}"
        else:
            failure = find_excess_accuracy_drop(context, evaluation) or find_exceeded_limit(
                context.settings.prune, evaluation.summary.size_bytes or 0
            )
            if not failure:
                notes = tuple(
                    f"The {previous}, so the run fell back to the {fallback.description} model."
                    for previous, fallback in zip(failures, candidates[1:], strict=False)
                )
                return _Selection(evaluation, candidate.float_checkpoint_name, notes)
        failures.append(f"{candidate.description} model {failure}")
    path = context.directory.path
    raise CrnnError(
        f"the {'; the '.join(failures)}. Nothing was exported, and the trained models remain in {path}. "
        f"Accept the accuracy drop with: crnn export {path} --max-loss POINTS"
    )


def _evaluate_candidate(context: StageContext, candidate: _Candidate) -> StageEvaluation:
    if candidate.checkpoint_name != "qat":
        return _evaluate_checkpoint(context, candidate.checkpoint_name, candidate.is_quantized)
    qat_evaluation = context.evaluations.get("qat") or _evaluate_checkpoint(context, "qat")
    return _select_better_quantization(context, qat_evaluation, candidate.float_checkpoint_name)


def _evaluate_checkpoint(context: StageContext, name: str, is_quantized: bool = True) -> StageEvaluation:
    model = context.load_model(name)
    return evaluate_stage(context, "export", context.quantize(model) if is_quantized else model)


def _select_better_quantization(
    context: StageContext, qat_evaluation: StageEvaluation, float_checkpoint_name: str
) -> StageEvaluation:
    """Return `qat_evaluation`, or that of post-training quantization if it converts and is better."""
    float_summary = context.state.get_summary(float_checkpoint_name)
    has_steps = any(
        point.stage == "qat" and point.loss is not None for point in context.state.progress.history
    )
    # Without steps the two files are the same, and one as accurate as the float model is kept.
    if has_steps and float_summary and _is_worse(qat_evaluation.summary, float_summary):
        with suppress(ConversionError):
            evaluation = _evaluate_checkpoint(context, float_checkpoint_name)
            if _is_worse(qat_evaluation.summary, evaluation.summary):
                _logger.info(
                    "post-training quantization is more accurate than QAT on the validation split, "
                    "so it is exported"
                )
                return evaluation
    return qat_evaluation


def _is_worse(summary: StageSummary, baseline: StageSummary) -> bool:
    if max(summary.accuracy, baseline.accuracy) < _MIN_RANKING_ACCURACY:
        return summary.cer > baseline.cer
    return (summary.accuracy, -summary.cer) < (baseline.accuracy, -baseline.cer)


def _is_regression(context: StageContext, summary: StageSummary, baseline: StageSummary) -> bool:
    """Return whether the file of `summary` is worse than the initial model, and training caused that."""
    if not _is_worse(summary, baseline):
        return False
    # Only a pretrained file is int8 itself. Against a float model, `export.max_loss` limits the drop.
    trained = context.state.get_summary("train")
    return bool(context.task.load_pretrained_file()) or not trained or _is_worse(trained, baseline)


def _select_baseline_if_deployable(
    context: StageContext, selection: _Selection, baseline: StageSummary
) -> _Selection:
    """Select the initial model instead of a worse trained one, unless a smaller model was requested."""
    evaluation = selection.evaluation
    trained_scores, baseline_scores = (
        context.task.format_scores(ValidationScores(summary.accuracy, summary.cer))
        for summary in (evaluation.summary, baseline)
    )
    comparison = (
        f"The trained model is worse than the initial one on the {len(evaluation.details.error_counts):,} "
        f"validation samples ({trained_scores}, against {baseline_scores})"
    )
    if context.state.reference_stage == "prune" or find_exceeded_limit(
        context.settings.prune, baseline.size_bytes or 0, baseline.latency_ms or 0
    ):
        note = f"{comparison}, but the initial one is too large to export."
        return selection._replace(notes=(*selection.notes, note))
    trained_path = context.directory.get_variant_path("trained")
    evaluation.file.write(trained_path)
    note = (
        f"{comparison}, so {context.directory.export_path.name} is the initial model. "
        f"The trained one is {trained_path.name}."
    )
    evaluation = context.evaluations.get(START) or evaluate_stage(context, START, context.load_baseline())
    return _Selection(evaluation, START, (*selection.notes, note))
