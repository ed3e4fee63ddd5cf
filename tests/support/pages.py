"""Line geometry and rendered pages for the detection and page tests."""

import json
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from crnn_tf.detection.postprocess import DetectedLine

RECEIPT_ROWS = (
    ("Green Valley Market",),
    ("Orange soda", "4.25"),
    ("Brown bread", "2.80"),
    ("Cheddar cheese", "13.75"),
    ("Total", "20.80"),
)
RECEIPT_TEXT = "\n".join(" ".join(row) for row in RECEIPT_ROWS)


def create_line(left, y, length, height=20.0, degrees=0.0, uprightness=1.0):
    """Return a straight line whose centerline starts at (`left`, `y`), rotated clockwise about that point."""
    points = np.array([[0, length], [0, length]]) + 1j * height / 2 * np.array([[-1], [1]])
    points = points * np.exp(1j * np.radians(degrees)) + complex(left, y)
    top, bottom = points.view(np.float64).reshape(2, 2, 2)
    return DetectedLine(top, bottom, 1.0, uprightness, height, length)


def warp_lines(lines, degrees, perspective):
    def warp(points):
        values = points @ (1, 1j) / (1 + points @ perspective) * np.exp(1j * np.radians(degrees))
        return np.column_stack((values.real, values.imag))

    return [replace(line, top=warp(line.top), bottom=warp(line.bottom)) for line in lines]


def create_column(left, top, count, width=300):
    return [
        create_line(left, top + 26 * index, width * (0.4 if index % 6 == 5 else 1)) for index in range(count)
    ]


def render_page(size, items, font_size=24):
    """Render black `(x, y, text)` items on a white grayscale image of `size` (width, height)."""
    image = Image.new("L", size, 255)
    for x, y, text in items:
        ImageDraw.Draw(image).text((x, y), text, 0, ImageFont.load_default(font_size))
    return image


def render_receipt(font_size=24):
    items = [
        (font_size * (1 + 12 * column), font_size * (1 + 1.5 * row), text)
        for row, texts in enumerate(RECEIPT_ROWS)
        for column, text in enumerate(texts)
    ]
    return render_page((18 * font_size, 10 * font_size), items, font_size)


def write_pages(directory, seeds):
    """Write distinct receipts with PaddleOCR word boxes, one for each seed."""
    directory.mkdir()
    font = ImageFont.load_default(18)
    rows = []
    for index, seed in enumerate(seeds):
        image = Image.new("L", (240, 160), 255 - seed)
        draw = ImageDraw.Draw(image)
        boxes = []
        for row, texts in enumerate(RECEIPT_ROWS):
            x, y = 10 + seed, 8 + 28 * row
            for word in texts[0].split():
                draw.text((x, y), word, 0, font)
                right = x + draw.textlength(word, font)
                points = [[x, y + 2], [right, y + 2], [right, y + 21], [x, y + 21]]
                boxes.append({"transcription": word, "points": points})
                x = right + 6
        image.save(directory / f"{index}.png")
        rows.append(f"{index}.png\t{json.dumps(boxes)}\n")
    (directory / "Label.txt").write_text("".join(rows))
    return directory
