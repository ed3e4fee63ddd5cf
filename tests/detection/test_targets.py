import numpy as np
import pytest

from crnn_tf.detection.targets import merge_words, render_targets
from support.pages import create_line


def test_merge_words_narrow_gaps_give_one_line_in_any_order():
    words = [create_line(left, 50, 60).polygon for left in (140, 0, 70)]
    (line,) = merge_words(words)
    np.testing.assert_allclose(line[:4], [(0, 40), (65, 40), (135, 40), (200, 40)])


@pytest.mark.parametrize(
    "second", [create_line(85, 50, 60), create_line(70, 65, 60), create_line(70, 50, 60, height=40)]
)
def test_merge_words_wide_gap_offset_or_other_height_gives_two_lines(second):
    assert len(merge_words([create_line(0, 50, 60).polygon, second.polygon])) == 2


def test_merge_words_closed_circle_keeps_every_word():
    angles = np.radians(np.arange(0, 360, 15))
    words = [
        create_line(200 * np.sin(a), -200 * np.cos(a), 45, degrees=np.degrees(a) + 7.5).polygon
        for a in angles
    ]
    (line,) = merge_words(words)
    assert len(line) == 2 * (len(words) + 1)


def test_render_targets_ignored_and_tiny_text_have_zero_weight():
    ignored, tiny = create_line(8, 20, 40).polygon, create_line(8, 50, 40, height=4).polygon
    weights = render_targets(64, 64, [tiny], [ignored])[:, :, 10:]
    assert weights[4:6, 3:11].max() == weights[12, 3:11].max() == 0
    assert weights[9].min() == 1


def test_render_targets_line_outside_the_input_renders_nothing():
    targets = render_targets(64, 96, [create_line(-200, -50, 100).polygon, create_line(200, 30, 100).polygon])
    assert targets.shape == (16, 24, 14)
    assert not targets[:, :, :10].any()


@pytest.mark.parametrize("degrees", [0, 90])
def test_render_targets_narrow_line_gets_a_square_core_and_more_weight(degrees):
    digit, word = (create_line(32, 32, length, degrees=degrees).polygon for length in (5, 200))
    digit_targets, word_targets = (render_targets(64, 64, [polygon]) for polygon in (digit, word))
    # The core is 0.4 of the line's 20 pixels on each side, and a score covers 2x2 pixels.
    assert digit_targets[:, :, :4].sum() == pytest.approx(16, abs=2.5)
    digit_weight, word_weight = (
        targets[:, :, 10:][targets[:, :, :4] == 1].mean() for targets in (digit_targets, word_targets)
    )
    assert digit_weight > 2 * word_weight
