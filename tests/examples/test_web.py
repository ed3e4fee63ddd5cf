"""examples/web in headless Chromium. Chromium and npm must be on PATH."""

import io
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from PIL import Image

from crnn_converters.portable import convert_to_portable
from crnn_tf import Recognizer
from crnn_tf.modelfile import ModelFile
from crnn_tf.pretrained import resolve_model_path
from support.images import render_line
from support.web_example import drop_file, open_web_example, wait_for_result

pytestmark = pytest.mark.system

SOURCE = ModelFile.read(resolve_model_path("latin"))
CAMERA_TEXT = "25803614"


def encode_png(image):
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def write_camera_video(path):
    """Write one YUV 4:2:0 frame with a line in its middle, and other text that the page must crop away."""
    frame = Image.new("L", (240, 180), 255)
    for text, top in (("above", 20), (CAMERA_TEXT, 74), ("below", 130)):
        frame.paste(render_line(text), (50, top))
    luma = frame.resize((480, 360)).tobytes()
    path.write_bytes(b"YUV4MPEG2 W480 H360 F5:1 Ip C420jpeg\nFRAME\n" + luma + b"\x80" * (len(luma) // 2))


def build_portable_file(**info_changes):
    info = msgspec.structs.replace(SOURCE.info, **info_changes)
    return convert_to_portable(replace(SOURCE, info=info), [128, 256])


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    directory = tmp_path_factory.mktemp("web")
    write_camera_video(directory / "camera.y4m")
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={directory / 'camera.y4m'}",
    ]
    with open_web_example(directory, build_portable_file(), flags) as page:
        yield page


@pytest.fixture
def second_page(page):
    with page.context.new_page() as second_page:
        second_page.set_default_timeout(120_000)
        yield second_page


@pytest.mark.parametrize(("text", "scale"), [("47", 1), ("recognition", 5), ("2580", 0.7)])
def test_drop_at_any_size_matches_python(page, text, scale):
    image = render_line(text)
    image = image.resize([round(size * scale) for size in image.size]).convert("RGB")
    result = drop_file(page, encode_png(image))
    assert result["text"] == Recognizer().read(image).text == text
    assert result["status"].startswith("Confidence ")


@pytest.mark.parametrize("text_level", [0, 255])
def test_drop_text_on_transparency_is_recognized(page, text_level):
    alpha = 255 - np.asarray(render_line("Total"))
    image = Image.fromarray(np.dstack([np.full_like(alpha, text_level), alpha]))
    assert drop_file(page, encode_png(image))["text"] == "Total"


def test_drop_blank_image_shows_no_text(page):
    result = drop_file(page, encode_png(Image.new("L", (90, 30), 200)))
    assert result == {"text": "", "status": "No text. The image must be one cropped line.", "error": ""}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"not an image", "decoded"), (encode_png(Image.new("L", (90, 10))), "at most 8 times as wide")],
    ids=["invalid", "too wide"],
)
def test_drop_unreadable_file_shows_name_and_cause(page, content, cause):
    result = drop_file(page, content, "<i>scan.png")
    assert result["text"] == "" and result["error"].startswith("<i>scan.png: ") and cause in result["error"]


def test_file_picker_recognizes_image(page):
    file = {"name": "line.png", "mimeType": "image/png", "buffer": encode_png(render_line("need"))}
    page.set_input_files("#picker", file)
    page.locator("#text").get_by_text("need", exact=True).wait_for()


def test_camera_recognizes_visible_box_and_is_released_on_stop(page):
    for _ in range(2):
        assert drop_file(page, encode_png(render_line("47")))["text"] == "47"
        page.get_by_text("Start camera").click()
        page.locator("#text").get_by_text(CAMERA_TEXT, exact=True).wait_for()
        stream = page.evaluate_handle("document.querySelector('video').srcObject")
        page.get_by_text("Stop camera").click()
        assert not stream.evaluate("stream => stream.active")


def test_page_requests_only_its_own_origin(page):
    urls = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert any(url.endswith(".wasm") for url in urls) and all(url.startswith(page.url) for url in urls)


def load_page_with_model(page, url, **info_changes):
    file = build_portable_file(**info_changes)
    page.route("**/model.tflite", lambda route: route.fulfill(body=file.to_bytes()))
    page.goto(url)
    assert wait_for_result(page)["status"] == "Ready"


def test_recognized_markup_stays_text(page, second_page):
    # Swapping classes makes the model emit markup for an easy line.
    characters = SOURCE.info.characters.translate(str.maketrans("258<b>", "<b>258"))
    load_page_with_model(second_page, page.url, characters=characters)
    assert drop_file(second_page, encode_png(render_line("25847")))["text"] == "<b>47"
    assert second_page.locator("#text *").count() == 0


def test_model_with_stretch_percent_widens_the_line(page, second_page):
    geometry = SOURCE.info.geometry.with_stretch(150)
    load_page_with_model(second_page, page.url, geometry=geometry)
    drop_file(second_page, encode_png(Image.new("L", (100, 32))))
    assert second_page.locator("#crop").get_attribute("width") == str(geometry.get_input_width(32, 100))


@pytest.mark.parametrize(
    ("pattern", "advice"), [("**/model.tflite", "--kind portable"), ("**/node_modules/**", "npm install")]
)
def test_missing_file_shows_the_command_that_creates_it(page, second_page, pattern, advice):
    second_page.route(pattern, lambda route: route.fulfill(status=404))
    second_page.goto(page.url)
    assert advice in wait_for_result(second_page)["error"]
    assert second_page.locator("#camera").is_disabled()
