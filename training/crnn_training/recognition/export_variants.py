"""The exports that only a recognizer has: fixed input widths, and the comparison of the export kinds."""

from collections.abc import Sequence
from typing import cast

from crnn_converters.export_kinds import EXPORT_KINDS
from crnn_tf.errors import CrnnError
from crnn_tf.evaluation.run_summary import StageSummary
from crnn_tf.images.margins import trim_margins
from crnn_tf.metrics import Protocol
from crnn_tf.report.comparison import write_comparison
from crnn_training.recognition.evaluation import evaluate_file
from crnn_training.recognition.task import RecognitionTask
from crnn_training.stages.base import StageContext
from crnn_training.stages.evaluation import summarize_file
from crnn_training.stages.export_variants import convert_kind, load_float_model, write_variant


def export_fixed_widths(context: StageContext, widths: Sequence[int]) -> StageSummary:
    """Convert, check and write `model-fixed.tflite`, which the GPU delegate can run."""
    model = load_float_model(context)
    model.spec.architecture.require_plain_bilstm("the fixed-width export")
    geometry = model.spec.info.geometry
    samples = cast(RecognitionTask, context.task).splits.validation
    required_width = max(
        geometry.with_stretch(100).get_input_width(*trim_margins(sample.load()).shape) for sample in samples
    )
    if required_width > geometry.with_fixed_widths(widths).widths[-1]:
        raise CrnnError(
            f"the widest validation sample needs an input width of {required_width}; add that to the widths",
            parameter="widths",
        )
    file = context.converter.convert(model, widths)
    return write_variant(
        context, "fixed", file, "Add widths closer to those of the lines, or accept the drop"
    )


def compare_export_kinds(context: StageContext, data: str | None, protocol: Protocol) -> list[StageSummary]:
    """Score each export kind on `data` (default: the validation split), and write `compare.html`."""
    splits = cast(RecognitionTask, context.task).splits
    samples, data_name = (
        (splits.load_samples(data), data) if data else (splits.validation, splits.validation_name)
    )
    summaries = []
    for kind in EXPORT_KINDS:
        if kind != "qat" or context.directory.get_checkpoint_path("qat").exists():
            file = convert_kind(context, kind)
            summaries.append(
                summarize_file(kind, file, evaluate_file(file, samples, data_name, protocol)).summary
            )
    write_comparison(
        context.directory.comparison_path, summaries, f"{len(samples):,} samples of {data_name}", protocol
    )
    return summaries
