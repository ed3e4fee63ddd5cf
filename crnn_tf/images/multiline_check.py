"""Detecting that an image holds a paragraph or a page instead of one text line."""

import numpy as np
from numpy.typing import NDArray

from crnn_tf.errors import MultilineImageError
from crnn_tf.preprocess import AnyGrayImage, GrayImage, get_image_shape

_MIN_PAGE_SIDE = 56
_MAX_PAGE_ASPECT_RATIO = 14
_MIN_BAND_HEIGHT = 4
# (Maximum fraction of the height that the tallest band takes, text bands needed): for a sparse page,
# a paragraph, and a page with an illustration.
_MIN_BAND_COUNTS = ((0.08, 2), (0.3, 3), (1.0, 8))
_MAX_WORKING_HEIGHT = 1200
_STRIP_COUNT = 4
_BAND_THRESHOLD = 0.25
_MIN_PROFILE_CONTRAST = 0.5
_NOISE_FACTOR = 12
_MIN_BAND_CONTRAST = 16
_MIN_MULTISTROKE_FRACTION = 0.15


def check_single_line(image: AnyGrayImage) -> None:
    """Raise `MultilineImageError` for a page or a paragraph. A plate or sign with one main row passes."""
    height, width = get_image_shape(image)
    if height < _MIN_PAGE_SIDE or width > _MAX_PAGE_ASPECT_RATIO * height or width < _MIN_PAGE_SIDE:
        return
    stride = -(-height // _MAX_WORKING_HEIGHT)
    subsampled = np.asarray(image)[::stride, ::stride]
    # Within a narrow vertical strip, the lines of a skewed page are still separate.
    strip_width = subsampled.shape[1] // _STRIP_COUNT
    if strip_width < 2:
        return
    strips = subsampled[:, : strip_width * _STRIP_COUNT].reshape(len(subsampled), _STRIP_COUNT, strip_width)
    # Horizontal gradients, unlike intensities, do not depend on polarity or lighting.
    left, right = strips[:, :, :-1], strips[:, :, 1:]
    profiles = (np.maximum(left, right) - np.minimum(left, right)).sum(axis=2, dtype=np.int32)
    strongest_indices = np.argsort(profiles.sum(axis=0))[::-1][:2]
    if all(_has_several_lines(strips[:, index], profiles[:, index]) for index in strongest_indices):
        raise MultilineImageError(
            f"the image ({width}x{height}) seems to hold several lines of text, and the model reads "
            "one line at a time: use `crnn ocr` or `PageReader` for a page"
        )


def _has_several_lines(strip: GrayImage, profile: NDArray[np.int32]) -> bool:
    """`profile` is the gradient magnitude summed over each pixel row of `strip`."""
    height = len(profile)
    low, high = np.sort(profile)[[height // 20, height - 1 - height // 100]].tolist()
    # Noise alone also varies the profile, and by more in a narrower strip.
    if high - low <= low * max(_MIN_PROFILE_CONTRAST, _NOISE_FACTOR / strip.shape[1] ** 0.5):
        return False
    row_mask = np.zeros(height + 2, bool)
    row_mask[1:-1] = profile > low + _BAND_THRESHOLD * (high - low)
    boundaries = np.flatnonzero(row_mask[1:] != row_mask[:-1]).tolist()
    bands = list(zip(boundaries[::2], boundaries[1::2], strict=True))
    tallest_fraction = max((end - top for top, end in bands), default=0) / height
    min_count = next(count for fraction, count in _MIN_BAND_COUNTS if tallest_fraction <= fraction)
    # A band that touches the border is part of an adjacent line.
    bands = [(top, end) for top, end in bands if top > 0 and end < height and end - top >= _MIN_BAND_HEIGHT]
    return len(bands) >= min_count and sum(_has_letters(strip[top:end]) for top, end in bands) >= min_count


def _has_letters(band: GrayImage) -> bool:
    """Many pixel columns of a text line cross two strokes. Those of a dot-matrix row cross one dot."""
    low, high = int(band.min()), int(band.max())
    if high - low < _MIN_BAND_CONTRAST:
        return False
    text_mask = band > (low + high) // 2
    if text_mask.mean() > 0.5:
        text_mask = ~text_mask
    crossings = text_mask[0] + (text_mask[1:] & ~text_mask[:-1]).sum(axis=0)
    return bool(np.count_nonzero(crossings > 1) > _MIN_MULTISTROKE_FRACTION * np.count_nonzero(crossings))
