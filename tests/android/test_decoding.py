"""For the same model output, Java's result equals Python's with every decoder."""

import dataclasses
import re
from types import SimpleNamespace

import numpy as np
import pytest

from crnn_tf import Recognizer
from crnn_tf.decoder import Decoder, build_language_model, serialization
from crnn_tf.decoder.constraints.frame_filter import CONFUSABLE_GROUPS
from crnn_tf.metrics import PROTOCOLS, score
from crnn_tf.modelfile import ModelFile, ModelInfo
from crnn_tf.preprocess import Geometry
from crnn_tf.text import homoglyphs, to_visual
from support.ctc_paths import build_log_probs, interleave_blanks, normalize_log_probs

pytestmark = pytest.mark.system

FRAME_COUNT = 48
IMAGE = np.tile(np.arange(FRAME_COUNT * 4 - 2, dtype=np.uint8), (32, 1))
LATIN = ("ltr", " -.01ENWdenow\u0301\u0323é😀", ["need", "www", "1000", "new end", "Wé-01", "no. 10", "😀 e"])
ARABIC = ("rtl", " ().12ab\u064eابمא١", ["اب 12", "باب (ab)", "م\u064eا ١", "12.1 אב", "ab", "مم"])
DECODERS = {
    "greedy": {},
    "beam": {"beam_width": 5},
    "wide beam": {"beam_width": 40},
    "paths": {"beam_width": 6, "merge_paths": False},
    "length penalty": {"beam_width": 8, "length_penalty": 0.7},
    "allowed": {"allowed": "012. "},
    "pattern": {"pattern": r"\D+ \d{1,2}|\d*", "tolerance": 12.0},
    "separators": {"pattern": r"\w+( \d+)?", "separators": "-.(😀"},
    "narrow pattern": {"pattern": r"\w+", "beam_width": 1, "tolerance": 4.0},
    "lexicon": {"lexicon": ...},
    "words": {"words": ..., "ignore_case": True, "tolerance": 60.0},
    "language model": {"lm": ...},
    "everything": {"lm": ..., "words": ..., "lm_weight": 0.9, "insertion_bonus": -0.4, "merge_paths": False},
}


def build_model_file(info, **options):
    calibrations = {
        serialization.CALIBRATION: b'{"slope": 0.8, "intercept": -0.3, "share_slope": 0.1}',
        serialization.LM_CALIBRATION: b'{"slope": 1.2, "intercept": 0.4, "share_slope": 0.6}',
    }
    decoder = serialization.StoredDecoder().build(info.charset.symbols, 0, info.direction, **options)
    return ModelFile(
        b"\0\0\0\0TFL3", info, serialization.StoredDecoder().replace_decoder(decoder) | calibrations
    )


class RecognizerPair:
    """A Java and a Python recognizer on one model file, with the model's output supplied by the test."""

    def __init__(self, java, file):
        self.java = java
        self.model = SimpleNamespace(info=file.info, attachments=file.attachments)
        self.python = Recognizer(self.model)
        java.open(file.to_bytes())

    def read(self, log_probs, image=IMAGE, **options):
        # As in Java's fake engine, a retry at another width gets an output with no text.
        width = self.model.info.geometry.get_input_width(*image.shape)
        self.model.log_probs = lambda line: log_probs if line.shape[1] == width else np.zeros_like(log_probs)
        expected = self.python.read(image, **options)
        response = self.java.read(image, log_probs=log_probs.tobytes(), **options)
        assert (response["text"], response["fits"]) == (expected.text, expected.fits)
        assert response["confidence"] == pytest.approx(expected.confidence, abs=1e-9)
        if free := expected.unconstrained:
            assert response["unconstrained"] == [free.text, pytest.approx(free.confidence, abs=1e-9)]
        assert ("unconstrained" in response) != expected.fits
        assert [char[0] for char in response["chars"]] == [char.text for char in expected.chars]
        np.testing.assert_allclose(
            [c[1:] for c in response["chars"]], [c[1:] for c in expected.chars], atol=1e-6
        )
        return expected


def build_confident_output(text, symbols):
    return build_log_probs(interleave_blanks(text) + ["_"] * (FRAME_COUNT - 2 * len(text)), symbols)


def build_noisy_output(text, symbols, rng):
    """Half of the outputs are rounded, so that they tie as often as an int8 model's."""
    logits = rng.normal(size=(FRAME_COUNT, len(symbols))) * rng.choice([0.5, 1.5, 3])
    logits += (build_confident_output(text, symbols) > -1) * rng.choice([4, 7, 12])
    return normalize_log_probs(np.exp(logits.round() if rng.random() < 0.5 else logits)).astype(np.float32)


