"""Selects the view of a line image that a model reads: rotated upright, and trimmed to its text.

Other rotations and margins are tried only if the crop is tall or its first reading is poor.
`Orientation.java` matches.
"""

import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from crnn_tf.charset import BLANK
from crnn_tf.decoder.alignment import Lattice
from crnn_tf.errors import CrnnError, MultilineImageError
from crnn_tf.images import check_single_line
from crnn_tf.images.margins import find_text_box
from crnn_tf.preprocess import AnyGrayImage, get_image_shape, is_blank, prepare_line
from crnn_tf.runtime import LineModel, LogProbs

# Scores are log-probabilities per character. The thresholds were selected on validation splits.
_POOR_SCORE_BOUND = -0.04
_MIN_ROTATED_SCORE = -0.3
_MIN_ROTATED_LENGTH = 3
# A rotated score must be above this multiple of the upright one.
_SCORE_RATIO = 0.4
# The prior for upright text, in nats for the whole line. "NOW" and "68" read well both ways.
_MIN_ROTATION_GAIN = 1.0
# Each of these looks like a character when it is upside down, so a text of only these needs a higher gain.
_REVERSIBLE_CHARACTERS = frozenset("0125689HIMNOSWXZbdlmnopqsuwxz -/")
_MIN_REVERSIBLE_GAIN = 2.0
_TALL_ASPECT_RATIO = 1.5
# The horizontal and vertical margins, in line heights, with which an uncertain text is read again.
_RETRY_MARGINS = ((0.15, 0.0), (0.0, -0.1), (0.1, 0.08))
_RETRY_LOG_PROB = math.log(0.5)
_ACCEPTED_LOG_PROB = math.log(0.65)
# On a long line, another margin corrects some errors and causes others, at a high cost in latency.
_MAX_RETRY_LENGTH = 20


class LineView(NamedTuple):
    """A rotated and trimmed line image, with its placement in the original.

    Attributes:
        image: The pixels that the model's input is resized from.
        rotation: The clockwise rotation in degrees that was applied to the original: 0, 90, 180 or 270.
        origin: The original's coordinate at the view's left edge: x, or y for 90 and 270.
        extent: The signed distance in the original from `origin` to the view's right edge.
    """

    image: AnyGrayImage
    rotation: int
    origin: int
    extent: int


def compute_log_probs(model: LineModel, image: AnyGrayImage) -> LogProbs | None:
    """Run `model` on a line image. Returns None for a blank image, on which a model would hallucinate."""
    line = prepare_line(image, model.info.geometry)
    return None if is_blank(line) else model.log_probs(line)


def select_view(
    model: LineModel, image: AnyGrayImage, retry: bool = True
) -> tuple[LineView, LogProbs | None]:
    """Return the view of `image` that `model` reads best, with its log-probabilities (None if it is blank).

    Without `retry`, the only view is the trimmed, unrotated image.

    Raises:
        MultilineImageError: The image holds several lines of text.
    """
    upright = _create_view(image, 0)
    if not retry:
        check_single_line(image)
        return upright, compute_log_probs(model, upright.image)
    height, width = get_image_shape(upright.image)
    # The letters of a sideways line look like rows of text, so a tall crop is tried sideways first.
    sideways = _find_best_rotation(model, image, (90, 270)) if height > _TALL_ASPECT_RATIO * width else None
    try:
        check_single_line(image)
    except MultilineImageError:
        if sideways is None:
            raise
        return sideways.view, sideways.log_probs
    log_probs = compute_log_probs(model, upright.image)
    if log_probs is None:
        return (sideways.view, sideways.log_probs) if sideways else (upright, None)
    class_indices = _decode_greedily(log_probs)
    if sideways and sideways.length > 2 * len(class_indices):
        return sideways.view, sideways.log_probs
    if not _is_score_below(log_probs, class_indices, _POOR_SCORE_BOUND):
        return upright, log_probs
    best = _score_view(upright, log_probs, class_indices)
    rotated = sideways or _find_best_rotation(model, image, (180,))
    if rotated and 2 * rotated.length > best.length:
        gain = (rotated.score - best.score) * rotated.length
        symbols = model.info.charset.symbols
        is_reversible = _REVERSIBLE_CHARACTERS.issuperset(symbols[index] for index in rotated.class_indices)
        min_gain = _MIN_REVERSIBLE_GAIN if is_reversible and not sideways else _MIN_ROTATION_GAIN
        if gain > min_gain and rotated.score > _SCORE_RATIO * best.score:
            return rotated.view, rotated.log_probs
    if 0 < best.length <= _MAX_RETRY_LENGTH and best.log_prob < _RETRY_LOG_PROB:
        best = _find_best_margins(model, best)
    return best.view, best.log_probs


