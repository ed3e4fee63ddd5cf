"""Accuracy and latency of a recognizer's `.tflite` file, measured through the inference runtime."""

import statistics
import timeit
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from crnn_converters.accuracy_check import find_excess_accuracy_drop, list_edit_counts
from crnn_tf.data import Sample
from crnn_tf.data.samples import subsample_evenly
from crnn_tf.decoder.serialization import CALIBRATION, LM_CALIBRATION
from crnn_tf.errors import CrnnError
from crnn_tf.evaluation import Evaluation, evaluate
from crnn_tf.evaluation.run_summary import RunSummary
from crnn_tf.metrics import Protocol, Scores
from crnn_tf.modelfile import ModelFile
from crnn_tf.recognition.recognizer import Recognizer
from crnn_tf.report import write_report
from crnn_tf.runtime import LiteRtModel
from crnn_training.task import ValidationScores

_TIMED_SAMPLE_COUNT = 60
_TIMING_REPEATS = 3


@dataclass(frozen=True)
class RecognitionEvaluation:
    """Implements `crnn_training.task.FileEvaluation`. A sample's error count is its edit distance."""

    evaluation: Evaluation
    latency_ms: float
    retention: float | None = None

    @property
    def scores(self) -> ValidationScores:
        return ValidationScores(self.evaluation.scores.accuracy, self.evaluation.scores.cer)

    @property
    def error_counts(self) -> list[int]:
        return list_edit_counts(self.evaluation)

    def find_excess_accuracy_drop(self, reference_error_counts: Sequence[int], max_loss: float) -> str | None:
        mean_length = self.evaluation.scores.characters / self.evaluation.scores.lines
        return find_excess_accuracy_drop(reference_error_counts, self.error_counts, mean_length, max_loss)

    def write_report(self, directory: Path, run_summary: RunSummary) -> None:
        write_report(directory, self.evaluation, run_summary)


def evaluate_file(
    file: ModelFile, samples: Sequence[Sample], data_name: str, protocol: Protocol = "exact"
) -> RecognitionEvaluation:
    """Score and time `file` on `samples`. `data_name` names them in the report."""
    evaluation = evaluate(Recognizer(LiteRtModel(file)), samples, protocol, data=data_name)
    return RecognitionEvaluation(evaluation, measure_latency_ms(file, samples))


def score_file(file: ModelFile, samples: Sequence[Sample]) -> Scores:
    """Score `file` on the readable `samples`. Retries would double the time, and not change a comparison."""
    return evaluate(Recognizer(LiteRtModel(file), retry=False), samples).scores


def measure_latency_ms(file: ModelFile, samples: Sequence[Sample]) -> float:
    """Return the median time from a decoded image to text on one thread, from each sample's best repeat."""
    # With retries, the time would depend on the model's accuracy, and width search times untrained networks.
    recognizer = Recognizer(LiteRtModel(file), retry=False)
    durations = []
    for sample in subsample_evenly(samples, _TIMED_SAMPLE_COUNT):
        # `evaluate` reports the unreadable images.
        with suppress(CrnnError):
            read = partial(recognizer.read, sample.load())
            durations.append(min(timeit.repeat(read, number=1, repeat=_TIMING_REPEATS)))
    return 1e3 * statistics.median(durations or [0])


def copy_packed_decoder(previous: ModelFile, file: ModelFile) -> ModelFile | None:
    """Return `file` with the decoder that was packed into `previous`, or None if their classes differ."""
    if previous.graph == file.graph:
        return replace(file, attachments={**file.attachments, **previous.attachments})
    # A calibration is valid only for the weights that it was fitted to.
    packed = {
        name: part for name, part in previous.attachments.items() if name not in (CALIBRATION, LM_CALIBRATION)
    }
    if packed and (previous.info.characters, previous.info.direction) != (
        file.info.characters,
        file.info.direction,
    ):
        return None
    return replace(file, attachments={**file.attachments, **packed})
