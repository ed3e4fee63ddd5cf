"""The pretrained model in Java, on the wheel's LiteRT and on the APK's runtime."""

import re

import numpy as np
import pytest

from crnn_converters.portable import convert_to_portable
from crnn_tf import Recognizer
from crnn_tf.cli import main
from crnn_tf.metrics import score
from crnn_tf.modelfile import ModelFile, ModelInfo
from crnn_tf.pretrained import resolve_model_path
from support.images import render_line
from support.java_core import (
    FAST_START_JVM_FLAGS,
    JavaCore,
    build_custom_geometry_model,
    build_fixed_width_model,
)

pytestmark = pytest.mark.system

TEXTS = [
    "need 1000",
    "47",
    "Hello world",
    "need 1000",
    "the same line reads the same on a phone " * 3,
    "and this one is longer than most of them are",
    "47",
]


def render_pixels(text):
    return np.asarray(render_line(text))


@pytest.mark.parametrize("options", [[], ["--beam-width", "8"], ["--pattern", "[a-z0-9 ]+"]])
def test_java_on_litert_matches_python(java, tmp_path, options):
    model = tmp_path / "packed.tflite"
    rng = np.random.default_rng(0)
    assert main(["pack", "--out", str(model), *options]) == 0
    java.open(model.read_bytes(), "litert")
    recognizer = Recognizer(model)
    for text in TEXTS * 4:
        image = render_line(text)
        gray = np.asarray(image.resize((np.array(image.size) * rng.uniform(0.3, 2)).astype(int).tolist()))
        gray = (gray + rng.normal(0, 40, gray.shape)).clip(0, 255).astype(np.uint8)
        expected = recognizer.read(gray)
        response = java.read(gray)
        assert (response["text"], response["confidence"]) == (
            expected.text,
            pytest.approx(expected.confidence),
        )


@pytest.mark.parametrize("threads", [1, 2])
def test_android_runtime_with_varying_widths_is_stateless(java, threads):
    java.open(resolve_model_path("latin").read_bytes(), "interpreter", threads)
    responses = [java.read(render_pixels(text)) for text in TEXTS]
    # Two runtimes may round differently, and so differ on a low-confidence character.
    expected = [reading.text for reading in Recognizer().read_many(map(render_pixels, TEXTS))]
    assert score(expected, [response["text"] for response in responses]).cer < 0.02
    assert responses[0]["chars"] == responses[3]["chars"]
    assert responses[1]["chars"] == responses[-1]["chars"] != []


def test_android_runtime_delegates_to_xnnpack(tmp_path):
    """Without XNNPACK the text is the same, but inference is over ten times slower."""
    log = tmp_path / "log"
    with log.open("wb") as stderr, JavaCore(stderr=stderr) as java:
        java.open(resolve_model_path("latin").read_bytes(), "interpreter")
        assert java.read(render_pixels("need 1000"))["text"]
    node_counts = re.findall(
        r"Replacing (\d+) out of (\d+) node\(s\) with delegate \(TfLiteXNNPack", log.read_text()
    )
    assert node_counts and all(int(delegated) > int(total) / 2 for delegated, total in node_counts)


def test_android_runtime_with_fixed_width_export_matches_python(java, tmp_path):
    model = tmp_path / "fixed.tflite"
    model.write_bytes(build_fixed_width_model())
    java.open(model.read_bytes(), "interpreter")
    for text in ("need", "47", "10000", "need"):
        expected = Recognizer(model).read(render_pixels(text))
        response = java.read(render_pixels(text))
        assert (response["text"], response["confidence"]) == (
            expected.text,
            pytest.approx(expected.confidence, 1e-2),
        )
    assert "at most 3 times as wide" in java.read(render_pixels(TEXTS[4]))["error"]
    # The delegate's classes link, and fail only at its native library, which requires a phone.
    assert "tensorflowlite_gpu_jni" in java.request("open", model=model.read_bytes(), engine="gpu")["error"]


@pytest.mark.parametrize("widths", [[256], [64, 320]])
def test_android_runtime_with_portable_export_matches_python(java, tmp_path, widths):
    model = tmp_path / "portable.tflite"
    convert_to_portable(ModelFile.read(resolve_model_path("latin")), widths).write(model)
    java.open(model.read_bytes(), "interpreter")
    for text in ("47", "recognition", "2580"):
        expected = Recognizer(model).read(render_pixels(text))
        response = java.read(render_pixels(text))
        assert response["text"] == expected.text == text
        assert response["confidence"] == pytest.approx(expected.confidence, abs=0.05)
        assert [char[2] for char in response["chars"]] == pytest.approx(
            [char.x for char in expected.chars], abs=1
        )


@pytest.mark.parametrize("engine", ["litert", "interpreter"])
def test_java_with_custom_geometry_matches_python(java, tmp_path, engine):
    model = tmp_path / "custom.tflite"
    model.write_bytes(build_custom_geometry_model())
    java.open(model.read_bytes(), engine)
    for text in TEXTS[:3]:
        expected = Recognizer(model).read(render_pixels(text))
        response = java.read(render_pixels(text))
        assert response["text"] == expected.text != ""
        assert [char[2] for char in response["chars"]] == pytest.approx(
            [c.x for c in expected.chars], abs=0.01
        )


def test_open_with_unsupported_model_raises(java):
    pretrained = resolve_model_path("latin").read_bytes()
    invalid_model = ModelFile(b"\0\0\0\0TFL3 invalid", ModelInfo("ab")).to_bytes()
    assert "fixed-width export" in java.request("open", model=pretrained, engine="gpu")["error"]
    assert (
        "LiteRT cannot run"
        in java.request("open", model=invalid_model, engine="interpreter", threads=1)["error"]
    )


@pytest.mark.parametrize("page_size_kb", [4, 16])
def test_open_with_unloadable_runtime_names_large_pages_only_if_present(tmp_path, page_size_kb):
    smaps = tmp_path / "smaps"
    smaps.write_text(f"12c00000-2ac00000 rw-p 0 00:00 0\nSize: 64 kB\nKernelPageSize:   {page_size_kb} kB\n")
    # An empty library path makes the runtime fail to load, as it does with misaligned segments.
    options = [*FAST_START_JVM_FLAGS, f"-Djava.library.path={tmp_path}", f"-Dcrnn.smaps={smaps}"]
    with JavaCore(options) as java:
        model = resolve_model_path("latin").read_bytes()
        error = java.request("open", model=model, engine="interpreter", threads=1)["error"]
    assert "LiteRT cannot be loaded" in error
    assert ("16 KB pages need LiteRT 1.4" in error) == (page_size_kb == 16)
