import math
import zlib
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crnn_tf import CrnnError
from crnn_tf.preprocess import MAX_LINE_WIDTH, Geometry, extend_to_fixed_width, prepare_line


@given(st.integers(8, 300), st.integers(1, 3000))
def test_prepare_line_any_size_rounds_width_up_to_step(height, width):
    rows, columns = prepare_line(np.zeros((height, width), np.uint8), Geometry()).shape
    assert rows == 32 and columns % 32 == 0
    assert width * 32 / height <= columns < max(65, width * 32 / height + 32)


@given(st.integers(8, 300), st.integers(1, 3000), st.integers(100, 400))
def test_get_input_width_with_stretch_is_capped_at_max_width(height, width, percent):
    expected = Geometry().round_up_width(math.ceil(Fraction(width * 32 * percent, height * 100)))
    assert Geometry().with_stretch(percent).get_input_width(height, width) == min(expected, MAX_LINE_WIDTH)


def test_get_input_width_stretched_fixed_widths_accept_same_lines():
    geometry = Geometry(stretch_percent=150).with_fixed_widths([128, 256, 512])
    assert [geometry.get_input_width(32, width) for width in (80, 100, 512)] == [128, 160, 512]
    with pytest.raises(CrnnError, match="16 times as wide"):
        geometry.get_input_width(32, 513)


@pytest.mark.parametrize(("width", "fixed_width"), [(64, 128), (96, 128), (128, 128), (160, 512)])
@pytest.mark.parametrize(("repeat", "gap_width"), [(True, 32), (False, 512)])
def test_extend_to_fixed_width_fills_gaps_with_median_level(width, fixed_width, repeat, gap_width):
    line = np.full((32, width), 200, np.uint8)
    line[8:16] = np.arange(width)
    expected = np.hstack([line, np.full((32, gap_width), 200, np.uint8)] * 3)[:, :fixed_width]
    actual = extend_to_fixed_width(line, Geometry(widths=(128, 512)), repeat=repeat)
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_get_min_width_for_text_repeated_letters_add_frames():
    assert Geometry().get_min_width_for_text("ab" * 12) == 96
    assert Geometry().get_min_width_for_text("a" * 24) == 192


@pytest.mark.parametrize(
    ("min_width", "widths"), [(64, (64, 128, 256)), (96, (96, 128, 256)), (128, (128, 256))]
)
def test_with_fixed_widths_below_min_width_are_raised(min_width, widths):
    assert Geometry(min_width=min_width).with_fixed_widths([256, 64, 128]).widths == widths


@pytest.mark.parametrize("width", [-32, 0, 100, 1056])
def test_with_fixed_widths_invalid_width_raises(width):
    with pytest.raises(CrnnError, match=f"got {width}"):
        Geometry(min_width=128).with_fixed_widths([128, width])


def test_get_input_width_excessive_aspect_ratio_raises():
    with pytest.raises(CrnnError, match="512 times as wide"):
        Geometry().get_input_width(10, 5200)


@pytest.mark.parametrize(("shape", "checksum"), [((13, 57), 3881490166), ((75, 411), 193753843)])
def test_prepare_line_known_input_matches_checksum(shape, checksum):
    image = (np.arange(shape[0] * shape[1]) ** 2 % 251).astype(np.uint8).reshape(shape)
    assert zlib.crc32(prepare_line(image, Geometry()).tobytes()) == checksum


@given(st.integers(1, 90), st.integers(1, 300))
def test_prepare_line_pillow_image_equals_array(height, width):
    image = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)
    assert np.array_equal(prepare_line(Image.fromarray(image), Geometry()), prepare_line(image, Geometry()))
