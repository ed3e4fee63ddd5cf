"""`export_tflite`, the Python counterpart of `crnn export`."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING

from crnn_converters.accuracy_check import find_excess_accuracy_drop, list_edit_counts
from crnn_converters.export_kinds import WeightStorage
from crnn_converters.subprocess_converter import SubprocessConverter
from crnn_tf.data.in_memory import SamplesOrPairs, convert_to_samples
from crnn_tf.errors import CrnnError
from crnn_tf.evaluation import evaluate
from crnn_tf.evaluation.file_calibration import calibrate_evaluated_file
from crnn_tf.metrics import apply_protocol
from crnn_tf.recognition.recognizer import Recognizer
from crnn_tf.runtime import LiteRtModel, ModelSource

if TYPE_CHECKING:
    from crnn_tf.model import keras


def export_tflite(
    model: keras.Model,
    path: str | Path,
    widths: Sequence[int] = (),
    storage: WeightStorage | None = None,
    *,
    val: SamplesOrPairs | None = None,
    reference: ModelSource | None = None,
    max_loss: float = 1.0,
) -> None:
    """Write `model` to `path` as a self-describing `.tflite`. It is int8 if `model` is from `quantise`.

    Args:
        model: A model from `crnn_tf.model`, or the result of tfmot's pruning calls on one.
        path: The output file.
        widths: If not empty, export float32 for the GPU delegate, with a signature for each input width.
        storage: How to compress a float model's weights, "dynamic" or "float16". None keeps float32.
        val: Validation samples or (image, text) pairs for a recognizer. If given, the file's accuracy on them
            is checked against `reference`, and its confidence is calibrated on them.
        reference: The model to compare with, such as the float model before compression. None means `model`.
        max_loss: The largest accepted drop in line accuracy or character accuracy, in percentage points.

    Raises:
        CrnnError: The conversion or the accuracy check failed. Nothing is written then.
    """
    with SubprocessConverter() as converter:
        file = converter.convert(model, widths, storage)
    if val is not None:
        samples = convert_to_samples(val)
        evaluation = evaluate(Recognizer(LiteRtModel(file)), samples)
        reference_edits = list_edit_counts(
            evaluate(Recognizer(model if reference is None else reference), samples)
        )
        mean_length = mean(filter(None, (len(apply_protocol(sample.text)) for sample in samples)))
        export_edits = list_edit_counts(evaluation)
        if drop := find_excess_accuracy_drop(reference_edits, export_edits, mean_length, max_loss):
            raise CrnnError(f"{path} was not written: the exported model {drop}", parameter="max_loss")
        file, _ = calibrate_evaluated_file(file, evaluation)
    file.write(path)
