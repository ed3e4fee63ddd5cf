"""Random augmentation of line images. No transform crops any of the text."""

import math

import cv2
import msgspec
import numpy as np

from crnn_tf.data.synth.rendering import camera_effects
from crnn_tf.data.synth.rendering.camera_effects import measure_contrast
from crnn_tf.data.synth.rendering.textures import scale_levels
from crnn_tf.data.synth.sampling import RandomSource
from crnn_tf.preprocess import MAX_LINE_WIDTH, Geometry, GrayImage
from crnn_tf.text import Direction, detect_line_direction, to_visual
from crnn_training.recognition.data.augmentation_settings import AugmentSettings

MAX_SKEW = 0.35
"""Rotation raises the end of a line by at most this fraction of its height, or long text would shrink."""
_SUBPIXEL_SCALE = 64
"""Sizes are multiplied by this before rounding, so that rounding does not change the aspect ratio."""
_RIPPLE_CELL_SIZE = 0.35
"""In line heights: about the width of a letter."""
_STROKE_KERNEL = np.ones((2, 2), np.uint8)
_TEXT_THRESHOLD = 0.12
"""A pixel is text if it differs from the background by more than this fraction of the contrast."""


def _estimate_background(image: GrayImage) -> int:
    """Return the median of the border pixels."""
    border = np.concatenate((image[0], image[-1], image[:, 0], image[:, -1]))
    return int(np.partition(border, len(border) // 2)[len(border) // 2])


def _measure_margins(image: GrayImage, background: int) -> tuple[int, int, int, int]:
    """Return the left, top, right and bottom margins without text, in pixels."""
    difference = cv2.absdiff(image, np.full_like(image, background))
    _, text_mask = cv2.threshold(
        difference, _TEXT_THRESHOLD * measure_contrast(image), 255, cv2.THRESH_BINARY
    )
    left, top, width, height = cv2.boundingRect(text_mask)
    return (left, top, image.shape[1] - left - width, len(image) - top - height) if width else (0, 0, 0, 0)


def _resize_image(image: GrayImage, height: int, width: int) -> GrayImage:
    if image.shape == (height, width):
        return image
    # Bilinear interpolation aliases only when it reduces the size by about half.
    would_alias = max(image.shape[0] / height, image.shape[1] / width) > 1.6
    return cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if would_alias else cv2.INTER_LINEAR
    )


class Augmenter:
    """Applies random geometric and photometric transforms to one image at a time.

    Args:
        settings: Probabilities and magnitudes of the transforms.
        height: Height of the output, which keeps its aspect ratio.
        geometry: If given, the output has this model input size instead.
    """

    def __init__(self, settings: AugmentSettings, height: int = 32, geometry: Geometry | None = None) -> None:
        if settings.keras_cv:
            settings = msgspec.structs.replace(settings, rotation=0, shear=0, blur=0, contrast=0)
        self.settings = settings
        self._geometry = geometry or Geometry(height=height, min_width=1, width_step=1)

    def __call__(
        self, image: GrayImage, generator: np.random.Generator, synthetic: bool = False
    ) -> GrayImage:
        """Augment and resize `image`, uint8 (height, width). It is not modified, but may be returned."""
        if generator.random() >= (self.settings.synthetic if synthetic else self.settings.real):
            return self.resize_to_input(image)
        rng = RandomSource.from_generator(generator)
        return self._apply_photometric(self._apply_geometric(image, rng), rng)

    def resize_to_input(self, image: GrayImage) -> GrayImage:
        """Resize to the output size, without augmentation."""
        return _resize_image(image, self._geometry.height, self._geometry.get_input_width(*image.shape))

    def _sample_magnitude(self, rng: RandomSource, limit: float, probability_exponent: int = 1) -> float:
        """Return a value within ±`limit` if the transform is selected, and otherwise 0."""
        return (
            rng.sample_symmetric(limit)
            if rng.sample_bernoulli(self.settings.each**probability_exponent)
            else 0
        )

    def _apply_geometric(self, image: GrayImage, rng: RandomSource) -> GrayImage:
        """Apply all warps in one resampling. The output is the bounding box of the warped corners."""
        settings = self.settings
        output_height = self._geometry.height
        if len(image) > 1.6 * output_height:
            reduced_width = math.ceil(image.shape[1] * 1.5 * output_height / len(image))
            image = _resize_image(image, round(1.5 * output_height), reduced_width)
        height, width = image.shape
        max_angle = min(math.radians(settings.rotation), math.atan(MAX_SKEW * height / width))
        angle = self._sample_magnitude(rng, max_angle)
        width_scale = 1 + self._sample_magnitude(rng, settings.scale)
        shear = self._sample_magnitude(rng, settings.shear)
        perspective = self._sample_magnitude(rng, settings.perspective) / max(width, height)
        should_crop = self._sample_magnitude(rng, settings.crop) != 0
        if not (angle or shear or perspective or should_crop) and width_scale == 1:
            return self.resize_to_input(image)
        background = _estimate_background(image)
        left, top, right, bottom = 0.0, 0.0, float(width), float(height)
        if should_crop:
            left, top, right, bottom = (
                rng.uniform(-settings.crop * height, min(settings.crop * height, max(margin - 1, 0)))
                for margin in _measure_margins(image, background)
            )
            right, bottom = width - right, height - bottom

        sine, cosine = math.sin(angle), math.cos(angle)
        matrix = np.array(
            (
                (width_scale * cosine, shear - sine, 0),
                (sine, cosine, 0),
                (2 * perspective, 0, 1 - perspective * width),
            )
        )
        corners = matrix @ np.array(((left, right, left, right), (top, top, bottom, bottom), (1, 1, 1, 1)))
        xs, ys = (corners[:2] / corners[2]).tolist()
        box_width, box_height = max(xs) - min(xs), max(ys) - min(ys)
        # A line that the model accepts must not be stretched past MAX_LINE_WIDTH.
        max_width = int(
            (MAX_LINE_WIDTH - self._geometry.width_step) * box_height * _SUBPIXEL_SCALE / output_height
        )
        output_width = self._geometry.get_input_width(
            round(box_height * _SUBPIXEL_SCALE), min(round(box_width * _SUBPIXEL_SCALE), max_width)
        )
        scale_x, scale_y = output_width / box_width, output_height / box_height
        # Pixel centers are offset by half a pixel, in both the output and the source.
        to_output = (
            (scale_x, 0, -min(xs) * scale_x - 0.5),
            (0, scale_y, -min(ys) * scale_y - 0.5),
            (0, 0, 1),
        )
        matrix = np.array(to_output) @ matrix
        matrix[:, 2] += 0.5 * (matrix[:, 0] + matrix[:, 1])
        if perspective:
            return cv2.warpPerspective(image, matrix, (output_width, output_height), borderValue=background)
        return cv2.warpAffine(image, matrix[:2], (output_width, output_height), borderValue=background)

    def _apply_photometric(self, image: GrayImage, rng: RandomSource) -> GrayImage:
        """Apply the other transforms. Motion blur and specks are rarer, since real lines have their own."""
        settings = self.settings
        if displacement := abs(self._sample_magnitude(rng, settings.ripple)):
            image = camera_effects.apply_ripple(image, rng, displacement, len(image) * _RIPPLE_CELL_SIZE)
        if stroke := self._sample_magnitude(rng, settings.stroke):
            morphed = (cv2.erode if stroke > 0 else cv2.dilate)(image, _STROKE_KERNEL)
            image = cv2.addWeighted(image, 1 - abs(stroke), morphed, abs(stroke), 0)
        image = camera_effects.apply_blur(image, abs(self._sample_magnitude(rng, settings.blur)))
        motion_length = abs(self._sample_magnitude(rng, settings.motion_blur, 2))
        image = camera_effects.apply_motion_blur(image, rng, motion_length)
        gain = 1 + self._sample_magnitude(rng, settings.contrast)
        offset = 255 * self._sample_magnitude(rng, settings.brightness)
        if gain != 1 or offset:
            min_level, max_level, _, _ = cv2.minMaxLoc(image)
            # Keep the midpoint in range, so that clipping cannot merge faint text with its background.
            midpoint = (min_level + max_level) / 2
            headroom = gain * (max_level - min_level) / 3
            new_midpoint = min(max(midpoint + offset, headroom), 255 - headroom)
            image = scale_levels(image, gain, new_midpoint - gain * midpoint)
        if noise_std := abs(self._sample_magnitude(rng, settings.noise)):
            image = camera_effects.add_noise(image, rng, noise_std * measure_contrast(image))
        if speck_fraction := abs(self._sample_magnitude(rng, settings.salt_and_pepper, 2)):
            image = camera_effects.add_salt_and_pepper(image, rng, speck_fraction)
        return image


def join_lines(
    first: tuple[GrayImage, str],
    second: tuple[GrayImage, str],
    generator: np.random.Generator,
    direction: Direction = "ltr",
    separator: str = " ",
) -> tuple[GrayImage, str]:
    """Concatenate two (image, label) samples in reading order, at the height and gray levels of `first`.

    Args:
        first: The sample that is read first.
        second: The sample that is read second.
        generator: The source of the gap's width.
        direction: The base direction of the labels.
        separator: Text between the labels. Pass "" if the charset has no space.

    Returns:
        The joined sample. It is `first` if a label is empty, or if the bidirectional algorithm would order
        the joined label differently from the images, which a Latin word in a right-to-left line can cause.
    """
    (first_image, first_text), (second_image, second_text) = first, second
    text = first_text + separator + second_text
    step = 1 if detect_line_direction(text, direction) == "ltr" else -1
    visual_parts = [to_visual(first_text, direction), separator, to_visual(second_text, direction)][::step]
    if not (first_text and second_text) or to_visual(text, direction) != "".join(visual_parts):
        return first
    height = len(first_image)
    second_image = _resize_image(
        second_image, height, math.ceil(second_image.shape[1] * height / len(second_image))
    )
    background, second_background = _estimate_background(first_image), _estimate_background(second_image)
    gain = (measure_contrast(first_image) + 1) / (measure_contrast(second_image) + 1)
    if (cv2.mean(first_image)[0] < background) != (cv2.mean(second_image)[0] < second_background):
        gain = -gain
    second_image = scale_levels(second_image, gain, background - gain * second_background)
    gap = np.full(
        (height, round(height * generator.uniform(0.25, 0.6)) if separator else 0), background, np.uint8
    )
    return np.hstack([first_image, gap, second_image][::step]), text
