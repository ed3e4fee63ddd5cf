"""The decisions of a fine-tune: its pretrained model, and what it replays."""

import re
import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from crnn_tf.data import load_samples
from crnn_tf.modelfile import ModelInfo
from crnn_tf.text import to_visual
from crnn_training.distributed.tf_config import Shard
from crnn_training.runs.state import RunPlan
from support.images import write_dataset
from support.runs import build_micro_model, build_settings

pytestmark = pytest.mark.slow

FIXTURE_MODEL = Path(__file__).parents[2] / "fixtures/format-1/finished/model.tflite"


def plan_run(data, overrides=()):
    from crnn_tf.model.checkpoint import Checkpoint
    from crnn_training.pipeline import create_task

    task = create_task(build_settings(data, {"augment.join": 0, **dict(overrides)}))
    start = Checkpoint.from_model(task.build_model())
    return task, start, task.plan_run(start)


def measure_replay_fraction(data_module):
    texts = [text for _, text in islice(data_module.generate_examples(np.random.default_rng(0)), 300)]
    return np.mean([bool(set(text) - set("0147")) for text in texts])


def test_plan_default_fine_tune_replays_and_measures_retention(data):
    task, start, plan = plan_run(data)
    data_module = task.build_data_module(start.spec, plan, Shard())
    assert plan.replay_fraction > 0.2
    assert measure_replay_fraction(data_module) == pytest.approx(plan.replay_fraction, abs=0.1)
    file = task.load_pretrained_file()
    assert task.finalize_file(file, task.evaluate_file(file))[1].retention > 0.5


def test_finalize_file_calibrates_as_a_second_pass_would(data):
    from crnn_tf.modelfile import ModelFile
    from crnn_training.pipeline import create_task

    task = create_task(build_settings(data))
    pretrained = task.load_pretrained_file()
    uncalibrated = ModelFile(pretrained.graph, pretrained.info)
    measured = task.evaluate_file(uncalibrated)
    file, finalized = task.finalize_file(uncalibrated, measured)
    before, actual, expected = (
        [line.confidence for line in result.evaluation.lines]
        for result in (measured, finalized, task.evaluate_file(file))
    )
    assert before != pytest.approx(expected) and actual == pytest.approx(expected)


def test_plan_small_dataset_adds_samples_in_the_shape_of_its_labels(tmp_path):
    labels = ["AB-123", "CD-456", "EF-789", "GH-012", "JK-345"]
    task, start, plan = plan_run(write_dataset(tmp_path / "codes", labels))
    examples = task.build_data_module(start.spec, plan, Shard()).generate_examples(np.random.default_rng(0))
    texts = [text for _, text in islice(examples, 200)]
    new_codes = {text for text in texts if re.fullmatch(r"[A-Z]{2}-\d{3}", text)} - set(labels)
    assert len(new_codes) > 25 and sum(text in labels for text in texts) < 80


def test_plan_of_stored_run_has_no_replay_and_keeps_its_split(data):
    from crnn_training.pipeline import create_task

    task = create_task(build_settings(data, {"augment.join": 0}), RunPlan())
    assert task.splits.split_version == 1
    assert measure_replay_fraction(task.build_data_module(task.build_model().spec, RunPlan(), Shard())) == 0


def test_plan_model_that_never_read_general_text_has_no_replay(data, tmp_path):
    from crnn_tf.model import save_model

    save_model(build_micro_model(), path := tmp_path / "model.safetensors")
    _, _, plan = plan_run(data, {"model": str(path)})
    assert (plan.replay_fraction, plan.retained_characters) == (0, "")


@pytest.mark.parametrize(
    ("overrides", "characters", "expected"),
    [
        ({}, "abж", "ab"),
        ({"charset": "abc"}, "abcж", "ab"),
        ({"charset": "a"}, "a", ""),
        ({"case": "upper"}, "abж", ""),
        ({"charset": "a", "replay": 0.5}, "a", "a"),
    ],
)
def test_retained_characters_are_empty_when_specializing(overrides, characters, expected):
    from crnn_training.recognition.data.replay import select_retained_characters

    settings = build_settings("lines", overrides)
    assert select_retained_characters(settings, ModelInfo("abж"), ModelInfo(characters)) == expected


def test_replay_labels_for_right_to_left_model_keep_the_visible_order():
    from crnn_training.recognition.data.replay import ReplaySource

    def list_visual_labels(direction):
        examples = ReplaySource("abcdehnost.,() ", direction).generate_examples(np.random.default_rng(0))
        return [to_visual(text, direction) for _, text in islice(examples, 60)]

    expected = list_visual_labels("ltr")
    assert any(text.endswith((".", ",")) for text in expected)
    assert list_visual_labels("rtl") == expected


def test_select_pretrained_model_takes_lowest_error_among_similar_sizes(data, tmp_path, monkeypatch, caplog):
    from crnn_tf.modelfile import ModelFile
    from crnn_training.recognition.initialization import select_pretrained_model

    accurate = ModelFile.read(FIXTURE_MODEL)
    ModelFile(accurate.graph, ModelInfo("2358", accurate.info.geometry)).write(tmp_path / "latin.tflite")
    ModelFile(accurate.graph, accurate.info, {"padding": bytes(100_000)}).write(tmp_path / "latin-big.tflite")
    monkeypatch.setattr("crnn_tf.pretrained._MODELS_DIRECTORY", tmp_path)
    samples = load_samples(data)[:20]
    assert select_pretrained_model(samples) == "latin"
    shutil.copy(FIXTURE_MODEL, tmp_path / "latin-digits.tflite")
    with caplog.at_level("INFO", "crnn_training"):
        assert select_pretrained_model(samples) == "latin-digits"
    assert "starting from latin-digits" in caplog.text
    assert select_pretrained_model(samples[:2]) == "latin"
    monkeypatch.setattr("crnn_training.recognition.initialization._MAX_ERROR_RATE", -1)
    assert select_pretrained_model(samples) == "latin"


@pytest.mark.parametrize(("overrides", "expected_count"), [({"minutes": 5}, 250), ({}, 300)])
def test_plan_short_time_budget_limits_validation_samples_also_on_resume(tmp_path, overrides, expected_count):
    from crnn_training.pipeline import create_task

    data = write_dataset(tmp_path / "lines", [f"{number:04}" for number in range(3000)])
    task, _, plan = plan_run(data, {"from_scratch": True, "preset": "tiny", **overrides})
    resumed = create_task(build_settings(data, {"minutes": 60}), plan)
    assert (
        len(resumed.splits.validation) == len(task.splits.validation) == pytest.approx(expected_count, abs=20)
    )
