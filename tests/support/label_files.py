"""Helpers that write small images and label files, and load them back."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from crnn_tf.data import load_samples


def render_line_array(text="Total 12.50", size=24):
    """Render black text on white in Pillow's bundled font."""
    font = ImageFont.load_default(size)
    image = Image.new("L", (int(font.getlength(text)) + size // 2, size * 4 // 3), 255)
    ImageDraw.Draw(image).text((size // 4, 0), text, 0, font)
    return np.asarray(image)


def render_paragraph_array(line_count, size=20, shape=(900, 700)):
    page = np.full(shape, 255, np.uint8)
    for row in range(line_count):
        line = render_line_array(f"Dear reader, here goes sentence {row} of a page", size)[:, : shape[1] - 20]
        top = size + row * size * 3 // 2
        page[top : top + len(line), 20 : 20 + line.shape[1]] = line
    return page


def write_file(path, content):
    """Write `content`, which is text, bytes or an array of pixels, to `path`."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def create_flat_image(level):
    """Return a uniform image, which a test identifies by its gray `level`."""
    return np.full((8, 16), level, np.uint8)


def load_gray_levels(path, **options):
    return [int(sample.load()[0, 0]) for sample in load_samples(path, **options)]


def list_samples(path, **options):
    return [(sample.name, sample.text) for sample in load_samples(path, **options)]
