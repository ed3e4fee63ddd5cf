"""A `LineModel` with predefined outputs, and the images that select them."""

import numpy as np
from PIL import Image

from crnn_tf import runtime
from crnn_tf.modelfile import ModelFile, ModelInfo
from support.ctc_paths import build_log_probs, interleave_blanks


class FakeModel:
    """Emits `lines[n]` for `create_indexed_image(n)`: characters in visual order, or probability dicts."""

    def __init__(self, characters, lines, direction="ltr", attachments=None):
        self.info = ModelInfo(characters, direction=direction)
        self.attachments = attachments or {}
        self.lines = lines

    def log_probs(self, line):
        return build_log_probs(interleave_blanks(self.lines[line.min()]), self.info.charset.symbols)


def create_indexed_image(index, width=128, height=32):
    pixels = np.full((height, width), index, np.uint8)
    # Stripes across the whole image, so that it has no margin to trim.
    pixels[height // 8 :: height // 4] = 255
    return pixels


def write_indexed_dataset(directory, labels):
    """Write images 0.png, 1.png and so on, with a labels.tsv."""
    directory.mkdir(exist_ok=True)
    for index in range(len(labels)):
        Image.fromarray(create_indexed_image(index)).save(directory / f"{index}.png")
    rows = "".join(f"{index}.png\t{label}\n" for index, label in enumerate(labels))
    (directory / "labels.tsv").write_text(rows, encoding="utf-8")
    return directory


def save_fake_model(model, path, monkeypatch):
    """Write a real model file, and patch the runtime to run `model` instead of LiteRT."""
    ModelFile(b"\0\0\0\0TFL3 fake", model.info, model.attachments).write(path)

    def create_fake_model(file, threads):
        return FakeModel(file.info.characters, model.lines, file.info.direction, file.attachments)

    monkeypatch.setattr(runtime, "LiteRtModel", create_fake_model)
    return str(path)
