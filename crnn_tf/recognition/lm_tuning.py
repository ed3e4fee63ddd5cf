"""Fitting decoder parameters to validation samples: the language model's weight and bonus, and confidence."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, Unpack

import msgspec

from crnn_tf.data.samples import Sample, subsample_evenly
from crnn_tf.decoder import Decoder
from crnn_tf.decoder.alignment import Lattice
from crnn_tf.decoder.calibration import Calibration, normalize_log_scores
from crnn_tf.decoder.serialization import LM_CALIBRATION
from crnn_tf.decoder.settings import RecognitionOptions
from crnn_tf.errors import CrnnError, prefix_errors
from crnn_tf.metrics import Protocol, count_edits, score
from crnn_tf.recognition.orientation import select_view
from crnn_tf.recognition.postprocessor import load_decoder
from crnn_tf.runtime import LineModel, LogProbs, ModelSource, load_line_model

MAX_SAMPLES = 2_000
"""A larger validation set is subsampled evenly to this size."""

# (lm_weight step, insertion_bonus step) of each round of the pattern search.
_STEP_SIZES = ((0.2, 1.0), (0.1, 0.5), (0.05, 0.25))
_MAX_WEIGHT = 2.0
_MAX_BONUS = 8.0
_MAX_SEEN_FRACTION = 0.95

_logger = logging.getLogger(__name__)


class TuningResult(NamedTuple):
    """The tuned parameters, and the CERs on the `lines` samples that they were tuned on.

    `attachments` stores the result in a model file. The other field names are JSON keys of `crnn tune`.
    """

    lines: int
    lm_weight: float
    insertion_bonus: float
    cer_without_lm: float
    cer: float
    attachments: dict[str, bytes]


class _LabeledOutput(NamedTuple):
    label: str
    log_probs: LogProbs


def tune_language_model(
    model: ModelSource,
    samples: Sequence[Sample],
    protocol: Protocol = "exact",
    on_trial: Callable[[], object] = lambda: None,
    **decoding: Unpack[RecognitionOptions],
) -> TuningResult:
    """Find the `lm_weight` and `insertion_bonus` with the lowest CER.

    Args:
        model: The recognition model.
        samples: A validation set that neither the model nor the language model was trained on.
        protocol: How texts are normalized for scoring.
        on_trial: Called once for each parameter pair that is evaluated.
        **decoding: Overrides of the stored decoder. The result must have a language model.
    """
    loaded = load_line_model(model)
    decoder, stored = load_decoder(loaded, **decoding)
    if decoder.lm is None:
        raise CrnnError("there is no language model to tune; build one with `crnn lm`", parameter="lm")
    outputs = list(_run_model(loaded.model, samples))
    if not outputs:
        raise CrnnError("every validation image is blank")
    labels = [output.label for output in outputs]
    if sum(map(decoder.lm.has_seen, labels)) > _MAX_SEEN_FRACTION * len(labels):
        _logger.warning(
            "the language model knows nearly all of these labels; if it was built from them, the tuned "
            "weight will be too high for new text: build it and tune it with a holdout split"
        )

    def compute_cer(candidate: Decoder) -> float:
        on_trial()
        results = (candidate.decode(output.log_probs, 1) for output in outputs)
        return score(
            labels, [hypotheses[0].text if hypotheses else "" for hypotheses in results], protocol
        ).cer

    def create_candidate(point: tuple[float, float]) -> Decoder:
        return decoder.with_settings(lm_weight=point[0], insertion_bonus=point[1])

    # Pattern search: move to the best neighbor until none is better, then reduce the step size.
    best = decoder.settings.lm_weight, decoder.settings.insertion_bonus
    cers = {point: compute_cer(create_candidate(point)) for point in (best, (0.0, 0.0))}
    for weight_step, bonus_step in _STEP_SIZES:
        center = None
        while center != best:
            center = best
            for dx, dy in product((0, -1, 1), repeat=2):
                point = round(center[0] + dx * weight_step, 4), round(center[1] + dy * bonus_step, 4)
                if point not in cers and 0 <= point[0] <= _MAX_WEIGHT and abs(point[1]) <= _MAX_BONUS:
                    cers[point] = compute_cer(create_candidate(point))
            best = min(cers, key=cers.__getitem__)

    tuned = create_candidate(best)
    attachments = stored.replace_decoder(tuned)
    if not decoder.constraint:
        attachments[stored.get_key(LM_CALIBRATION)] = _fit_calibration(tuned, outputs, protocol)
    without_lm = Decoder(
        decoder.symbols,
        decoder.blank,
        None,
        direction=decoder.direction,
        constraint=decoder.constraint,
        separators=decoder.separators,
    )
    return TuningResult(len(outputs), *best, compute_cer(without_lm), cers[best], attachments)


def _run_model(model: LineModel, samples: Sequence[Sample]) -> Iterator[_LabeledOutput]:
    """Yield one output at a time: with a large charset, each takes megabytes."""
    for sample in subsample_evenly(samples, MAX_SAMPLES):
        image = sample.load()
        with prefix_errors(sample.where):
            _, log_probs = select_view(model, image)
        if log_probs is not None:
            yield _LabeledOutput(sample.text, log_probs)


def _fit_calibration(decoder: Decoder, outputs: Iterable[_LabeledOutput], protocol: Protocol) -> bytes:
    text_log_probs = []
    is_correct = []
    log_beam_fractions = []
    for label, log_probs in outputs:
        hypotheses = decoder.decode(log_probs)
        text_log_probs.append(
            Lattice(log_probs, hypotheses[0].class_indices, decoder.blank).compute_log_prob()
        )
        is_correct.append(count_edits(label, hypotheses[0].text, protocol) == 0)
        log_beam_fractions.append(normalize_log_scores([hypothesis.score for hypothesis in hypotheses])[0])
    calibration = Calibration.fit(text_log_probs, is_correct, log_beam_fractions)
    return msgspec.json.encode(calibration)
