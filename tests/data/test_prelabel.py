import json

import numpy as np
import pytest

from crnn_tf.data import load_pages, load_samples
from crnn_tf.data.prelabel import (
    LinePrediction,
    PhotoPrediction,
    RegionPrediction,
    are_photos,
    write_prelabeled_dataset,
)
from crnn_tf.errors import CrnnError
from support.label_files import list_samples, render_line_array, render_paragraph_array, write_file

LINE = render_line_array()


def accept_predictions(directory):
    """Return the export of a Label Studio project in which every prediction was submitted unchanged."""
    tasks = json.loads((directory / "label-studio/tasks.json").read_text())
    return write_file(
        directory / "export.json", json.dumps([task | {"annotations": task["predictions"]} for task in tasks])
    )


def test_prelabeled_lines_load_from_both_outputs_least_confident_first(tmp_path):
    output_directory = tmp_path / "out"
    predictions = [
        LinePrediction(write_file(tmp_path / "a/é #1.tif", LINE), "=1+1", 0.9),
        LinePrediction(write_file(tmp_path / "b/é #1.png", np.rot90(LINE)), "007", 0.2, 90),
        LinePrediction(write_file(tmp_path / "c.png", LINE), "-1.50", 0.5),
    ]
    assert write_prelabeled_dataset(predictions, output_directory) == 3
    expected = [("images/1_é_1.png", "007"), ("images/2_c.png", "-1.50"), ("images/3_é_1.png", "=1+1")]
    assert list_samples(output_directory) == list_samples(accept_predictions(output_directory)) == expected
    assert "\t=" not in (output_directory / "labels.tsv").read_text("utf-8")
    for sample in load_samples(output_directory / "export.json"):
        np.testing.assert_array_equal(sample.load(), LINE)


def test_prelabeled_photo_round_trips_its_rotated_box(tmp_path):
    polygon = np.array([[100.0, 50], [180, 110], [168, 126], [88, 66]])
    photo = PhotoPrediction(
        write_file(tmp_path / "p.png", render_paragraph_array(20)), [RegionPrediction("a", 0.5, polygon)]
    )
    write_prelabeled_dataset([photo], tmp_path / "out")
    [sample] = load_samples(tmp_path / "out")
    assert sample.text == "a" and sample.load().shape == pytest.approx((24, 104), abs=1)
    [page] = load_pages(accept_predictions(tmp_path / "out"))
    np.testing.assert_allclose(page.load()[1][0].polygon, polygon)


def test_prelabel_failure_leaves_no_files(tmp_path):
    def predict_then_fail():
        yield LinePrediction(write_file(tmp_path / "a.png", LINE), "a", 0.5)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_prelabeled_dataset(predict_then_fail(), tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_prelabel_into_nonempty_directory_raises(tmp_path):
    write_file(tmp_path / "labels.tsv", "corrected")
    with pytest.raises(CrnnError, match="not an empty directory"):
        write_prelabeled_dataset([], tmp_path)


@pytest.mark.parametrize(
    ("shape", "expected"), [((720, 1280), True), ((900, 300), True), ((250, 500), False), ((60, 60), False)]
)
def test_are_photos_decides_by_image_size(tmp_path, shape, expected):
    assert are_photos([write_file(tmp_path / "a.png", np.zeros(shape, np.uint8))]) is expected
