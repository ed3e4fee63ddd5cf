"""Files that release 0.2.0 wrote. tests/fixtures/README.md describes them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from crnn_tf import Recognizer
from crnn_tf.detection.runtime import load_detection_model
from crnn_tf.images import load_grey
from support.images import write_dataset
from support.pages import write_pages
from support.runs import run_cli

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_1_DIRECTORY, FIXTURE_DIRECTORY = FIXTURES / "format-1", FIXTURES / "format-3"
TEXTS = ["4710", "1000", "77"]
IMAGES = [FORMAT_1_DIRECTORY / f"unseen/{text}.png" for text in TEXTS]


@pytest.fixture
def fixture_copy(tmp_path, monkeypatch):
    """The files as if they had been written here, with their data. It is the working directory."""
    directory = shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "copy")
    write_dataset(directory / "lines", (FORMAT_1_DIRECTORY / "lines/labels.tsv").read_text().split()[1::2])
    write_pages(directory / "pages", range(6))
    for record in directory.glob("*/run.json"):
        record.write_text(record.read_text().replace("/format-3", directory.as_posix()))
    monkeypatch.chdir(directory)
    return directory


def compute_core_mask(model):
    return load_detection_model(model, 1).compute_maps(load_grey(FIXTURE_DIRECTORY / "page.png"))[..., 0] > 0


@pytest.mark.parametrize(
    "name",
    [
        "recognizer/model.tflite",
        "packed.tflite",
        "portable.tflite",
        pytest.param("recognizer/model.safetensors", marks=pytest.mark.slow),
    ],
)
def test_format_3_recognizer_gives_stored_predictions(name):
    recognizer = Recognizer(FIXTURE_DIRECTORY / name)
    assert [recognizer.read(image).text for image in IMAGES] == TEXTS


def test_format_3_packed_model_keeps_its_named_decoder():
    recognizer = Recognizer(FIXTURE_DIRECTORY / "packed.tflite")
    assert [recognizer.read(image, decoder="pair").fits for image in IMAGES] == [False, False, True]


@pytest.mark.slow
def test_format_3_keras_file_has_the_weights_of_its_checkpoint():
    from crnn_tf.model import keras, load_model

    model = keras.models.load_model(FIXTURE_DIRECTORY / "recognizer.keras")
    expected = load_model(FIXTURE_DIRECTORY / "recognizer")
    assert model.spec == expected.spec
    np.testing.assert_equal(model.get_named_weights(), expected.get_named_weights())


@pytest.mark.parametrize("name", ["model.tflite", pytest.param("model.safetensors", marks=pytest.mark.slow)])
def test_format_3_detector_gives_stored_scores(name):
    mask = compute_core_mask(FIXTURE_DIRECTORY / "detector" / name)
    expected = load_grey(FIXTURE_DIRECTORY / "page-cores.png") > 0
    assert (mask & expected).sum() > 0.9 * (mask | expected).sum()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["recognizer", "detector"])
def test_format_3_finished_run_exports_again(fixture_copy, capsys, name):
    arguments = ("run", "--recipe", f"{name}.yaml", "--out", name, "--json")
    assert run_cli(*arguments) == 0
    stdout, stderr = capsys.readouterr()
    assert "finished already" in stderr
    stored_accuracy = json.loads(stdout)["stages"][-1]["accuracy"]

    (fixture_copy / name / "model.tflite").unlink()
    assert run_cli(*arguments) == 0
    assert json.loads(capsys.readouterr().out)["stages"][-1]["accuracy"] >= stored_accuracy - 0.1
    assert (fixture_copy / name / "model.tflite").exists()


def test_format_3_page_report_is_replaced_by_a_new_one(fixture_copy):
    assert run_cli("eval", "pages", "--task", "ocr", "--detector", "./detector", "--out", "page-report") == 0
    assert "</html>" in (fixture_copy / "page-report/report.html").read_text()
