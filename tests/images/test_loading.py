import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from crnn_tf.errors import ImageError
from crnn_tf.images import find_images, load_grey
from crnn_tf.preprocess import is_blank
from support import images
from support.label_files import render_line_array, write_file

LINE = render_line_array()
TEXT_MASK = 255 - LINE


def encode_image(image, image_format="PNG", **options):
    content = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        content, image_format, **options
    )
    return content.getvalue()


def assert_matches_line(gray, min_correlation=0.99):
    """Either polarity and any contrast well above blank pass, because the model normalizes them."""
    assert gray.dtype == np.uint8 and gray.shape == LINE.shape
    assert np.ptp(gray) >= 60
    assert abs(np.corrcoef(gray.ravel(), LINE.ravel())[0, 1]) > min_correlation


def encode_png(width, height, depth, color_type, rows):
    def encode_chunk(tag, data):
        return struct.pack(">I", len(data)) + tag + data + struct.pack(">I", zlib.crc32(tag + data))

    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n"
        + encode_chunk(b"IHDR", header)
        + encode_chunk(b"IDAT", data)
        + encode_chunk(b"IEND", b"")
    )


def test_load_grey_any_source_type_returns_same_pixels(tmp_path):
    path = write_file(tmp_path / "a.png", LINE)
    rgb = np.dstack([LINE] * 3)
    arrays = [LINE, rgb, LINE[:, :, None], np.dstack([rgb, np.full_like(LINE, 255)]), np.asfortranarray(LINE)]
    scaled = [LINE / 255, rgb / 255, LINE.astype(np.float32), LINE.astype(int), LINE.astype(np.uint16) * 257]
    for source in [path, str(path), path.read_bytes(), Image.fromarray(rgb), *arrays, *scaled]:
        np.testing.assert_array_equal(load_grey(source), LINE)


def test_load_grey_rgb_uses_same_formula_as_java():
    rgb = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    np.testing.assert_array_equal(load_grey(rgb), (rgb @ np.array([19595, 38470, 7471]) + 0x8000) >> 16)


@pytest.mark.parametrize(
    ("mode", "image_format"),
    [
        *[("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG"), ("P", "GIF"), ("RGB", "WEBP"), ("RGB", "BMP")],
        *[("I", "TIFF"), ("F", "TIFF"), ("LA", "PNG"), ("L", "PPM"), ("YCbCr", "JPEG"), ("L", "JPEG2000")],
    ],
)
def test_load_grey_other_modes_and_formats_match_grayscale(mode, image_format):
    gray = load_grey(encode_image(Image.fromarray(LINE).convert(mode), image_format))
    assert np.abs(gray.astype(int) - LINE).mean() < 4


@pytest.mark.parametrize(
    "source",
    [LINE > 127, encode_image(LINE > 127), encode_image(LINE > 127, "TIFF", compression="group4")],
    ids=["array", "png", "fax"],
)
def test_load_grey_one_bit_image_returns_black_and_white(source):
    np.testing.assert_array_equal(load_grey(source), (LINE > 127) * 255)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_load_grey_any_exif_orientation_returns_upright_image(image_format, orientation):
    stored = [LINE, LINE[:, ::-1], LINE[::-1, ::-1], LINE[::-1]]
    stored += [LINE.T, np.rot90(LINE), LINE[::-1, ::-1].T, np.rot90(LINE, -1)]
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encode_image(stored[orientation - 1].copy(), image_format, exif=exif)
    opened = Image.open(io.BytesIO(content))
    for source in (content, opened, opened):
        assert_matches_line(load_grey(source), 0.98)


def test_load_grey_rotated_tiff_file_returns_upright_image(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(LINE).copy()).save(tmp_path / "a.tif", exif=exif)
    with Image.open(tmp_path / "a.tif") as opened:
        for source in (tmp_path / "a.tif", opened):
            np.testing.assert_array_equal(load_grey(source), LINE)


def test_load_grey_corrupt_exif_keeps_image():
    np.testing.assert_array_equal(load_grey(encode_image(LINE, exif=b"Exif\0\0junk junk")), LINE)


@pytest.mark.parametrize("text_level", [0, 90, 128, 200, 255])
@pytest.mark.parametrize("transparent_level", ["text_level", 0, 255])
@pytest.mark.parametrize("channels", [1, 3])
def test_load_grey_text_on_transparency_stays_visible(text_level, transparent_level, channels):
    color = np.where(
        TEXT_MASK > 0, text_level, text_level if transparent_level == "text_level" else transparent_level
    ).astype(np.uint8)
    pixels = np.dstack([color] * channels + [TEXT_MASK])
    for source in (pixels, encode_image(pixels), pixels / 255):
        assert_matches_line(load_grey(source))


def test_load_grey_black_text_on_transparency_equals_opaque_image():
    np.testing.assert_array_equal(load_grey(np.dstack([np.zeros_like(TEXT_MASK), TEXT_MASK])), LINE)


@pytest.mark.parametrize("text_level", [0, 255])
def test_load_grey_palette_with_alpha_keeps_text(text_level):
    image = Image.fromarray(TEXT_MASK).convert("P")
    image.putpalette([text_level] * 768)
    assert_matches_line(load_grey(encode_image(image, transparency=bytes(range(256)))))


@pytest.mark.parametrize(("pixels", "background"), [(LINE, 255), (TEXT_MASK, 0)])
def test_load_grey_keyed_out_background_is_restored(pixels, background):
    np.testing.assert_array_equal(load_grey(encode_image(pixels, transparency=background)), pixels)


