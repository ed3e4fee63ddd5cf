"""The public page reader: detects lines, finds the page's orientation, then reads and orders the lines."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Unpack

import numpy as np

from crnn_tf.decoder.settings import RecognitionOptions
from crnn_tf.detection.detector import TextDetector, is_dense
from crnn_tf.detection.postprocess import DetectedLine
from crnn_tf.detection.pyramid import ImagePyramid
from crnn_tf.detection.runtime import DetectorSource
from crnn_tf.detection.suppression import select_distinct_lines
from crnn_tf.errors import check_positive
from crnn_tf.images import ImageSource, load_grey
from crnn_tf.page.line_reader import LineOutput, add_space_bias, run_models
from crnn_tf.page.orientation import is_vertical, rotate_line, select_dominant_lines
from crnn_tf.page.reading_order import order_lines
from crnn_tf.page.rectification import add_margins
from crnn_tf.page.result import Line, Page
from crnn_tf.pretrained import DEFAULT_DETECTOR, DEFAULT_MODEL
from crnn_tf.recognition.postprocessor import PostProcessor
from crnn_tf.runtime import ModelSource, load_line_models

MAX_ORIENTATION_LINE_COUNT = 24
"""The longest lines are read both ways up, until one way leads by `DECISIVE_EVIDENCE`."""
DECISIVE_EVIDENCE = 3.0
MIN_EVIDENCE = 0.15
FLIPPED_EVIDENCE_RATIO = 1.5
UPSIDE_DOWN_CERTAINTY = 0.85
"""Upside-down text rarely reads with a higher certainty."""
UPRIGHT_CERTAINTY = 0.92
"""A line that reads with this certainty is not tried upside down."""
FLIP_MARGIN = 0.05
"""How much more certain a reading must be upside down, to be preferred."""
MIN_CERTAINTY = 0.7
MIN_SCENE_TEXT_SCORE = 0.55
MIN_DOCUMENT_TEXT_SCORE = 0.3
"""The lowest product of a line's detection score and the recognizer's certainty. Scenes have more clutter."""


class PageReader:
    """Finds and reads all the text in a page or a photo. Safe to share between threads.

    Args:
        model: The recognizer: a pretrained model's name, a path, or a `LineModel`. A list is an ensemble.
        threads: The number of threads that work on one page.
        detector: A pretrained detector's name, a path, or a `DetectionModel`.
        n_best: The maximum number of texts for a line, counting the best; see `Line.reading`.
        **decoding: The decoding options of `Recognizer`. A constraint selects the lines that satisfy it.
    """

    def __init__(
        self,
        model: ModelSource | Sequence[ModelSource] = DEFAULT_MODEL,
        threads: int = 1,
        *,
        detector: DetectorSource = DEFAULT_DETECTOR,
        n_best: int = 1,
        **decoding: Unpack[RecognitionOptions],
    ) -> None:
        check_positive("threads", threads)
        check_positive("n_best", n_best)
        self._threads = threads
        loaded_models = load_line_models(model)
        self._models = [loaded.model for loaded in loaded_models]
        self._postprocessor = PostProcessor(loaded_models, n_best, **decoding)
        self.detector = TextDetector(detector, threads)

    def read_page(self, image: ImageSource, **decoding: Unpack[RecognitionOptions]) -> Page:
        """Read a path, the bytes of an image file, a PIL image or an array.

        Args:
            image: The page or photo.
            **decoding: The constructor's decoding options, for this call only.

        Raises:
            CrnnError: The image cannot be decoded, or exceeds the size limit.
        """
        postprocessor = self._postprocessor.with_options(**decoding)
        pixels = load_grey(image)
        pyramid = ImagePyramid(pixels)
        quarter_turns, outputs = self._read_unrotated(pyramid)
        if quarter_turns:
            # The detector is most accurate on upright text.
            pyramid = ImagePyramid(np.rot90(pixels, quarter_turns))
            outputs = self._recognize_lines(pyramid, self.detector.detect_candidates(pyramid))

        height, width = pixels.shape
        upright_regions = []
        lines = []
        is_document = is_dense([output.line for output in outputs])
        for output in _select_text(outputs, is_document):
            log_probs = output.log_probs
            # A constraint decides where spaces belong.
            if not is_document and postprocessor.decoder.constraint is None:
                log_probs = [
                    add_space_bias(values, model.info.charset)
                    for values, model in zip(log_probs, self._models, strict=True)
                ]
            reading = postprocessor.create_reading(log_probs, 1.0)
            if reading.text:
                region = rotate_line(output.line, -quarter_turns, pyramid.height, pyramid.width)
                upright_regions.append(output.line)
                lines.append(Line(reading, region, (width, height)))
        blocks = order_lines(upright_regions, self._models[0].info.direction)
        return Page(
            [[[lines[index] for index in row] for row in block] for block in blocks],
            width,
            height,
            90 * quarter_turns,
        )

    def _read_unrotated(self, pyramid: ImagePyramid) -> tuple[int, list[LineOutput]]:
        """Return the counterclockwise quarter turns that make the text upright and, if 0, its lines."""
        regions = self.detector.detect_candidates(pyramid)
        samples = select_dominant_lines(regions)[:MAX_ORIENTATION_LINE_COUNT]
        if not samples:
            return 0, []
        outputs = []
        evidence = 0.0
        flipped_evidence = 0.0
        for sample in samples:
            outputs.append(run_models(self._models, pyramid, add_margins(sample)))
            evidence += _measure_evidence(outputs[-1])
            if outputs[-1].certainty < UPRIGHT_CERTAINTY:
                flipped_evidence += _measure_evidence(
                    run_models(self._models, pyramid, add_margins(sample.flip()))
                )
            if abs(evidence - flipped_evidence) >= DECISIVE_EVIDENCE:
                break
        if is_vertical(samples[0]):
            if max(evidence, flipped_evidence) > MIN_EVIDENCE:
                return (3 if flipped_evidence > evidence else 1), []
            return 0, self._recognize_lines(pyramid, regions)
        if flipped_evidence > FLIPPED_EVIDENCE_RATIO * evidence + MIN_EVIDENCE:
            return 2, []
        read_ids = set(map(id, samples[: len(outputs)]))
        return 0, outputs + self._recognize_lines(
            pyramid, [line for line in regions if id(line) not in read_ids]
        )

    def _recognize_lines(self, pyramid: ImagePyramid, regions: list[DetectedLine]) -> list[LineOutput]:
        # Wide lines share one interpreter, which is resized less often if equal widths are adjacent.
        regions = sorted(map(add_margins, regions), key=lambda region: -region.length / region.height)
        recognize = partial(self._recognize_line, pyramid)
        if self._threads == 1:
            return list(map(recognize, regions))
        with ThreadPoolExecutor(self._threads) as executor:
            return list(executor.map(recognize, regions))

    def _recognize_line(self, pyramid: ImagePyramid, region: DetectedLine) -> LineOutput:
        output = run_models(self._models, pyramid, region)
        if is_vertical(region) or region.uprightness < 0:
            flipped = run_models(self._models, pyramid, region.flip())
            if flipped.certainty > output.certainty + FLIP_MARGIN * (not is_vertical(region)):
                return flipped
        return output


def _measure_evidence(output: LineOutput) -> float:
    """Return how strongly `output` suggests that its line was read the right way up."""
    return max(0.0, output.certainty - UPSIDE_DOWN_CERTAINTY) * output.line.length / output.line.height


def _select_text(outputs: list[LineOutput], is_document: bool) -> list[LineOutput]:
    """Drop the detections that neither model supports, and all but the best reading of the same text."""
    min_score = MIN_DOCUMENT_TEXT_SCORE if is_document else MIN_SCENE_TEXT_SCORE
    outputs = [
        output
        for output in outputs
        if output.certainty >= MIN_CERTAINTY and output.certainty * output.line.score >= min_score
    ]
    # Length counts, because a fragment of a line often reads as well as the whole.
    priorities = [
        (certainty - MIN_CERTAINTY) * math.sqrt(line.length / line.height) for line, _, certainty in outputs
    ]
    return [
        outputs[index] for index in select_distinct_lines([output.line for output in outputs], priorities)
    ]
