import numpy as np
import pytest
from PIL import Image

from crnn_tf.errors import MultilineImageError
from crnn_tf.images import check_single_line
from support.label_files import render_line_array, render_paragraph_array


def stack_lines(*lines, margin=10):
    width = max(line.shape[1] for line in lines)
    rows = [np.pad(line, [(0, 0), (0, width - line.shape[1])], constant_values=255) for line in lines]
    return np.pad(np.vstack(rows), margin, constant_values=255)


def render_dot_matrix():
    dots = np.asarray(Image.fromarray(render_line_array("BUS 42 EAST", 11))) < 128
    y, x = np.mgrid[-5.5:6, -5.5:6]
    return (np.kron(dots, np.hypot(x, y) < 4) * 255).astype(np.uint8)


PAGE = render_paragraph_array(25)
PAGES = {
    "page": PAGE,
    "light on dark": 255 - PAGE,
    "skewed": np.asarray(Image.fromarray(PAGE).rotate(3, Image.Resampling.BILINEAR, fillcolor=255)),
    "unevenly lit": (PAGE * np.linspace(0.4, 1, len(PAGE))[:, None]).astype(np.uint8),
    "paragraph": render_paragraph_array(4, shape=(160, 450)),
    "nearly empty": render_paragraph_array(2),
    "large": render_paragraph_array(20, 60, (2600, 1500)),
    "illustrated": np.vstack([np.random.default_rng(0).integers(0, 256, (600, 700), np.uint8), PAGE]),
}
LINE = render_line_array("Some words on a large sign", 60)
LINES = {
    "line": render_line_array(),
    "large": render_line_array("EXIT 5", 400),
    "wide margins": stack_lines(LINE, margin=400),
    "two rows": stack_lines(render_line_array("AB 12", 60), render_line_array("CDE 3", 60)),
    "plate": stack_lines(
        render_line_array("GARDEN STATE USA", 22),
        render_line_array("SEB 852", 60),
        render_line_array("Sample slogan goes here", 18),
    ),
    "neighbours": np.vstack([LINE[35:], LINE, LINE[:50]]),
    "dot matrix": render_dot_matrix(),
    "blank": np.full((500, 500), 200, np.uint8),
    "noise": np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8),
    "sliver": np.zeros((40_000, 60), np.uint8),
}


@pytest.mark.parametrize("name", PAGES)
def test_check_single_line_page_raises(name):
    with pytest.raises(MultilineImageError, match="reads one line at a time"):
        check_single_line(PAGES[name])


@pytest.mark.parametrize("name", LINES)
def test_check_single_line_single_line_passes(name):
    assert check_single_line(LINES[name]) is None