@pytest.mark.parametrize("pixels", [LINE, TEXT_MASK])
def test_load_grey_transparent_margins_extend_background(pixels):
    padded = np.pad(np.dstack([pixels, np.full_like(LINE, 255)]), [(20, 20), (20, 20), (0, 0)])
    np.testing.assert_array_equal(load_grey(padded), np.pad(pixels, 20, constant_values=pixels[0, 0]))


def test_load_grey_black_and_white_text_on_transparency_keeps_both():
    color = np.zeros_like(TEXT_MASK)
    color[:, TEXT_MASK.shape[1] // 2 :] = 255
    gray = load_grey(np.dstack([color, TEXT_MASK])).astype(int)
    assert np.abs(gray - gray[0, 0])[TEXT_MASK > 250].min() > 100


@pytest.mark.parametrize("image_format", ["PNG", "TIFF"])
def test_load_grey_16_bit_image_equals_8_bit_copy(image_format):
    for copy in (LINE, LINE // 16 + 100):
        np.testing.assert_array_equal(
            load_grey(encode_image(copy.astype(np.uint16) * 257, image_format)), copy
        )


@pytest.mark.parametrize(
    ("black", "white"), [(0, 255), (0, 1023), (0, 4095), (30_000, 30_200), (65_000, 65_535)]
)
def test_load_grey_narrow_16_bit_range_keeps_text(black, white):
    pixels = np.rint(black + LINE / 255 * (white - black)).astype(np.uint16)
    color = encode_png(*pixels.shape[::-1], 16, 2, np.dstack([pixels] * 3).astype(">u2"))
    opaque = encode_png(
        *pixels.shape[::-1], 16, 6, np.dstack([pixels] * 3 + [np.full_like(pixels, 65535)]).astype(">u2")
    )
    for source in (
        pixels,
        encode_image(pixels),
        encode_image(pixels, "TIFF"),
        pixels.astype(">u2"),
        color,
        opaque,
        pixels / 65535,
    ):
        assert_matches_line(load_grey(source))


def test_load_grey_hot_pixel_does_not_set_scale():
    pixels = LINE.astype(np.uint16) * 2 + 300
    pixels[0, 0] = 65535
    assert_matches_line(load_grey(pixels))


def test_load_grey_standardized_floats_are_stretched():
    np.testing.assert_array_equal(load_grey(LINE / 127.5 - 1), LINE)


def test_load_grey_blank_image_stays_blank():
    noise = np.random.default_rng(0).normal(60_000, 30, (32, 200)).astype(np.uint16)
    invisible = np.dstack([LINE, np.zeros_like(LINE)])
    for source in (noise, invisible, np.full((9, 9), 1234, np.uint16), np.zeros((9, 9)), -np.ones((1, 1))):
        assert is_blank(load_grey(source))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (encode_image(LINE)[:200], "corrupt"),
        (encode_png(9000, 9000, 8, 0, []), "at most 80 million pixels"),
        (encode_png(90_000, 90_000, 8, 0, []), "at most 80 million pixels"),
        (np.zeros((0, 5), np.uint8), "empty"),
        (np.zeros((3, 32, 100)), r"\(3, 32, 100\)"),
        (np.full((2, 2), np.nan), "NaN"),
        (np.array([["a"]]), "numeric dtype"),
        (None, "got NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_load_grey_invalid_source_raises_with_cause(source, cause):
    with pytest.raises(ImageError, match=cause):
        load_grey(source)


VALID_FILES = [encode_image(LINE, image_format) for image_format in ("PNG", "JPEG", "GIF", "BMP", "WEBP")]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(0, len(VALID_FILES) - 1), st.integers(30, 400), st.binary(max_size=8), st.booleans())
def test_load_grey_corrupt_file_loads_or_raises_image_error(file_index, offset, garbage, truncate):
    content = VALID_FILES[file_index]
    try:
        gray = load_grey(content[:offset] + garbage + (b"" if truncate else content[offset + len(garbage) :]))
    except ImageError as error:
        assert "image" in str(error)
    else:
        assert gray.ndim == 2 and gray.dtype == np.uint8


def test_load_grey_multipage_tiff_logs_warning(caplog):
    load_grey(encode_image(LINE, "TIFF", save_all=True, append_images=[Image.fromarray(TEXT_MASK)]))
    assert "only the first" in caplog.text


def test_find_images_directories_and_bad_paths_are_expanded_and_kept(tmp_path):
    for name in ("in/b.PNG", "in/a.jpg", "in/deep/c.png", "in/._a.jpg", "in/notes.txt", "empty/x.txt"):
        write_file(tmp_path / name, b"")
    (tmp_path / "in/deep/loop").symlink_to(tmp_path / "in")
    paths = find_images([tmp_path / "in", tmp_path / "gone.png", tmp_path / "empty"])
    names = [path.relative_to(tmp_path).as_posix() for path in paths]
    assert names == ["in/a.jpg", "in/b.PNG", "in/deep/c.png", "gone.png", "empty"]
    with pytest.raises(ImageError, match=r"gone\.png: No such file"):
        load_grey(paths[3])
    with pytest.raises(ImageError, match="empty: is a directory"):
        load_grey(paths[4])


def test_load_grey_heic_applies_orientation_once():
    # pi-heif has no encoder, so the file is stored: render_line's output, rotated, with orientation 6.
    path = Path(__file__).with_name("sideways_with_orientation.heic")
    expected = np.asarray(images.render_line("Total due 47"), int)
    for source in (path, path.read_bytes()):
        assert np.abs(load_grey(source) - expected).mean() < 5
    assert path in find_images([path.parent])
