from itertools import islice

import numpy as np
import pytest
from PIL import Image

from crnn_tf import CrnnError
from crnn_tf.data import load_samples
from crnn_tf.modelfile import ModelInfo
from crnn_tf.preprocess import Geometry
from crnn_training.recognition.data.datasets import LabeledDataset
from support.images import generate_texts, render_line, write_dataset

INFO = ModelInfo(" 0147")


def load_dataset(directory):
    return LabeledDataset(load_samples(directory), INFO.charset, Geometry())


def test_check_bad_images_are_all_named(tmp_path):
    directory = write_dataset(tmp_path / "set", generate_texts(4))
    (directory / "1.png").unlink()
    (directory / "3.png").write_text("not a PNG")
    with pytest.raises(CrnnError, match=r"(?s)2 of the 4.*row 2.*1\.png.*row 4.*3\.png"):
        load_dataset(directory).check()


@pytest.mark.parametrize("is_chief", [True, False])
def test_stream_bad_image_beyond_initial_checks_is_named_once(tmp_path, caplog, is_chief):
    directory = write_dataset(tmp_path / "set", ["01", "47", "10", "74"])
    (directory / "3.png").write_text("not a PNG")
    dataset = LabeledDataset(load_samples(directory), INFO.charset, Geometry(), max_initial_checks=2)
    if is_chief:
        dataset.check()
    assert "row 4" not in caplog.text
    texts = {example.text for example in islice(dataset.stream(np.random.default_rng(0)), 12)}
    assert texts == {"01", "47", "10"} and caplog.text.count("row 4") == 1


def test_check_long_label_is_widened_or_rejected(tmp_path, caplog):
    directory = write_dataset(tmp_path / "set", ["01", "0" * 12])
    Image.open(directory / "1.png").resize((40, 32)).save(directory / "1.png")
    assert load_dataset(directory).check().total_width == 64 + 96
    assert "widening" in caplog.text and "row 2" in caplog.text
    (directory / "labels.tsv").write_text("0.png\t01\n1.png\t" + "01" * 40)
    with pytest.raises(CrnnError, match=r"row 2: 1\.png: the label is too long for its image"):
        load_dataset(directory).check()


def test_check_blank_and_multiline_images_are_skipped(tmp_path, caplog):
    directory = write_dataset(tmp_path / "set", ["01", "47", "10"])
    Image.new("L", (90, 32), 255).save(directory / "1.png")
    rows = [np.asarray(render_line(" ".join(generate_texts(20, seed=row))))[:, :500] for row in range(20)]
    Image.fromarray(np.vstack(rows)).save(directory / "2.png")
    dataset = load_dataset(directory)
    dataset.check()
    assert (
        "row 2: 1.png: the image is blank" in caplog.text
        and "row 3: 2.png: the image (500x640) seems to hold several lines" in caplog.text
    )
    assert {example.text for example in islice(dataset.stream(np.random.default_rng(0)), 9)} == {"01"}


def test_dataset_characters_outside_charset_are_skipped(tmp_path, caplog):
    assert [example.text for example in load_dataset(write_dataset(tmp_path / "set", ["01", "0x"]))] == ["01"]
    assert "row 2: 'x'" in caplog.text


def test_dataset_full_cache_still_serves_every_sample(tmp_path):
    directory = write_dataset(tmp_path / "set", generate_texts(10))
    dataset = LabeledDataset(load_samples(directory), INFO.charset, Geometry(), cache_bytes=5000)
    assert len(list(dataset)) == 10
    for image in directory.glob("*.png"):
        image.unlink()
    assert next(iter(dataset)).image.size
    with pytest.raises(CrnnError, match=r"row [2-4]"):
        list(dataset)
