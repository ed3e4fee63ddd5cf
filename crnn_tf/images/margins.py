"""Finds the text in a loosely cropped line image, so that blank margins can be trimmed.

All arithmetic is on integers, so that `TextBoxFinder.java` gives the same box for the same pixels.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnn_tf.preprocess import AnyGrayImage, GrayImage, get_image_shape, resize_image

_MAX_WORKING_PIXELS = 1 << 16
_MIN_WORKING_HEIGHT = 32
_MIN_TRIMMED_HEIGHT = 16
# An edge counts if it exceeds this multiple of the noise level, and this fraction of the strongest edge.
_NOISE_FACTOR = 7
_PEAK_DIVISOR = 16
_MIN_EDGE_STRENGTH = 12


class Box(NamedTuple):
    """A rectangle in pixels. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int


class _Run(NamedTuple):
    """Consecutive rows or columns that hold edges, with their count of edge pixels."""

    start: int
    end: int
    edge_count: int


def trim_margins(image: GrayImage) -> GrayImage:
    """Return `image` without its wide blank margins, or `image` itself if it has none."""
    box = find_text_box(image)
    return image if box is None else image[box.top : box.bottom, box.left : box.right]


def find_text_box(image: AnyGrayImage) -> Box | None:
    """Return the box to crop `image` to, with padding around the text, or None if it needs no trimming."""
    height, width = get_image_shape(image)
    if min(height, width) < 8 or not _may_have_margins(image):
        return None
    working_height = min(height, max(_MIN_WORKING_HEIGHT, math.isqrt(_MAX_WORKING_PIXELS * height // width)))
    working_width = max(8, width * working_height // height)
    mask = _detect_edges(resize_image(image, working_height, working_width))
    if mask is None:
        return None
    top, bottom = _find_text_rows(mask)
    left, right = _find_text_columns(mask[top:bottom])
    # The mask is three pixels smaller than the image, and its pixel i responds to pixels i to i + 3.
    top, bottom = ((row + 1) * height // working_height for row in (top, bottom + 1))
    left, right = ((column + 1) * width // working_width for column in (left, right + 1))

    padding = max((bottom - top) // 8, (_MIN_TRIMMED_HEIGHT - (bottom - top) + 1) // 2)
    top = max(0, top - padding)
    bottom = min(height, bottom + padding)
    if not _is_worth_trimming(bottom - top, height):
        top, bottom = 0, height
        if max(left, width - right) <= height:
            return None
    padding = (bottom - top) // 4
    return Box(max(0, left - padding), top, min(width, right + padding), bottom)


def _may_have_margins(image: AnyGrayImage) -> bool:
    """A quick test that rules out most tight crops: whether any side is much flatter than the whole image."""
    pixels = np.asarray(image)
    height, width = pixels.shape
    sides = [pixels[:, :height], pixels[:, -height:]]
    if _is_worth_trimming(_MIN_TRIMMED_HEIGHT, height):
        middle, band = slice(width // 4, width - width // 4), height // 4
        sides += pixels[:band, middle], pixels[-band:, middle]
    return 5 * min(map(_get_range, sides)) < 3 * _get_range(pixels)


def _is_worth_trimming(trimmed_height: int, height: int) -> bool:
    return 10 * trimmed_height <= 7 * height


def _get_range(pixels: GrayImage) -> int:
    # On so few pixels, `argmax` and `argmin` have a fraction of the overhead of `max` and `min`.
    flat = pixels.ravel()
    return flat.item(flat.argmax()) - flat.item(flat.argmin())


def _detect_edges(image: GrayImage) -> NDArray[np.bool_] | None:
    """Return the edge mask, or None if noise could hide faint marks. Edges ignore polarity and shading."""
    pixels = image.astype(np.int16)
    rows = pixels[1:] + pixels[:-1]
    smoothed = rows[:, 1:] + rows[:, :-1]
    strength = np.maximum(
        np.abs(smoothed[1:-1, 2:] - smoothed[1:-1, :-2]), np.abs(smoothed[2:, 1:-1] - smoothed[:-2, 1:-1])
    )
    counts = np.bincount(strength.ravel())
    # The first quartile measures the background's noise even where text covers most of the image.
    noise, median = np.searchsorted(
        counts.cumsum(), [strength.size // 4, strength.size // 2], "right"
    ).tolist()
    peak = len(counts) - 1
    threshold = max(_NOISE_FACTOR * noise, peak // _PEAK_DIVISOR, _MIN_EDGE_STRENGTH)
    return strength > threshold if 2 * threshold < peak and median <= 2 * noise + 2 else None


def _find_runs(counts: NDArray[np.intp]) -> list[_Run]:
    bounds = np.flatnonzero(np.diff(counts > 0, prepend=False, append=False))
    edge_counts = np.add.reduceat(counts, bounds[::2])
    return list(map(_Run, bounds[::2].tolist(), bounds[1::2].tolist(), edge_counts.tolist(), strict=True))


def _find_text_rows(mask: NDArray[np.bool_]) -> tuple[int, int]:
    """Return the rows of the text and its accents, without distant specks or parts of neighboring lines."""
    runs = _find_runs(mask.sum(axis=1))
    max_edge_count = max(run.edge_count for run in runs)
    major = [
        run
        for run in runs
        if run.edge_count * (2 if run.start == 0 or run.end == len(mask) else 8) >= max_edge_count
    ]
    top, bottom = major[0].start, major[-1].end
    max_gap = (bottom - top) // 2
    nearby = [run for run in runs if run.end >= top - max_gap and run.start <= bottom + max_gap]
    return nearby[0].start, nearby[-1].end


def _find_text_columns(mask: NDArray[np.bool_]) -> tuple[int, int]:
    """Return the columns of the text. A speck counts only near it, where it may be a point."""
    runs = _find_runs(mask.sum(axis=0))
    min_component_size = len(mask) // 4 + 2
    major = [
        run
        for run in runs
        if run.end - run.start >= min_component_size or run.edge_count >= min_component_size**2
    ] or runs
    left, right = major[0].start, major[-1].end
    max_gap = 3 * len(mask) // 2
    for run in runs:
        if right <= run.start <= right + max_gap:
            right = run.end
    for run in reversed(runs):
        if left - max_gap <= run.end <= left:
            left = run.start
    return left, right
