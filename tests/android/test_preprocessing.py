"""For the same pixels, Java's model input is byte-identical to Python's."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageOps

from crnn_tf import Recognizer
from crnn_tf.errors import CrnnError, MultilineImageError
from crnn_tf.images import load_grey
from crnn_tf.modelfile import ModelFile, ModelInfo
from crnn_tf.preprocess import Geometry, extend_to_fixed_width
from crnn_tf.recognition.orientation import select_view
from support.images import add_margins, render_line

pytestmark = pytest.mark.system


def open_fake_model(java, geometry):
    java.open(ModelFile(b"\0\0\0\0TFL3", ModelInfo("ab", geometry)).to_bytes())
    return geometry


def assert_matches_python(response, gray, geometry):
    """Returns the outcome that Java and Python agree on: "rejected", "blank" or "read"."""
    lines = []
    model = SimpleNamespace(
        info=ModelInfo("ab", geometry), log_probs=lambda line: lines.append(line) or np.zeros((4, 3))
    )
    try:
        _, log_probs = select_view(model, gray)
    except CrnnError as error:
        assert (
            "several lines" if isinstance(error, MultilineImageError) else "a line may be at most"
        ) in response["error"]
        return "rejected"
    dtype = np.float32 if geometry.widths else np.uint8
    for pixels, line in zip(response["inputs"], lines, strict=True):
        expected = extend_to_fixed_width(line, geometry, repeat=True) if geometry.widths else line
        np.testing.assert_array_equal(pixels.view(dtype), expected.ravel(), f"{gray.shape}")
    if log_probs is None:
        assert (response["text"], response["confidence"]) == ("", 1)
        return "blank"
    return "read"


@pytest.mark.parametrize(
    "geometry",
    [
        Geometry(),
        Geometry(48, 16, 8),
        Geometry(28, 128, 64),
        Geometry(widths=(64, 128, 256)),
        Geometry(stretch_percent=130),
        Geometry(widths=(64, 128, 256), stretch_percent=150),
    ],
)
def test_resize_at_any_size_matches_python(java, geometry):
    rng = np.random.default_rng(0)
    open_fake_model(java, geometry)
    edge_cases = [
        (1, 1),
        (1, 2),
        (2, 1),
        (32, 64),
        (32, 65),
        (40, 100),
        (41, 100),
        (3000, 20),
        (1, 512),
        (1, 513),
    ]
    sizes = np.exp(rng.uniform(0, np.log([200, 900]), (400, 2))).astype(int)
    outcomes = set()
    for size in [*edge_cases, (900, 1200), *sizes]:
        gray = rng.integers(0, 256, size, np.uint8)
        gray = gray // 128 * 255 if rng.random() < 0.3 else gray
        outcomes.add(assert_matches_python(java.read(gray, detail=True), gray, geometry))
    assert outcomes == {"read", "blank", "rejected"}


def test_blank_check_on_low_contrast_matches_python(java):
    geometry = open_fake_model(java, Geometry())
    lines = [np.tile(np.arange(64, dtype=np.uint8) % (span + 1) + 240, (32, 1)) for span in (0, 4, 5)]
    assert [assert_matches_python(java.read(gray), gray, geometry) for gray in lines] == [
        "blank",
        "blank",
        "read",
    ]


def test_grayscale_conversion_with_alpha_matches_python(java):
    rng = np.random.default_rng(1)
    geometry = open_fake_model(java, Geometry())
    text_mask = 255 - np.asarray(render_line("Wax 47").resize((96, 32)))
    solid = np.pad(np.full((20, 60), 255, np.uint8), ((6, 6), (18, 18)))
    for alpha in (np.full_like(text_mask, 255), text_mask, text_mask // 3, solid, np.zeros_like(text_mask)):
        for _ in range(40):
            levels = rng.choice([0, 20, 128, 235, 255, *rng.integers(0, 256, 3)], rng.integers(1, 5))
            colors = rng.choice(levels, (*text_mask.shape, rng.choice([1, 3]))).astype(np.uint8)
            colors[alpha < 128] = rng.choice(levels)
            pixels = np.dstack([np.broadcast_to(colors, (*text_mask.shape, 3)), alpha])
            assert_matches_python(java.read(pixels), load_grey(pixels), geometry)
    noise = np.dstack([rng.integers(0, 256, (32, 2048, 3), np.uint8), np.full((32, 2048), 255, np.uint8)])
    assert assert_matches_python(java.read(noise), load_grey(noise), geometry) == "read"


@pytest.mark.parametrize("rotation", [0, 90, 180, 270, -90])
def test_camera_frame_box_is_cropped_and_rotated(java, rotation):
    geometry = open_fake_model(java, Geometry())
    frame = np.random.default_rng(2).integers(0, 256, (50, 128), np.uint8)
    # The last row of a camera's plane is shorter than the stride.
    plane = frame.tobytes()[:-28]
    response = java.read(frame[9:, 7:100], plane=plane, stride=128, left=7, top=9, rotation=rotation)
    assert assert_matches_python(response, np.rot90(frame[9:, 7:100], -rotation // 90), geometry) == "read"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"left": 1}, "outside the frame"),
        ({"top": 1}, "outside the frame"),
        ({"top": -1}, "outside the frame"),
        ({"width": 0}, "it is empty"),
        ({"rotation": 45}, "multiple of 90"),
    ],
)
def test_camera_frame_with_invalid_box_raises(java, fields, message):
    open_fake_model(java, Geometry())
    assert message in java.read(np.zeros((8, 8), np.uint8), **fields)["error"]


def test_multiline_check_matches_python(java):
    rng = np.random.default_rng(3)
    geometry = open_fake_model(java, Geometry())
    outcomes = []
    line_image = np.asarray(render_line("Several hazards were assessed, so 38 bags go"))
    for _ in range(120):
        spaced = np.pad(line_image, ((0, rng.integers(0, 12)), (0, 0)), constant_values=255)
        page = np.pad(np.tile(spaced, (rng.integers(1, 9), 1)), rng.integers(0, 90), constant_values=255)
        image = Image.fromarray(page).rotate(rng.normal() * 2, fillcolor=255)
        image = image.resize((np.array(image.size) * rng.choice([0.4, 0.7, 1, 1, 1, 3])).astype(int).tolist())
        gray = np.asarray(image) * rng.uniform(0.05, 1) + rng.integers(
            0, rng.integers(1, 30), image.size[::-1]
        )
        gray = (gray if rng.random() < 0.5 else 255 - gray).clip(0, 255).astype(np.uint8)
        outcomes.append(assert_matches_python(java.read(gray), gray, geometry))
    assert min(outcomes.count("read"), outcomes.count("rejected")) > 20


def test_margin_trimming_matches_python(java):
    rng = np.random.default_rng(4)
    geometry = open_fake_model(java, Geometry())
    for text in rng.choice(["-12.50", "Élan vital.", "i", "7     .", "Several bags"], 200):
        margins = rng.integers(0, [500, 120, 500, 120]) * (rng.random(4) < 0.7)
        gray = add_margins(render_line(text), margins, rng.choice([0, 3, 12]), rng.choice([0, 0.5]))
        for y, x in rng.integers(0, gray.shape, (rng.integers(0, 4), 2)):
            gray[y : y + 2, x : x + 2] = 0
        assert_matches_python(java.read(gray), gray, geometry)


def test_hue_channel_selection_matches_python(java):
    rng = np.random.default_rng(5)
    geometry = open_fake_model(java, Geometry())
    channel_count = 0
    for colors in rng.integers(0, 256, (150, 2, 3)).tolist():
        line = render_line("Wax 47").resize(rng.integers([2, 1], [300, 140]).tolist())
        image = ImageOps.colorize(line, *map(tuple, colors)).convert("RGBA")
        gray = load_grey(image)
        channel_count += not np.array_equal(gray, image.convert("L"))
        assert_matches_python(java.read(np.asarray(image)), gray, geometry)
    assert 10 < channel_count < 100


def test_rotated_line_reads_as_in_python(java):
    recognizer = Recognizer()
    java.open(recognizer.model_path.read_bytes(), "litert")
    for text in ("Invoice total 84.20", "Winter garden", "1", "69"):
        for margins in ((0, 0, 0, 0), (150, 90, 40, 30)):
            for quarter_turns in range(4):
                gray = np.rot90(add_margins(render_line(text), margins), quarter_turns)
                response = java.read(gray)
                expected = recognizer.read(gray)
                assert (response["text"], response["rotation"]) == (expected.text, expected.rotation)
                assert [x for *_, x in response["chars"]] == pytest.approx(
                    [char.x for char in expected.chars], abs=0.1
                )


def test_uncertain_word_is_retried_as_in_python(java, monkeypatch):
    recognizer = Recognizer()
    java.open(recognizer.model_path.read_bytes(), "litert")
    rng = np.random.default_rng(6)
    images = [
        add_margins(render_line(text).resize((int(rng.integers(22, 40)), 9)), (0, 0, 0, 0), noise=12)
        for text in rng.choice(["Winter", "84.20", "GARDEN", "quality"], 40)
    ]
    readings = list(map(recognizer.read, images))
    for gray, expected in zip(images, readings, strict=True):
        response = java.read(gray)
        assert response["text"] == expected.text
        expected_positions = [char.x for char in expected.chars]
        assert [x for *_, x in response["chars"]] == pytest.approx(expected_positions, abs=0.1)
    monkeypatch.setattr("crnn_tf.recognition.orientation._RETRY_MARGINS", ())
    assert [recognizer.read(gray).text for gray in images] != [reading.text for reading in readings]
