"""Search of a run's training split for labels that a model confidently contradicts."""

from collections.abc import Iterator, Sequence

from crnn_tf.data import Sample
from crnn_tf.data.samples import subsample_evenly
from crnn_tf.evaluation import evaluate
from crnn_tf.metrics import Protocol, apply_protocol
from crnn_tf.modelfile import ModelFile
from crnn_tf.recognition.recognizer import Recognizer
from crnn_tf.runtime import LiteRtModel

MAX_CHECKED_SAMPLES = 2000
"""Reading this many takes a few seconds. `crnn eval` checks a whole data set."""

# A model that misreads most of a data set is confidently wrong more often than its labels are.
_MIN_ACCURACY = 0.5
_PROBE_SAMPLE_COUNT = 100


def find_label_errors(
    samples: Sequence[Sample], trained: ModelFile, initial: ModelFile | None = None
) -> list[str]:
    """Describe each of the training `samples` whose label is probably wrong, most suspect first.

    Args:
        samples: The samples to check.
        trained: The model that was trained on them.
        initial: The model that it started from. Training memorizes the wrong labels of a small data set,
            which only this model then contradicts. It does not know the data set's conventions,
            so its letter case and punctuation are ignored.
    """
    checks: list[tuple[ModelFile | None, Protocol]] = [(trained, "exact"), (initial, "alnum")]
    messages: dict[int, str] = {}
    for file, protocol in checks:
        for index, message in _find_contradictions(samples, file, protocol) if file else ():
            messages.setdefault(index, message)
    return list(messages.values())


def _find_contradictions(
    samples: Sequence[Sample], file: ModelFile, protocol: Protocol
) -> Iterator[tuple[int, str]]:
    """Yield the index and description of each sample whose label `file` confidently contradicts."""
    # A model contradicts every label that has letters outside its charset.
    indices = [
        index
        for index, sample in enumerate(samples)
        if apply_protocol(sample.text, protocol) and not file.info.charset.find_missing(sample.text)
    ]
    readable = [samples[index] for index in indices]
    if not readable:
        return
    # Training images are upright, and a retry helps only a reading that is not confident.
    recognizer = Recognizer(LiteRtModel(file), retry=False)
    evaluation = evaluate(recognizer, subsample_evenly(readable, _PROBE_SAMPLE_COUNT), protocol)
    if evaluation.scores.accuracy < _MIN_ACCURACY:
        return
    if len(readable) > _PROBE_SAMPLE_COUNT:
        evaluation = evaluate(recognizer, readable, protocol)
    for suspect in evaluation.suspects:
        message = (
            f"{readable[suspect.index].where}: {suspect.name}: labeled {suspect.label!r}, "
            f"read as {suspect.text!r} with confidence {suspect.confidence:.2f}"
        )
        yield indices[suspect.index], message
