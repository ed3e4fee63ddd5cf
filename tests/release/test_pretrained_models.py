"""Failures that users of other recognizers report, tried on the real models from file to text."""

import string

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from crnn_tf import Recognizer
from crnn_tf.data.synth import Synthesizer, SynthSettings
from crnn_tf.metrics import score
from crnn_tf.pretrained import DEFAULT_DETECTOR, resolve_model_path
from support.images import render_line
from support.pretrained_models import PRETRAINED_MODELS
from support.tflite_metadata import read_tensor_metadata

HANDWRITING_MODEL = "latin-handwriting"
SENTENCE = (
    "Every morning the baker opens his shop at 6 and sells 250 loaves before the first train leaves town."
)
LINE = np.asarray(render_line("Total due 47"))
INVERTED = 255 - LINE


@pytest.fixture(scope="module", params=PRETRAINED_MODELS)
def recognizer(request):
    return Recognizer(request.param)


@pytest.mark.parametrize(
    "pixels",
    [
        pytest.param(LINE // 12 + 200, id="faint"),
        pytest.param(INVERTED, id="light on dark"),
        pytest.param(LINE.astype(np.uint16) * 2 + 9000, id="a small part of 16 bits"),
        pytest.param(np.dstack([np.zeros_like(INVERTED), INVERTED]), id="dark on transparency"),
        pytest.param(np.dstack([np.full_like(INVERTED, 255), INVERTED]), id="light on transparency"),
    ],
)
def test_pretrained_model_is_invariant_to_contrast_and_polarity(recognizer, pixels, tmp_path):
    Image.fromarray(pixels).save(tmp_path / "line.png")
    text = recognizer.read(tmp_path / "line.png").text
    assert text == recognizer.read(LINE).text and text.replace(" ", "") == "Totaldue47"


@pytest.mark.parametrize("name", sorted(set(PRETRAINED_MODELS) - {HANDWRITING_MODEL}))
def test_pretrained_model_for_print_reads_narrow_spaces(name):
    assert Recognizer(name).read(LINE).text == "Total due 47"


def test_pretrained_model_long_line_matches_its_parts(recognizer):
    arguments = SENTENCE.split()
    parts = [" ".join(arguments[start : start + 3]) for start in range(0, len(arguments), 3)]
    long, short = (
        score(texts, [recognizer.read(render_line(text)).text for text in texts]).cer
        for texts in ([SENTENCE], parts)
    )
    assert len(SENTENCE) == 100 and long <= min(short + 0.01, 0.02)


def test_pretrained_model_keeps_double_letters_in_wide_line(recognizer):
    assert recognizer.read(render_line("we need 1000 " * 12)).text.count("need 1000") == 12


@pytest.mark.parametrize("name", [*PRETRAINED_MODELS, DEFAULT_DETECTOR])
def test_pretrained_file_has_signature_and_standard_metadata(name):
    path = resolve_model_path(name)
    assert list(Interpreter(str(path)).get_signature_list()) == ["serving_default"]
    assert read_tensor_metadata(path.read_bytes())["serving_default"][0] == ["pixels"]


@pytest.mark.parametrize(
    ("settings", "min_accuracy"),
    [
        ({"styles": {"segment": 1}, "patterns": (r"\d{1,3}\.\d",)}, 0.7),
        ({"styles": {"clean": 1}, "patterns": ("Łódź|zł|București|Győr|Příliš|Rīga|Çarşı|Cảm ơn",)}, 0.6),
    ],
    ids=["segment display", "accented letters"],
)
def test_default_model_reads_displays_and_accented_letters(settings, min_accuracy):
    synthesizer = Synthesizer(SynthSettings(blank=0, **settings))
    rng = np.random.default_rng(0)
    images, texts = zip(*(synthesizer.render_line(rng) for _ in range(40)), strict=True)
    readings = Recognizer().read_many(images)
    assert score(texts, [reading.text for reading in readings]).accuracy >= min_accuracy


def test_large_word_list_corrects_prediction():
    letters = np.random.default_rng(0).choice(list(string.ascii_lowercase), (100_000, 6))
    recognizer = Recognizer(words=["hello", "world", *map("".join, letters)])
    assert recognizer.read(render_line("Hello wor1d")).text == "Hello world"
