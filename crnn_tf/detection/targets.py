"""Training targets from labeled polygons.

A line polygon has shape (2 * n, 2): its top edge from the text's left to its right, then the bottom one back.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from crnn_tf.detection.postprocess import Points
from crnn_tf.detection_maps import (
    CELL_SIZE,
    CHANNEL_COUNT,
    CORE_INSET,
    CORE_THICKNESS,
    GEOMETRY_SCALE,
    REFERENCE_HEIGHT,
    SCORE_CHANNEL_COUNT,
    SCORE_STRIDE,
)

MIN_TARGET_HEIGHT = 5.5
"""Lower lines, in pixels, are ignored."""
MAX_WORD_GAP = 1.0
"""A line is split at any wider gap, in line heights."""
MIN_LINE_LENGTH = 0.9
"""A shorter line, such as one digit, is extended to this many line heights, which gives a square core."""
_FULL_WEIGHT_LENGTH = 5.0
_MAX_WORD_OVERLAP = 0.5
_MAX_WORD_OFFSET = 0.3
_MAX_WORD_HEIGHT_RATIO = 1.5
_MAX_WORD_ANGLE = 0.5

_Edge = NDArray[np.complexfloating]
_Values = NDArray[np.floating]
_Indices = NDArray[np.intp]


class _Segments(NamedTuple):
    """The straight pieces of all lines, with one element for each in every field.

    Attributes:
        start: The centerline's first point.
        end: Its last point.
        start_up: The vector from the bottom edge to the top one at `start`.
        end_up: The same at `end`.
        core_start: The distance from `start` to the start of the whole line's core.
        core_end: The distance from `start` to its end.
        aspect_ratio: The whole line's length, in line heights.
    """

    start: _Edge
    end: _Edge
    start_up: _Edge
    end_up: _Edge
    core_start: _Values
    core_end: _Values
    aspect_ratio: _Values


class _Pixels(NamedTuple):
    """The score pixels that are inside a line. `geometry` has one array for each channel."""

    rows: _Indices
    columns: _Indices
    scores: _Values
    weights: _Values
    geometry: tuple[_Values, ...]


def _split_edges(polygon: Points) -> tuple[_Edge, _Edge]:
    """Return the top and the bottom edge, both from left to right, as complex numbers x + iy."""
    points = polygon @ (1, 1j)
    return points[: len(points) // 2], points[len(points) // 2 :][::-1]


def merge_words(polygons: Sequence[Points]) -> list[Points]:
    """Join word polygons into line polygons where they are aligned, and closer than `MAX_WORD_GAP`."""
    if not polygons:
        return []
    edges = [_split_edges(polygon) for polygon in polygons]
    centers = np.array([(top + bottom)[[0, 1, -2, -1]] / 2 for top, bottom in edges])
    start_heights, end_heights = np.abs([(top - bottom)[[0, -1]] for top, bottom in edges]).T + 1e-6
    start_axes, end_axes = np.exp(1j * np.angle(centers[:, [1, 3]] - centers[:, [0, 2]])).T
    links = []
    for index, (end_axis, end_height) in enumerate(zip(end_axes, end_heights, strict=True)):
        axes = np.exp(1j * np.angle(start_axes + end_axis))
        offsets = (centers[:, 0] - centers[index, 3]) / axes / ((start_heights + end_height) / 2)
        is_next = (offsets.real > -_MAX_WORD_OVERLAP) & (offsets.real < MAX_WORD_GAP)
        is_next &= np.abs(offsets.imag) < _MAX_WORD_OFFSET
        is_next &= np.abs(np.angle(start_axes / end_axis)) < _MAX_WORD_ANGLE
        is_next &= np.abs(np.log(start_heights / end_height)) < np.log(_MAX_WORD_HEIGHT_RATIO)
        is_next &= ((centers[:, 0] - centers[index, 0]) / axes).real > 0
        links += [(offsets.real[other], index, int(other)) for other in np.flatnonzero(is_next)]
    successors: dict[int, int] = {}
    first_indices = set(range(len(polygons)))
    for _, index, other in sorted(links):
        if index not in successors and other in first_indices:
            successors[index] = other
            first_indices.remove(other)

    lines = []
    unused = set(range(len(polygons)))
    # Words around a circle link up with no first word, so every word is tried as one afterward.
    for index in [*sorted(first_indices), *range(len(polygons))]:
        if index not in unused:
            continue
        unused.remove(index)
        top, bottom = edges[index]
        while (index := successors.get(index, -1)) in unused:
            unused.remove(index)
            top, bottom = (
                np.concatenate((edge[:-1], (edge[-1:] + following[:1]) / 2, following[1:]))
                for edge, following in zip((top, bottom), edges[index], strict=True)
            )
        lines.append(np.concatenate((top, bottom[::-1])).view(np.float64).reshape(-1, 2))
    return lines


def render_targets(
    height: int, width: int, lines: Sequence[Points], ignored: Sequence[Points] = ()
) -> NDArray[np.float32]:
    """Render the targets for an input of shape (height, width), both multiples of 4.

    Args:
        height: The input's height in pixels.
        width: The input's width in pixels.
        lines: Line polygons, which may extend beyond the input.
        ignored: Polygons of any shape that count as neither text nor background.

    Returns:
        Shape (height / 4, width / 4, 14): the channels of `crnn_tf.detection_maps`, with probabilities for
        logits, and then the loss weight of each of the 4 scores.
    """
    shape = height // SCORE_STRIDE, width // SCORE_STRIDE
    mask = Image.new("1", shape[::-1], 1)
    for polygon in ignored:
        ImageDraw.Draw(mask).polygon((polygon / SCORE_STRIDE).ravel().tolist(), 0)
    weights = np.array(mask, np.float32)
    scores = np.zeros(shape, np.float32)
    targets = np.zeros(
        (height // CELL_SIZE, width // CELL_SIZE, CHANNEL_COUNT + SCORE_CHANNEL_COUNT), np.float32
    )
    if lines:
        rows, columns, pixel_scores, pixel_weights, geometry = _render_segments(_list_segments(lines), shape)
        scores[rows, columns], weights[rows, columns] = pixel_scores, pixel_weights
        # A cell's geometry is the mean over its pixels, weighted by their scores.
        cells, cell_count = rows // 2 * targets.shape[1] + columns // 2, math.prod(targets.shape[:2])
        totals = np.bincount(cells, pixel_scores, cell_count) + 1e-6
        for channel, values in enumerate(geometry, SCORE_CHANNEL_COUNT):
            means = np.bincount(cells, pixel_scores * values, cell_count) / totals
            targets[..., channel] = GEOMETRY_SCALE * means.reshape(targets.shape[:2])
    for index, (row, column) in enumerate(np.ndindex(2, 2)):
        targets[..., index] = scores[row::2, column::2]
        targets[..., CHANNEL_COUNT + index] = weights[row::2, column::2]
    return targets


def _extend_short_line(top: _Edge, bottom: _Edge) -> tuple[_Edge, _Edge]:
    """Return the edges of a line that has the same center and at least `MIN_LINE_LENGTH`."""
    centers = (top + bottom) / 2
    length = np.abs(centers[1:] - centers[:-1]).sum()
    min_length = MIN_LINE_LENGTH * np.abs(top - bottom).mean()
    if not 0 < length < min_length:
        return top, bottom
    shifts = (centers - centers.mean()) * (min_length / length - 1)
    return top + shifts, bottom + shifts


def _list_segments(lines: Sequence[Points]) -> _Segments:
    parts = []
    for polygon in lines:
        top, bottom = _extend_short_line(*_split_edges(polygon))
        centers, ups = (top + bottom) / 2, top - bottom
        lengths = np.abs(centers[1:] - centers[:-1])
        total_length = lengths.sum()
        offsets = lengths.cumsum() - lengths
        start_inset, end_inset = CORE_INSET * np.minimum(np.abs(ups[[0, -1]]), total_length)
        core_ends = start_inset - offsets, total_length - end_inset - offsets
        aspect_ratios = np.full_like(lengths, total_length / (np.abs(ups).mean() + 1e-6))
        parts.append((centers[:-1], centers[1:], ups[:-1], ups[1:], *core_ends, aspect_ratios))
    fields = [np.concatenate(values) for values in zip(*parts, strict=True)]
    return _Segments(*(values[fields[0] != fields[1]] for values in fields))


def _list_window_pixels(segments: _Segments, shape: tuple[int, int]) -> tuple[_Indices, _Indices, _Indices]:
    """Return the segment index, row and column of each score pixel in each segment's bounding box."""
    centers, ups = np.array(segments[:2]), np.array(segments[2:4])
    corners = np.concatenate((centers + ups / 2, centers - ups / 2)) / SCORE_STRIDE
    (tops, bottoms), (lefts, rights) = (
        np.clip((values.min(axis=0), values.max(axis=0) + 1), 0, size).astype(np.intp)
        for values, size in zip((corners.imag, corners.real), shape, strict=True)
    )
    counts = (bottoms - tops) * (rights - lefts)
    indices = np.repeat(np.arange(len(counts)), counts)
    rows, columns = np.divmod(
        np.arange(len(indices)) - (counts.cumsum() - counts)[indices], (rights - lefts)[indices]
    )
    return indices, rows + tops[indices], columns + lefts[indices]


