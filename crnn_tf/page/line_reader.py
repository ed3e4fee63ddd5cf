"""Recognizes one detected line."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crnn_tf.charset import BLANK, Charset
from crnn_tf.detection.postprocess import DetectedLine
from crnn_tf.detection.pyramid import ImagePyramid
from crnn_tf.page.rectification import rectify_line
from crnn_tf.preprocess import MAX_LINE_WIDTH, Geometry, is_blank
from crnn_tf.runtime import LineModel, LogProbs

SCENE_SPACE_BIAS = 1.5
"""Added to the logit of the space in a scene. Recognizers learn scene text mostly from single words."""


class LineOutput(NamedTuple):
    """The recognizers' outputs for a line.

    Attributes:
        line: The line, the way up that it was read.
        log_probs: For each model, its output (frames, classes), or None if the crop is blank.
        certainty: The first model's mean probability over its non-blank frames; 0 if there are none.
    """

    line: DetectedLine
    log_probs: list[LogProbs | None]
    certainty: float


def select_input_width(line: DetectedLine, geometry: Geometry) -> int:
    """Return the input width for `line`. A line that is too long for the model is compressed to fit."""
    max_width = geometry.widths[-1] if geometry.widths else MAX_LINE_WIDTH
    width = math.ceil(geometry.height * line.length / line.height)
    return geometry.get_input_width(geometry.height, min(width, max_width))


def run_models(models: Sequence[LineModel], pyramid: ImagePyramid, line: DetectedLine) -> LineOutput:
    """Rectify `line` to each model's input, and run that model."""
    outputs = []
    for model in models:
        geometry = model.info.geometry
        pixels = rectify_line(pyramid, line, geometry.height, select_input_width(line, geometry))
        outputs.append(None if is_blank(pixels) else model.log_probs(pixels))
    return LineOutput(line, outputs, _compute_certainty(outputs[0]))


def add_space_bias(log_probs: LogProbs | None, charset: Charset) -> LogProbs | None:
    """Return `log_probs` (frames, classes) with `SCENE_SPACE_BIAS` added, and normalized again."""
    if log_probs is None or " " not in charset.characters:
        return log_probs
    (space_index,) = charset.encode(" ")
    biased = log_probs - np.log1p(math.expm1(SCENE_SPACE_BIAS) * np.exp(log_probs[:, space_index, None]))
    biased[:, space_index] += SCENE_SPACE_BIAS
    return biased


def _compute_certainty(log_probs: LogProbs | None) -> float:
    if log_probs is None:
        return 0.0
    peaks = log_probs.max(axis=1)
    peaks = peaks[peaks > log_probs[:, BLANK]]
    return float(np.exp(peaks).mean()) if len(peaks) else 0.0
