"""The minimum width and the stretch that a run chooses, and that training and reading agree on them."""

from itertools import islice

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from crnn_tf import Recognizer
from crnn_tf.modelfile import ModelInfo
from crnn_tf.preprocess import Geometry
from support.images import write_dataset
from support.runs import build_micro_model, build_settings, get_sample_count_flags, run_cli

pytestmark = pytest.mark.slow

TEXT = "0147" * 8


def write_resized_dataset(directory, width, text=TEXT):
    for path in write_dataset(directory, [text] * 9).glob("*.png"):
        image = Image.open(path).resize((width, 32))
        # Copies of one image cannot be split into training and validation.
        image.putpixel((int(path.stem), 0), 254)
        image.save(path)
    return directory


def select_geometry(data, overrides=(), model=None):
    from crnn_tf.model.checkpoint import Checkpoint
    from crnn_training.recognition.data.dataset_splits import DatasetSplits
    from crnn_training.recognition.input_geometry import select_input_geometry

    return select_input_geometry(
        DatasetSplits(build_settings(data, overrides)), Checkpoint.from_model(model or build_micro_model())
    )


def test_select_geometry_low_aspect_ratio_raises_min_width(tmp_path, data):
    plates = write_resized_dataset(tmp_path / "plates", 64, "0147014")
    assert [select_geometry(data), select_geometry(plates)] == [Geometry(), Geometry(min_width=128)]
    assert select_geometry(plates, {"min_width": 96}).min_width == 96


@pytest.mark.parametrize(
    ("width", "overrides", "percent"),
    [
        (256, {}, 150),
        (384, {}, 130),
        (480, {}, 100),
        (256, {"stretch_percent": 100}, 100),
        (480, {"stretch_percent": 200}, 200),
        (256, {"from_scratch": True}, 100),
        (256, {"prune.max_latency": 5}, 100),
    ],
)
def test_select_geometry_narrow_unreadable_text_is_stretched(tmp_path, width, overrides, percent):
    assert (
        select_geometry(write_resized_dataset(tmp_path / "set", width), overrides).stretch_percent or 100
    ) == percent


def test_select_geometry_narrow_readable_text_is_not_stretched(tmp_path):
    from crnn_tf.model import load_model

    data = write_resized_dataset(tmp_path / "set", 288, "Several hazards were seen")
    assert select_geometry(data, model=build_micro_model("Sadehlnrsvwz ")).stretch_percent == 140
    assert select_geometry(data, model=load_model("latin")) == Geometry()


def test_select_geometry_keeps_stretch_of_initial_model_or_teacher(tmp_path, data):
    from crnn_tf.model import save_model

    model = build_micro_model()
    model.spec = replace(model.spec, info=ModelInfo("0147", Geometry(stretch_percent=140)))
    save_model(model, teacher := tmp_path / "teacher.safetensors")
    assert select_geometry(data, model=model).stretch_percent == 140
    assert select_geometry(data, {"distil.teacher": str(teacher)}).stretch_percent == 140


def test_batches_are_stretched_once(tmp_path):
    from crnn_training.recognition.data.data_module import RecognitionDataModule
    from crnn_training.recognition.data.dataset_splits import DatasetSplits
    from crnn_training.recognition.validation import Validator

    settings = build_settings(write_resized_dataset(tmp_path / "set", 128, "01470147"), {"augment.join": 0})
    splits = DatasetSplits(settings)
    model = build_micro_model()
    model.spec = replace(model.spec, info=ModelInfo("0147", Geometry(stretch_percent=150)))
    stream = RecognitionDataModule(splits, model.spec.info).create_training_stream(np.random.default_rng(0))
    batches = [*islice(stream.batches, 5), *Validator(model, splits.validation, 8).batches]
    assert {pixels.shape[2] for pixels, labels in batches if labels.any()} == {192}


def test_export_keeps_the_run_stretch(tmp_path, capsys):
    from crnn_tf.model import save_model

    data, out = write_resized_dataset(tmp_path / "set", 256), tmp_path / "run"
    save_model(build_micro_model(), start := tmp_path / "start.safetensors")
    assert run_cli("train", data, "--out", out, "--model", start, *get_sample_count_flags(100)) == 0
    assert run_cli("export", out, "--max-loss", 100) == 0
    assert Recognizer(out / "train.safetensors").info.geometry == Geometry(stretch_percent=150)
    assert run_cli("inspect", out) == 0
    assert "lines stretched to 150%" in capsys.readouterr().out
