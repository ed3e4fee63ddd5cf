"""Grayscale image to model input. Training, reading and the Java library all follow this module.

Only the size is set here: contrast and polarity are normalized inside the model.
"""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crnn_tf.errors import CrnnError, ImageError

GrayImage = NDArray[np.uint8]
"""Pixels shaped (height, width)."""

AnyGrayImage = GrayImage | Image.Image
"""An array, or a Pillow image of mode L: converting between the two costs more than resizing a word."""

MAX_LINE_WIDTH = 16_384
"""The maximum input width, in pixels after resizing: about 1,200 characters at a height of 32."""

MAX_FIXED_WIDTH = 1024
"""A fixed-width export unrolls the ops of every frame, so its size grows with the width."""

BLANK_CONTRAST = 4
"""A resized line whose gray levels span no more than this is treated as blank."""

_PixelCount = Annotated[int, msgspec.Meta(ge=1, le=MAX_FIXED_WIDTH)]
StretchPercent = Annotated[int, msgspec.Meta(ge=100, le=400)]


class Geometry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The input sizes that a recognition model accepts, in pixels.

    Attributes:
        height: The input height.
        min_width: The minimum input width.
        width_step: Every input width is a multiple of this.
        frame_width: Input pixels per output frame.
        widths: The only input widths of a fixed-width export, ascending. Empty if the width is dynamic.
        lost_frames: Frames that unpadded convolutions subtract from `width // frame_width`. Unset means 0.
        stretch_percent: Horizontal scale that gives condensed text more frames. Unset means 100.
    """

    height: _PixelCount = 32
    min_width: _PixelCount = 64
    width_step: _PixelCount = 32
    frame_width: _PixelCount = 4
    widths: tuple[_PixelCount, ...] = ()
    lost_frames: Annotated[int, msgspec.Meta(ge=0, le=16)] | msgspec.UnsetType = msgspec.UNSET
    stretch_percent: StretchPercent | msgspec.UnsetType = msgspec.UNSET

    def with_stretch(self, percent: int) -> Geometry:
        """Return a copy with `stretch_percent` set to `percent`."""
        return msgspec.structs.replace(self, stretch_percent=msgspec.UNSET if percent == 100 else percent)

    def with_fixed_widths(self, widths: Iterable[int]) -> Geometry:
        """Return a copy that accepts only `widths`.

        A width below `min_width` is raised to it, because training may have chosen `min_width` automatically.
        """
        widths = sorted(widths)
        for width in widths:
            if width % self.width_step or not 0 < width <= MAX_FIXED_WIDTH:
                raise CrnnError(
                    f"a fixed width must be a multiple of {self.width_step} "
                    f"from {self.width_step} to {MAX_FIXED_WIDTH}, got {width}"
                )
        return msgspec.structs.replace(self, widths=tuple(dict.fromkeys(map(self.round_up_width, widths))))

    def round_up_width(self, width: int) -> int:
        """Return the smallest dynamic input width that is at least `width`."""
        return max(self.min_width, -(-width // self.width_step) * self.width_step)

    def get_input_width(self, image_height: int, image_width: int) -> int:
        """Return the input width for an image: scaled to `height`, stretched where that fits, rounded up.

        It need not be one of `widths`: see `extend_to_fixed_width`.

        Raises:
            ImageError: The image's aspect ratio needs a wider input than the model accepts.
        """
        width = self.round_up_width(-(-image_width * self.height // image_height))
        max_width = self.widths[-1] if self.widths else MAX_LINE_WIDTH
        if width > max_width:
            raise ImageError(
                f"the image is {image_width}x{image_height}, and a line may be at most "
                f"{max_width // self.height} times as wide as it is high"
            )
        if self.stretch_percent:
            stretched_width = -(-image_width * self.height * self.stretch_percent // (100 * image_height))
            width = min(self.round_up_width(stretched_width), max_width)
        return width

    def get_min_width_for_text(self, text: str) -> int:
        """Return the smallest input width with enough frames for `text`, including blanks between repeats."""
        frame_count = len(text) + sum(left == right for left, right in pairwise(text))
        return self.round_up_width((frame_count + (self.lost_frames or 0)) * self.frame_width)


def get_image_shape(image: AnyGrayImage) -> tuple[int, ...]:
    """Return (height, width)."""
    return image.shape if isinstance(image, np.ndarray) else image.size[::-1]


def resize_image(image: AnyGrayImage, height: int, width: int) -> GrayImage:
    """Resize with Pillow's antialiased bilinear filter, whose fixed-point arithmetic Java repeats exactly."""
    if isinstance(image, np.ndarray):
        if image.shape == (height, width):
            return image
        image = Image.fromarray(image)
    # Each pass rounds, and Pillow's releases differ in which axis they resize first, so the order is fixed.
    source_width, source_height = image.size
    is_vertical_first = 0 < source_height - height > 2 * (source_width - width)
    for size in ((source_width, height) if is_vertical_first else (width, source_height), (width, height)):
        if size != image.size:
            image = image.resize(size, Image.Resampling.BILINEAR)
    return np.ndarray((height, width), np.uint8, image.tobytes())


def prepare_line(image: AnyGrayImage, geometry: Geometry) -> GrayImage:
    """Resize one line image to a model's input, shaped (geometry.height, input_width).

    Nothing is padded, so the result does not depend on the other lines of a batch.
    """
    return resize_image(image, geometry.height, geometry.get_input_width(*get_image_shape(image)))


def extend_to_fixed_width(line: GrayImage, geometry: Geometry, *, repeat: bool) -> GrayImage:
    """Extend `line` to the first of `geometry.widths` that holds it. Stretching it would cost accuracy.

    Args:
        line: A result of `prepare_line`.
        geometry: The geometry of a fixed-width export.
        repeat: Whether to repeat `line` after square gaps, which keeps the statistics of the model's contrast
            normalization. The caller must then discard the added frames. Otherwise `line` is only padded.

    Returns:
        Pixels shaped (height, fixed width). Gaps and padding have the median level of `line`.
    """
    height, width = line.shape
    fixed_width = geometry.widths[bisect_left(geometry.widths, width)]
    extended = np.full((height, fixed_width), np.sort(line, axis=None, kind="stable")[line.size // 2])
    for left in range(0, fixed_width, width + height if repeat else fixed_width):
        extended[:, left : left + width] = line[:, : fixed_width - left]
    return extended


def is_blank(line: GrayImage) -> bool:
    """Return whether `line`, a result of `prepare_line`, has too little contrast to contain text."""
    # On so few pixels, `max` and `min` have several times the call overhead of `argmax` and `argmin`.
    return line.item(line.argmax()) - line.item(line.argmin()) <= BLANK_CONTRAST