def _render_segments(segments: _Segments, shape: tuple[int, int]) -> _Pixels:
    indices, rows, columns = _list_window_pixels(segments, shape)
    lengths = np.abs(segments.end - segments.start)
    axes = (segments.end - segments.start) / lengths
    # In a segment's frame, the real part runs along the line and the imaginary part down.
    axis, length = axes[indices], lengths[indices]
    points = ((columns + 0.5 + 1j * (rows + 0.5)) * SCORE_STRIDE - segments.start[indices]) * axis.conj()
    start_ups, end_ups = segments.start_up / axes, segments.end_up / axes
    up = start_ups[indices] + np.clip(points.real / length, 0, 1) * (end_ups - start_ups)[indices]
    heights = np.maximum(-up.imag, 1)
    shears = up.real / heights
    along = points.real + shears * points.imag
    distances = np.minimum(along - segments.core_start[indices], segments.core_end[indices] - along)
    distances = np.minimum(distances, CORE_THICKNESS / 2 * heights - np.abs(points.imag))
    scores = np.clip(distances / SCORE_STRIDE + 0.5, 0, 1)

    inside = np.flatnonzero((along >= -1) & (along <= length + 1) & (np.abs(points.imag) <= heights / 2))
    # Where lines overlap, a pixel belongs to the one that gives it the highest score.
    inside = inside[np.argsort(scores[inside], kind="stable")[::-1]]
    kept = inside[np.unique((rows * shape[1] + columns)[inside], return_index=True)[1]]
    heights, axis = heights[kept], axis[kept]
    # Large text has more pixels and a short line has fewer, so each counts for less or for more.
    weights = np.clip(18 / heights, 0.4, 1.3) * (heights > MIN_TARGET_HEIGHT)
    weights *= np.sqrt(np.maximum(1, _FULL_WEIGHT_LENGTH / segments.aspect_ratio))[indices[kept]]
    angle_channels = (axis**2).real, (axis**2).imag, axis.real, axis.imag
    geometry = np.log2(heights / REFERENCE_HEIGHT), *angle_channels, np.clip(shears[kept], -1, 1)
    return _Pixels(rows[kept], columns[kept], scores[kept], weights, geometry)
