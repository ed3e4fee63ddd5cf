"""Calibrates a model file's confidence from its evaluation, without running the model again."""

import math
from dataclasses import replace

import msgspec

from crnn_tf.decoder.calibration import Calibration
from crnn_tf.decoder.serialization import CALIBRATION
from crnn_tf.evaluation import Evaluation
from crnn_tf.evaluation.analysis import analyze_predictions
from crnn_tf.metrics import count_edits
from crnn_tf.modelfile import ModelFile


def calibrate_evaluated_file(file: ModelFile, evaluation: Evaluation) -> tuple[ModelFile, Evaluation]:
    """Fit a confidence calibration to the `evaluation` of the uncalibrated `file`, and apply it to both."""
    # An uncalibrated confidence is the text's probability. It is 1 for a blank image, and 0 if unreadable.
    log_probs = {
        line.index: math.log(line.confidence) for line in evaluation.lines if 0 < line.confidence < 1
    }
    lines = list(evaluation.lines)
    is_correct = [count_edits(lines[index].label, lines[index].text, "exact") == 0 for index in log_probs]
    calibration = Calibration.fit(list(log_probs.values()), is_correct)
    for index, log_prob in log_probs.items():
        lines[index] = msgspec.structs.replace(
            lines[index], confidence=calibration.compute_confidence(log_prob)
        )
    analysis = analyze_predictions(
        lines,
        evaluation.protocol,
        file.info.characters,
        evaluation.unreadable,
        evaluation.model,
        evaluation.data,
    )
    return (
        replace(file, attachments={CALIBRATION: msgspec.json.encode(calibration)}),
        Evaluation(**msgspec.structs.asdict(analysis), samples=evaluation.samples),
    )