@pytest.mark.parametrize("script", [LATIN, ARABIC], ids=["latin", "arabic"])
@pytest.mark.parametrize("decoder", DECODERS)
def test_decoder_on_noisy_output_matches_python(java, script, decoder):
    direction, characters, texts = script
    rng = np.random.default_rng(0)
    info = ModelInfo(characters + "ב" * (direction == "rtl"), direction=direction)
    script_options = {
        "lexicon": texts,
        "words": texts,
        "lm": build_language_model(texts[1:], 3, direction=direction),
    }
    options = {
        name: script_options[name] if value is ... else value for name, value in DECODERS[decoder].items()
    }
    pair = RecognizerPair(java, build_model_file(info, **options))
    lines = [to_visual(rng.choice([*texts, ""]), direction) for _ in range(80)]
    assert len({pair.read(build_noisy_output(line, info.charset.symbols, rng)).text for line in lines}) > 2
    pair.read(build_confident_output("", info.charset.symbols), np.zeros_like(IMAGE))


@pytest.mark.parametrize("decoder", ["greedy", "beam", "paths"])
def test_decoder_preserves_repeated_characters(java, decoder):
    info = ModelInfo(LATIN[1])
    pair = RecognizerPair(java, build_model_file(info, **DECODERS[decoder]))
    for text in ("need", "1000", "www", "e" * 24):
        assert pair.read(build_confident_output(text, info.charset.symbols)).text == text


@pytest.mark.parametrize(
    ("geometry", "frame_count"),
    [
        (Geometry(lost_frames=1), 47),
        (Geometry(height=48, frame_width=8), 36),
        (Geometry(height=28, min_width=256, lost_frames=2), 62),
    ],
)
def test_frame_count_follows_geometry(java, geometry, frame_count):
    """An extra frame would be decoded as zeros, and a missing one would overflow the output buffer."""
    info = ModelInfo(LATIN[1], geometry)
    log_probs = build_log_probs(["n", *"_" * (frame_count - 2), "o"], info.charset.symbols)
    assert RecognizerPair(java, build_model_file(info)).read(log_probs).text == "no"


@pytest.mark.parametrize("direction", ["ltr", "rtl"])
def test_bidi_reordering_with_marks_matches_python(java, direction):
    characters = " \u00a0abe12١٢ابאב𐤀()[]<>«».,:+-%$/"
    characters += "\u064e\u0651\u05b4\u0301\u0323\u0653\u200c\u200f\u2067\u1100\u1161"
    rng = np.random.default_rng(1)
    info = ModelInfo(characters, direction=direction)
    pair = RecognizerPair(java, build_model_file(info))
    for _ in range(1000):
        alphabet = rng.choice(list(characters), rng.integers(2, 12))
        pair.read(
            build_confident_output("".join(rng.choice(alphabet, rng.integers(1, 14))), info.charset.symbols)
        )


@pytest.mark.parametrize("options", [{}, {"pattern": ".*"}], ids=["unconstrained", "constrained"])
def test_homoglyph_resolution_matches_python(java, options):
    groups = homoglyphs._GROUPS.split()
    letters = "".join(groups) + "LУЖΩ"
    rng = np.random.default_rng(4)
    info = ModelInfo(letters + " 1")
    pair = RecognizerPair(java, build_model_file(info, **options))
    changed_count = 0
    for _ in range(600):
        alphabet = [*rng.choice(groups), *rng.choice(list(letters), 2), *" 1"]
        text = "".join(rng.choice(alphabet, rng.integers(1, 10))).strip()
        changed_count += pair.read(build_confident_output(text, info.charset.symbols)).text != text
    assert changed_count == 0 if options else changed_count > 100


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_scores_match_python(java, protocol):
    rng = np.random.default_rng(2)
    pieces = [*"aAbß1 \t\u00a0.éİſﬁ²😀ב", "e\u0301", "SS"]
    for _ in range(30):
        pairs = [["".join(rng.choice(pieces, rng.integers(0, 5))) for _ in "ab"] for _ in range(40)]
        expected = score(*zip(*pairs, strict=True), protocol)
        response = java.request("score", pairs=pairs, protocol=protocol.upper())
        assert response == {"lines": expected.lines, "accuracy": expected.accuracy, "cer": expected.cer}


