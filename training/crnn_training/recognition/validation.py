"""Scores a Keras recognizer with greedy decoding, without converting it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from crnn_tf.data import Sample
from crnn_tf.data.samples import subsample_evenly
from crnn_tf.data.validation_split import MAX_VALIDATION_SAMPLES
from crnn_tf.errors import CrnnError
from crnn_tf.images.margins import trim_margins
from crnn_tf.metrics import score
from crnn_tf.model import CRNN, tf
from crnn_tf.model.recognition.metrics import decode_batch
from crnn_tf.modelfile import ModelInfo
from crnn_tf.preprocess import MAX_LINE_WIDTH, Geometry
from crnn_training.recognition.data.batching import batch_by_width, get_batch_signature
from crnn_training.recognition.data.datasets import Example
from crnn_training.task import ValidationScores


class Validator:
    """Scores `model`'s current weights on up to 1,000 of the `samples` that its charset covers."""

    def __init__(self, model: CRNN, samples: Sequence[Sample], batch_size: int) -> None:
        info = model.spec.info
        examples = load_examples(
            select_encodable_samples(samples, info), info.geometry, MAX_VALIDATION_SAMPLES
        )
        self.model = model
        self.batches = list(batch_by_width(examples, info, batch_size, training=False))
        self._predict = tf.function(
            lambda pixels: model(pixels, training=False),
            input_signature=get_batch_signature(info.geometry)[:1],
            autograph=False,
        )

    def compute_scores(self) -> ValidationScores:
        """Return the line accuracy and the CER, as `crnn_tf.metrics` defines them."""
        label_texts: list[str] = []
        predictions: list[str] = []
        for pixels, labels in self.batches:
            batch_texts, batch_predictions = decode_batch(labels, self._predict(pixels), self.model.spec.info)
            label_texts += batch_texts
            predictions += batch_predictions
        scores = score(label_texts, predictions)
        return ValidationScores(scores.accuracy, scores.cer)


def measure_error_rate(model: CRNN, samples: Sequence[Sample]) -> float:
    """Return `model`'s CER on the `samples` that it can take and output, or 1 if there are none."""
    validator = Validator(model, samples, batch_size=32)
    return validator.compute_scores().error_rate if validator.batches else 1.0


def select_encodable_samples(samples: Sequence[Sample], info: ModelInfo) -> list[Sample]:
    """Return the samples with a non-empty label that a model with `info` can output."""
    charset = info.charset
    return [
        sample
        for sample in samples
        if sample.text
        and not charset.find_missing(sample.text)
        and info.geometry.get_min_width_for_text(sample.text) <= MAX_LINE_WIDTH
    ]


def load_examples(samples: Sequence[Sample], geometry: Geometry, max_count: int) -> Iterator[Example]:
    """Decode up to `max_count` evenly spaced samples, and skip those that a model cannot take as input."""
    for sample in subsample_evenly(samples, max_count):
        # `RecognitionDataModule.validate_and_hash_inputs` reports all such images together.
        with suppress(CrnnError):
            image = trim_margins(sample.load())
            geometry.get_input_width(*image.shape)
            yield Example(image, sample.text)
