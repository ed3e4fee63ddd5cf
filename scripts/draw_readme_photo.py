"""Remakes docs/receipt.jpg, the README's figure: `make readme-photo`. It needs the train extra.

It renders a receipt on a wooden table, and puts what `crnn ocr` draws beside what it prints.
"""

import contextlib
import io
import tempfile
from pathlib import Path

import cv2
import fontpkg_oswald
import fontpkg_roboto_mono
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from crnn_tf.cli import main

OUTPUT_PATH = Path(__file__).parents[1] / "docs/receipt.jpg"
PHOTO_SIZE = (1210, 1100)
PAPER_SIZE = (760, 1040)
PAPER_CORNERS = ((330, 50), (995, 143), (935, 1060), (180, 968))
FIGURE_SIZE = (1280, 640)
HEADER = ("48 Harbor Street", "2026-03-14 08:42 Order 1207")
ITEMS = {"Sourdough loaf": 6.50, "Almond croissant": 4.25, "Café crème": 3.80, "Orange juice": 4.10}
TAX_RATE = 0.08


def load_font(package_root: Path, size: int) -> ImageFont.FreeTypeFont:
    path = min(path for path in Path(package_root).rglob("*.ttf") if "italic" not in path.name.lower())
    return ImageFont.truetype(path, size)


def render_receipt() -> NDArray[np.float32]:
    paper = Image.new("L", PAPER_SIZE, 244)
    draw = ImageDraw.Draw(paper)
    font = load_font(fontpkg_roboto_mono.ROOT, 38)
    left, center, right = 60, PAPER_SIZE[0] // 2, PAPER_SIZE[0] - 60
    draw.text((center, 110), "CORNER BAKERY", 30, load_font(fontpkg_oswald.ROOT, 80), "mm")
    for index, text in enumerate(HEADER):
        draw.text((center, 215 + 58 * index), text, 45, font, "mm")
    subtotal = sum(ITEMS.values())
    totals = {"Subtotal": subtotal, "Tax 8%": subtotal * TAX_RATE, "TOTAL": subtotal * (1 + TAX_RATE)}
    for top, rows in ((385, ITEMS), (690, totals)):
        draw.line((left, top - 55, right, top - 55), 120, 2)
        for index, (name, price) in enumerate(rows.items()):
            draw.text((left, top + 64 * index), name, 45, font, "lm")
            draw.text((right, top + 64 * index), f"${price:.2f}", 45, font, "rm")
    draw.text((center, 940), "Thank you, see you soon!", 45, font, "mm")
    return np.asarray(paper, np.float32)


def render_photo(rng: np.random.Generator) -> Image.Image:
    def sample_noise(column_count: int, row_count: int) -> NDArray[np.float32]:
        noise = rng.standard_normal((row_count, column_count), np.float32)
        return cv2.resize(noise, PHOTO_SIZE, interpolation=cv2.INTER_CUBIC)

    rows, columns = np.indices(PHOTO_SIZE[::-1], np.float32)
    growth_rings = np.sin(rows / 7 + 5 * sample_noise(3, 9))
    table = 105 + 9 * growth_rings + 9 * sample_noise(12, 330) + 8 * sample_noise(4, 14)
    width, height = PAPER_SIZE
    corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    matrix = cv2.getPerspectiveTransform(corners, np.float32(PAPER_CORNERS))
    receipt = cv2.GaussianBlur(render_receipt(), (0, 0), 0.6)
    paper, mask = (cv2.warpPerspective(layer, matrix, PHOTO_SIZE) for layer in (receipt, receipt * 0 + 1))
    shadow = cv2.GaussianBlur(np.roll(mask, (12, 10), (0, 1)), (0, 0), 12)
    photo = table * (1 - 0.6 * shadow) * (1 - mask) + paper * (1 + 0.015 * sample_noise(5, 8))
    photo *= 1.04 - 0.22 * (columns / PHOTO_SIZE[0]) * (rows / PHOTO_SIZE[1])
    return Image.fromarray(np.clip(photo + 3 * sample_noise(*PHOTO_SIZE), 0, 255).astype(np.uint8))


def run_ocr(photo: Image.Image) -> tuple[Image.Image, str]:
    """Return the image that `crnn ocr --draw` saves for `photo`, and the text that it prints."""
    with tempfile.TemporaryDirectory() as directory, contextlib.redirect_stdout(io.StringIO()) as output:
        photo_path = Path(directory, "receipt.jpg")
        photo.save(photo_path, quality=90)
        if main(["ocr", str(photo_path), "--draw", directory]):
            raise SystemExit(1)
        with Image.open(Path(directory, "receipt-1.png")) as drawing:
            return drawing.copy(), output.getvalue()


def compose_figure(drawing: Image.Image, text: str) -> Image.Image:
    figure = Image.new("RGB", FIGURE_SIZE, "#14181d")
    drawing.thumbnail(FIGURE_SIZE, Image.Resampling.LANCZOS)
    figure.paste(drawing)
    draw, font = ImageDraw.Draw(figure), load_font(fontpkg_roboto_mono.ROOT, 26)
    draw.text((drawing.width + 44, 48), "$ crnn ocr receipt.jpg", "#6cb6ff", font)
    draw.multiline_text((drawing.width + 44, 112), text, "#e6edf3", font, spacing=16)
    return figure


if __name__ == "__main__":
    compose_figure(*run_ocr(render_photo(np.random.default_rng(0)))).save(
        OUTPUT_PATH, quality=85, subsampling=0
    )