def test_constraint_on_each_pair_of_characters_matches_python(java):
    """Covers every look-alike and decimal mark, so that the two lists of them cannot differ."""
    characters = "".join(CONFUSABLE_GROUPS) + ".,i "
    info = ModelInfo(characters)
    corrected_count = 0
    for target in characters.strip():
        pair = RecognizerPair(java, build_model_file(info, pattern=f"{re.escape(target)}?"))
        for seen in characters:
            frames = [{target: 1e-4, seen: 1}] + ["_"] * (FRAME_COUNT - 1)
            corrected_count += pair.read(build_log_probs(frames, info.charset.symbols)).text == target
    assert corrected_count == sum(len(group) ** 2 for group in CONFUSABLE_GROUPS) + len(".,i")
    for seen in characters:
        frames = [{seen: 1, "_": 0.05}] + ["_"] * (FRAME_COUNT - 1)
        assert pair.read(build_log_probs(frames, info.charset.symbols)).fits == (seen not in ".,")


def test_named_decoders_match_python(java):
    _, characters, texts = LATIN
    file = build_model_file(ModelInfo(characters), allowed="01")
    symbols = file.info.charset.symbols
    attachments = file.attachments
    decoders = {
        "joined": Decoder(symbols, pattern=r"\w+", separators="-"),
        "prose": Decoder(symbols, lm=build_language_model(texts, 3)),
        "plain": Decoder(symbols, beam_width=None),
    }
    for name, decoder in decoders.items():
        attachments = serialization.StoredDecoder(attachments, name=name).replace_decoder(decoder)
    pair = RecognizerPair(java, dataclasses.replace(file, attachments=attachments))
    output = build_confident_output("Wé-01", symbols)
    assert [pair.read(output, decoder=name).text for name in ("joined", None, "plain")] == [
        "Wé01",
        "",
        "Wé-01",
    ]
    rng = np.random.default_rng(4)
    for name in [None, *decoders] * 10:
        pair.read(build_noisy_output(rng.choice(texts), symbols, rng), decoder=name)
    assert "no decoder named date; it has [joined, plain, prose]" in java.read(IMAGE, decoder="date")["error"]


def test_decoder_on_nan_output_raises(java):
    java.open(build_model_file(ModelInfo("ab")).to_bytes())
    assert (
        "NaN" in java.read(IMAGE, log_probs=np.full((FRAME_COUNT, 3), np.nan, np.float32).tobytes())["error"]
    )


def test_open_with_corrupt_model_reports_cause(java):
    file = ModelFile(b"\0\0\0\0TFL3 weights", ModelInfo("ab"))
    content = file.to_bytes()
    unordered = ModelInfo("ab", Geometry(widths=(128, 64)))
    for message, corrupt in [
        ("not a .tflite", b""),
        ("not a .tflite", b"a photo, picked by mistake"),
        ("no readable crnn-tf metadata", file.graph),
        ("no readable crnn-tf metadata", content[:-30]),
        ("no readable crnn-tf metadata", content.replace(b'"ab"', b'"ba"')),
        ("checksum", content.replace(b"weights", b"Weights")),
        ("no frames", ModelFile(file.graph, ModelInfo("ab", Geometry(lost_frames=16))).to_bytes()),
        ("must be increasing", ModelFile(file.graph, unordered).to_bytes()),
        (
            "upgrade",
            dataclasses.replace(file, attachments={"crnn.json": b'{"format_version": 99}'}).to_bytes(),
        ),
        (
            "beam_width",
            dataclasses.replace(file, attachments={serialization.SETTINGS: b'{"beam_width":0}'}).to_bytes(),
        ),
    ]:
        assert message in java.request("open", model=corrupt, engine="fake")["error"]


@pytest.mark.parametrize("name", [serialization.CONSTRAINT, serialization.LM])
def test_corrupt_decoder_table_is_rejected_or_decodes(java, name):
    rng = np.random.default_rng(3)
    info = ModelInfo("abc")
    file = build_model_file(info, lexicon=["ab", "cab"], lm=build_language_model(["ab", "cab"], 3))
    output = build_noisy_output("cab", info.charset.symbols, rng).tobytes()
    rejected_count = 0
    words = np.frombuffer(file.attachments[name], "<i4")
    for index in range(len(words)):
        for value in (-1, 0, 3, 2**31 - 1):
            table = np.concatenate([words[:index], np.int32([value]), words[index + 1 :]]).tobytes()
            corrupt = dataclasses.replace(file, attachments={**file.attachments, name: table})
            if error := java.request("open", model=corrupt.to_bytes(), engine="fake").get("error"):
                assert error.startswith(name)
                rejected_count += 1
            else:
                assert "text" in java.read(IMAGE, log_probs=output)
    assert rejected_count > len(words)