class _Candidate(NamedTuple):
    view: LineView
    log_probs: LogProbs
    class_indices: list[int]
    score: float

    @property
    def length(self) -> int:
        return len(self.class_indices)

    @property
    def log_prob(self) -> float:
        return self.score * self.length


def _create_view(image: AnyGrayImage, rotation: int) -> LineView:
    if rotation:
        image = np.rot90(np.asarray(image), -rotation // 90)
    width = get_image_shape(image)[1]
    left, right = 0, width
    if box := find_text_box(image):
        left, right = box.left, box.right
        image = np.asarray(image)[box.top : box.bottom, left:right]
    if rotation in (90, 180):
        return LineView(image, rotation, width - left, left - right)
    return LineView(image, rotation, left, right - left)


def _find_best_rotation(
    model: LineModel, image: AnyGrayImage, rotations: tuple[int, ...]
) -> _Candidate | None:
    """Return the best scoring of `rotations`, among those that read as a plausible single line."""
    candidates = []
    for rotation in rotations:
        view = _create_view(image, rotation)
        try:
            check_single_line(view.image)
        except MultilineImageError:
            continue
        log_probs, class_indices = _read_alternative(model, view)
        # A lone "1" or "l" reads sideways as a run of dashes.
        is_text = len(class_indices) >= _MIN_ROTATED_LENGTH and len(set(class_indices)) > 1
        if log_probs is None or not is_text or _is_score_below(log_probs, class_indices, _MIN_ROTATED_SCORE):
            continue
        candidate = _score_view(view, log_probs, class_indices)
        if candidate.score > _MIN_ROTATED_SCORE:
            candidates.append(candidate)
    return max(candidates, key=lambda candidate: candidate.score, default=None)


def _find_best_margins(model: LineModel, upright: _Candidate) -> _Candidate:
    """Return the most probable reading among `upright` and its views with `_RETRY_MARGINS`."""
    best = upright
    for margins in _RETRY_MARGINS:
        view = _add_margins(upright.view, *margins)
        log_probs, class_indices = _read_alternative(model, view)
        if log_probs is None or not class_indices:
            continue
        best = max(best, _score_view(view, log_probs, class_indices), key=attrgetter("log_prob"))
        if best.log_prob > _ACCEPTED_LOG_PROB:
            break
    return best


def _read_alternative(model: LineModel, view: LineView) -> tuple[LogProbs | None, list[int]]:
    """Return a view's log-probabilities and greedy class indices, or (None, []) if blank or too wide."""
    try:
        log_probs = compute_log_probs(model, view.image)
    except CrnnError:
        return None, []
    return log_probs, [] if log_probs is None else _decode_greedily(log_probs)


def _add_margins(view: LineView, horizontal: float, vertical: float) -> LineView:
    """Repeat the border pixels of an unrotated `view`. A negative `vertical` margin crops it."""
    height = get_image_shape(view.image)[0]
    column_count, row_count = (math.floor(margin * height + 0.5) for margin in (horizontal, vertical))
    rows = np.asarray(view.image).take(np.arange(-row_count, height + row_count), axis=0, mode="clip")
    image = rows.take(np.arange(-column_count, view.extent + column_count), axis=1, mode="clip")
    return LineView(image, 0, view.origin - column_count, view.extent + 2 * column_count)


def _decode_greedily(log_probs: LogProbs) -> list[int]:
    path = log_probs.argmax(axis=1).tolist()
    return [
        index for previous, index in zip([BLANK, *path], path, strict=False) if previous != index != BLANK
    ]


def _is_score_below(log_probs: LogProbs, class_indices: list[int], limit: float) -> bool:
    """Test an upper bound of the score, which needs no lattice: all paths over the text's own classes."""
    frame_probs = np.exp(log_probs.take(list({BLANK, *class_indices}), axis=1)).sum(axis=1)
    return sum(map(math.log, frame_probs.tolist())) < limit * len(class_indices)


def _score_view(view: LineView, log_probs: LogProbs, class_indices: list[int]) -> _Candidate:
    length = len(class_indices)
    score = Lattice(log_probs, class_indices, BLANK).compute_log_prob() / length if length else -math.inf
    return _Candidate(view, log_probs, class_indices, score)
