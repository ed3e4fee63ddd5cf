import numpy as np
import pytest

from crnn_tf import Recognizer
from crnn_tf.runtime import LiteRtModel
from support.fake_model import FakeModel, create_indexed_image
from support.images import add_margins, render_line

TEXT = "Invoice total 84.20"


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer()


@pytest.mark.parametrize("margins", [(0, 0, 0, 0), (400, 0, 250, 0), (150, 90, 40, 30)])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_read_rotated_loose_crop_gives_text_rotation_and_positions(recognizer, rotation, margins):
    upright = add_margins(render_line(TEXT), margins, noise=3, shading=0.2)
    reading = recognizer.read(np.rot90(upright, rotation // 90))
    assert (reading.text, reading.rotation) == (TEXT, rotation)
    expected = np.array([char.x + margins[0] for char in recognizer.read(render_line(TEXT)).chars])
    if rotation in (90, 180):
        expected = upright.shape[1] - expected
    np.testing.assert_allclose([char.x for char in reading.chars], expected, atol=8)


@pytest.mark.parametrize("text", ["1", "7", "69", "SON", "NOW"])
def test_read_short_upright_text_is_not_rotated(recognizer, text):
    reading = recognizer.read(np.asarray(render_line(text))[:, 4:-4])
    assert (reading.text, reading.rotation) == (text, 0)


def test_read_without_retry_keeps_an_upside_down_line_unrotated():
    assert Recognizer(retry=False).read(render_line(TEXT).rotate(180)).rotation == 0


def test_read_confident_line_runs_model_once(recognizer, monkeypatch):
    shapes = []
    log_probs = LiteRtModel.log_probs
    monkeypatch.setattr(
        LiteRtModel, "log_probs", lambda self, line: shapes.append(line.shape) or log_probs(self, line)
    )
    recognizer.read(render_line(TEXT))
    assert len(shapes) == 1


def test_read_upside_down_line_applies_constraint_and_places_alternatives():
    reading = Recognizer(pattern=r"[A-Za-z ]+[\d.,]+", n_best=2).read(render_line(TEXT).rotate(180))
    assert (reading.text, reading.rotation) == (TEXT, 180)
    assert [alternative.rotation for alternative in reading.alternatives] == [180]


class SequenceModel(FakeModel):
    """Emits the next of `lines` at each call, and records the input widths."""

    def __init__(self, lines, characters="abc"):
        super().__init__(characters, lines)
        self.pending_lines = iter(lines)
        self.widths = []

    def log_probs(self, line):
        self.widths.append(line.shape[1])
        self.lines = [next(self.pending_lines)]
        return super().log_probs(np.zeros_like(line))


UNCERTAIN = ["a", {"b": 0.4, "c": 0.35, "a": 0.25}]
BETTER = ["a", {"c": 0.6, "b": 0.4}]
UPSIDE_DOWN = "c"


@pytest.mark.parametrize(
    ("retries", "expected"),
    [
        (["ac"], "ac"),
        ([BETTER, UNCERTAIN, UNCERTAIN], "ac"),
        ([BETTER, "aa"], "aa"),
        (["", UNCERTAIN, UNCERTAIN], "ab"),
    ],
    ids=["first is certain", "first is best", "second is certain", "none is better"],
)
def test_read_uncertain_word_takes_most_probable_margins(retries, expected):
    model = SequenceModel([UNCERTAIN, UPSIDE_DOWN, *retries])
    assert Recognizer(model).read(create_indexed_image(0)).text == expected
    assert len(model.widths) == 2 + len(retries)


@pytest.mark.parametrize(("rotated_text", "rotation"), [("abc", 180), ("bqb", 0)])
def test_read_text_that_reads_both_ways_needs_more_evidence_to_rotate(rotated_text, rotation):
    upright = [{"a": 0.6, "c": 0.4}, {"b": 0.6, "q": 0.4}, {"c": 0.6, "a": 0.4}]
    model = SequenceModel([upright, rotated_text, *[upright] * 3], "abcq")
    assert Recognizer(model).read(create_indexed_image(0)).rotation == rotation


def test_read_with_added_margins_gives_positions_in_original_image():
    retried, direct = (
        Recognizer(SequenceModel(lines)).read(create_indexed_image(0, width=128))
        for lines in ([UNCERTAIN, UPSIDE_DOWN, "ac"], ["ac"])
    )
    # The margin is 5 pixels on each side.
    expected = [char.x * 138 / 128 - 5 for char in direct.chars]
    assert [char.x for char in retried.chars] == pytest.approx(expected, abs=0.1)


def test_read_uncertain_long_line_is_not_retried():
    model = SequenceModel([UNCERTAIN * 11, UPSIDE_DOWN])
    assert Recognizer(model).read(create_indexed_image(0, width=400)).text == "ab" * 11
