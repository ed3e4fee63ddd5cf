"""Selects a run's minimum input width and horizontal stretch, so that each character gets enough frames."""

import logging
import statistics
from typing import NamedTuple

from msgspec.structs import replace

from crnn_tf.data.samples import subsample_evenly
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.preprocess import Geometry
from crnn_tf.pretrained import resolve_checkpoint_path
from crnn_training.recognition.data.dataset_splits import DatasetSplits
from crnn_training.recognition.validation import load_examples, measure_error_rate
from crnn_training.settings import Settings

_logger = logging.getLogger(__name__)

# Both are multiples of the input height.
_TARGET_CHARACTER_WIDTH = 0.5
_MAX_MIN_WIDTH = 4
_MIN_STRETCH_PERCENT = 120
_MAX_STRETCH_PERCENT = 150
# Latency grows with the stretch, which is worthwhile only if the initial model's CER is above this.
_MIN_CER_FOR_STRETCH = 0.2
_MEASURED_SAMPLE_COUNT = 200
_SCORED_SAMPLE_COUNT = 50


class _SampleSize(NamedTuple):
    input_width: int
    character_count: int


def select_input_geometry(splits: DatasetSplits, start: Checkpoint) -> Geometry:
    """Return the geometry of the initial model `start`, adapted to the validation samples."""
    settings = splits.settings
    geometry: Geometry = start.spec.info.geometry
    sizes = [
        _SampleSize(geometry.get_input_width(*image.shape), len(text or ""))
        for image, text in load_examples(splits.validation, geometry, _MEASURED_SAMPLE_COUNT)
    ]
    geometry = replace(geometry, min_width=settings.min_width or _select_min_width(sizes, geometry))
    if percent := settings.stretch_percent or _read_teacher_stretch(settings) or geometry.stretch_percent:
        return geometry.with_stretch(percent)
    if not sizes or settings.from_scratch or settings.prune.max_latency:
        return geometry
    characters_per_pixel = statistics.median(count / geometry.round_up_width(width) for width, count in sizes)
    stretch = _TARGET_CHARACTER_WIDTH * geometry.height * characters_per_pixel
    percent = min(10 * round(10 * stretch), _MAX_STRETCH_PERCENT)
    if percent < _MIN_STRETCH_PERCENT or not _has_high_error_rate(splits, start):
        return geometry
    _logger.info(
        "the characters are narrow, so the model will stretch its input to %d%% (stretch_percent)", percent
    )
    return geometry.with_stretch(percent)


def _read_teacher_stretch(settings: Settings) -> int | None:
    """The teacher receives the student's pixels, so the student must stretch as the teacher does."""
    if not settings.distil.teacher:
        return None
    teacher = Checkpoint.read(resolve_checkpoint_path(settings.distil.teacher))
    return teacher.spec.info.geometry.stretch_percent or None


def _select_min_width(sizes: list[_SampleSize], geometry: Geometry) -> int:
    """Raise the minimum width for crops with a low aspect ratio, such as license plates."""
    if not sizes:
        return geometry.min_width
    target_width = geometry.height * statistics.median(
        min(_TARGET_CHARACTER_WIDTH * size.character_count, _MAX_MIN_WIDTH) for size in sizes
    )
    if target_width <= statistics.median(size.input_width for size in sizes):
        return geometry.min_width
    return geometry.round_up_width(round(target_width))


def _has_high_error_rate(splits: DatasetSplits, start: Checkpoint) -> bool:
    samples = subsample_evenly(splits.validation, _SCORED_SAMPLE_COUNT)
    return measure_error_rate(start.build_model(), samples) > _MIN_CER_FOR_STRETCH
