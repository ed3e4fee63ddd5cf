"""Rules that diagnose the causes of errors. A rule fires only when enough errors support it."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import pairwise

from crnn_tf.evaluation.results import EvaluationResult, Recommendation, SamplePrediction
from crnn_tf.metrics import apply_protocol
from crnn_tf.utils.formatting import format_character, format_count, format_interval, format_percent

MIN_SAMPLE_COUNT = 3
MIN_ERROR_FRACTION = 0.1
"""A cause is reported when it explains this fraction of the errors, and `MIN_SAMPLE_COUNT` samples."""

HIGH_CER = 0.1
MAX_CALIBRATION_ERROR = 0.05
MAX_INTERVAL_WIDTH = 0.1
_MAX_LISTED_CHARACTERS = 12
_FINE_TUNE = "Fine-tune with `crnn run` on lines like these"
_NOT_WORD = re.compile(r"[^\w\s]|_")


class _ErrorSet:
    """An evaluation result, with the normalized (label, text) pair of each incorrect prediction."""

    def __init__(self, result: EvaluationResult) -> None:
        self.result = result
        protocol = result.protocol
        self.pairs = [
            (apply_protocol(prediction.label, protocol), apply_protocol(prediction.text, protocol))
            for prediction in result.lines
            if prediction.edits
        ]

    def is_significant(self, count: int) -> bool:
        return count >= max(MIN_SAMPLE_COUNT, MIN_ERROR_FRACTION * len(self.pairs))

    def format_error_count(self, count: int) -> str:
        return f"{count:,} of {format_count(len(self.pairs), 'wrong line')}"

    def count_equal_after(self, normalize: Callable[[str], str]) -> int:
        return sum(bool(text) and normalize(label) == normalize(text) for label, text in self.pairs)


def _check_unscored_samples(errors: _ErrorSet) -> Iterator[Recommendation]:
    result = errors.result
    if result.unreadable:
        yield Recommendation(
            "unreadable",
            f"{format_count(len(result.unreadable), 'image')} could not be read (scored as empty).",
            "Repair or remove them; `crnn check` names each.",
        )
    if unscored := [prediction for prediction in result.lines if prediction.edits is None]:
        has_dropped_text = any(apply_protocol(prediction.label) for prediction in unscored)
        reason = "no ASCII letter or digit" if has_dropped_text else "no text"
        yield Recommendation(
            "unscored",
            f"The scores leave out {format_count(len(unscored), 'line')} with {reason} in the label.",
            "Use `--protocol exact` or `nocase` to score them."
            if has_dropped_text
            else "Label them, if they show text.",
        )


def _check_label_order(errors: _ErrorSet) -> Iterator[Recommendation]:
    result = errors.result

    def predicts_label_of(prediction: SamplePrediction, other: SamplePrediction) -> bool:
        return len(prediction.text) > 2 and apply_protocol(
            prediction.text, result.protocol
        ) == apply_protocol(other.label, result.protocol)

    for step, neighbor in ((1, "next"), (-1, "previous")):
        ordered = result.lines[::step]
        shifted = [
            prediction
            for prediction, other in pairwise(ordered)
            if prediction.edits and predicts_label_of(prediction, other)
        ]
        if errors.is_significant(len(shifted)):
            first = min(shifted, key=lambda prediction: prediction.index)
            yield Recommendation(
                "shifted_labels",
                f"{errors.format_error_count(len(shifted))} read as the label of the {neighbor} sample, "
                f"starting at {first.name}.",
                "The labels seem to be shifted by one sample there: realign them with the images.",
            )
    reversed_count = sum(len(text) > 2 and text == label[::-1] for label, text in errors.pairs)
    if errors.is_significant(reversed_count):
        yield Recommendation(
            "reversed",
            f"{errors.format_error_count(reversed_count)} read as their label backwards.",
            "Write right-to-left labels in logical order, as they are typed, both for training and here.",
        )


def _check_charset_coverage(errors: _ErrorSet) -> Iterator[Recommendation]:
    missing = errors.result.missing_characters
    if missing:
        affected_count = sum(not missing.keys().isdisjoint(label) for label, _ in errors.pairs)
        names = [format_character(character) for character in missing]
        overflow = (
            f" and {len(names) - _MAX_LISTED_CHARACTERS} more" if len(names) > _MAX_LISTED_CHARACTERS else ""
        )
        yield Recommendation(
            "missing_characters",
            f"{errors.format_error_count(affected_count)} cannot be read right, because the model's "
            "charset lacks "
            f"`{' '.join(names[:_MAX_LISTED_CHARACTERS])}`{overflow}.",
            f"{_FINE_TUNE}, which adds the characters, or replace them in the labels.",
        )


def _strip_accents(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))


def _check_normalization(errors: _ErrorSet) -> Iterator[Recommendation]:
    scores = errors.result.scores
    labels = "".join(label for label, _ in errors.pairs)
    case_remedy = (
        f"Their labels are all {'upper' if labels.isupper() else 'lower'} case: if the images are not, "
        "score with `--protocol nocase`, and restore the case before you train on them."
        if labels.isupper() or labels.islower()
        else "If case does not matter to you, score with `--protocol nocase`. "
        "If it does, check that the training labels keep the case of their images."
    )
    causes: list[tuple[str, str, Callable[[str], str], str]] = [
        ("case", "letter case", str.upper, case_remedy),
        (
            "spaces",
            "spaces",
            lambda text: text.replace(" ", ""),
            "Check that the labels have a space wherever the image has a gap, and nowhere else. "
            "If the text has a fixed format, give it as `--pattern`.",
        ),
        (
            "punctuation",
            "punctuation",
            lambda text: _NOT_WORD.sub("", text),
            "Check that the labels write every mark as the image shows it. "
            "If punctuation does not matter to you, score with `--protocol alnum`.",
        ),
        ("accents", "accents", _strip_accents, f"Check that the labels keep their accents. {_FINE_TUNE}."),
    ]
    counts = [
        (errors.count_equal_after(normalize), code, noun, remedy) for code, noun, normalize, remedy in causes
    ]
    for count, code, noun, remedy in sorted(counts, reverse=True):
        if errors.is_significant(count):
            accuracy = format_percent((scores.correct + count) / scores.lines)
            finding = (
                f"{errors.format_error_count(count)} differ only in {noun}; ignoring that, accuracy is "
                f"{accuracy}."
            )
            yield Recommendation(code, finding, remedy)


def _check_constraint(errors: _ErrorSet) -> Iterator[Recommendation]:
    incorrect = [prediction for prediction in errors.result.lines if prediction.edits]
    if ruled_out := [prediction for prediction in incorrect if prediction.ruled_out]:
        yield Recommendation(
            "ruled_out",
            f"The constraint does not allow the label in {errors.format_error_count(len(ruled_out))}, "
            f"such as {ruled_out[0].name}.",
            "Widen the pattern, lexicon or allowed characters, or correct those labels.",
        )
    no_fit_count = sum(not prediction.fits and not prediction.ruled_out for prediction in incorrect)
    if errors.is_significant(no_fit_count):
        yield Recommendation(
            "no_fit",
            f"In {errors.format_error_count(no_fit_count)}, no text matched the constraint, though "
            "the label does.",
            "If the images have separators that the labels lack, name them with `--separators`. "
            "A higher `--tolerance` or `--beam-width` gives more answers, and more wrong ones. "
            f"{_FINE_TUNE} to get more right ones.",
        )


def _check_empty_predictions(errors: _ErrorSet) -> Iterator[Recommendation]:
    result = errors.result
    unreadable = {image.name for image in result.unreadable}
    empty_count = sum(
        prediction.fits and prediction.name not in unreadable
        for prediction in result.lines
        if prediction.edits and not prediction.text
    )
    if errors.is_significant(empty_count):
        yield Recommendation(
            "empty",
            f"{errors.format_error_count(empty_count)} read as nothing.",
            "Look at them with `crnn preview`: the crops may be blank, or the text too small in them.",
        )


def _check_frequent_edits(errors: _ErrorSet) -> Iterator[Recommendation]:
    result = errors.result
    edits = result.scores.edits
    min_edit_count = max(2 * MIN_SAMPLE_COUNT, MIN_ERROR_FRACTION * edits)
    if result.errors.lost_repeats >= min_edit_count:
        yield Recommendation(
            "lost_repeats",
            f"{result.errors.lost_repeats:,} of {edits:,} edits drop one of a run of equal characters.",
            f"Check that the images are not squeezed: CTC needs a frame between repeats. {_FINE_TUNE}.",
        )
    for confusion in result.confusions:
        if (
            confusion.label
            and confusion.read
            and confusion.count >= min_edit_count
            and confusion.label not in result.missing_characters
        ):
            yield Recommendation(
                "confusion",
                f"`{format_character(confusion.label)}` is read as `{format_character(confusion.read)}` in "
                f"{confusion.count:,} of {confusion.occurrences:,} occurrences "
                f"({format_percent(confusion.count / edits, 0)} of edits).",
                "Check that the labels tell the two apart. If only one can occur there, say so with "
                "`--allowed` or `--pattern`; otherwise fine-tune on more lines that hold both.",
            )


def _check_long_labels(errors: _ErrorSet) -> Iterator[Recommendation]:
    groups = [group for group in errors.result.lengths if group.lines >= 20]
    best = min(groups, key=lambda group: group.cer, default=None)
    if best and groups[-1].shortest >= 16 and groups[-1].cer > max(0.02, 2 * best.cer):
        yield Recommendation(
            "long_lines",
            f"CER is {format_percent(groups[-1].cer)} on labels of {groups[-1].shortest} to "
            f"{groups[-1].longest} "
            f"characters, and {format_percent(best.cer)} on those of {best.shortest} to {best.longest}.",
            "Train on lines as long as these, or cut them into shorter ones.",
        )


def _check_label_errors(errors: _ErrorSet) -> Iterator[Recommendation]:
    suspects = errors.result.suspects
    if suspects and len(suspects) >= MIN_ERROR_FRACTION * len(errors.pairs):
        yield Recommendation(
            "label_errors",
            f"{format_count(len(suspects), 'label')} may be wrong: the model is confident of another text.",
            "Compare each with its image, under Likely label errors in the HTML report.",
        )


def _check_overall_scores(errors: _ErrorSet) -> Iterator[Recommendation]:
    scores = errors.result.scores
    calibration = errors.result.calibration
    nocase_scores = errors.result.protocols.get("nocase", scores)
    if min(scores.cer_interval[0], nocase_scores.cer_interval[0]) > HIGH_CER:
        yield Recommendation(
            "weak",
            f"CER is {format_percent(scores.cer)}: the model is inaccurate on this kind of data.",
            f"{_FINE_TUNE}, or for longer, or on more of them. "
            "A language model (`crnn lm`) helps with running text.",
        )
    low, high = scores.accuracy_interval
    # The mean must fall outside the interval too: with few samples, sampling noise alone inflates the error.
    is_miscalibrated = (
        calibration.error > MAX_CALIBRATION_ERROR and not low <= calibration.mean_confidence <= high
    )
    if is_miscalibrated and errors.result.protocol == "exact":
        yield Recommendation(
            "calibration",
            f"Confidence averages {format_percent(calibration.mean_confidence)}, "
            f"and {format_percent(scores.accuracy)} of lines are right.",
            "Confidence is not a probability on this data: take a threshold from the report's "
            "confidence table.",
        )
    if high - low > MAX_INTERVAL_WIDTH:
        yield Recommendation(
            "few_lines",
            f"With only {format_count(scores.lines, 'line')}, the true accuracy may be "
            f"{format_interval((low, high), 0)}.",
            "Label more lines before you compare models: 400 give a 95% interval of ±5 points.",
        )


# Data problems come first, because they distort the later diagnoses.
_RULES = (
    _check_unscored_samples,
    _check_label_order,
    _check_charset_coverage,
    _check_constraint,
    _check_normalization,
    _check_empty_predictions,
    _check_frequent_edits,
    _check_long_labels,
    _check_label_errors,
    _check_overall_scores,
)


def build_recommendations(result: EvaluationResult) -> list[Recommendation]:
    """Apply every rule to `result`, and return the recommendations in order of priority."""
    errors = _ErrorSet(result)
    return [recommendation for rule in _RULES for recommendation in rule(errors)]
