import json
import shutil
from itertools import islice

import numpy as np
import pytest

from crnn_tf import CrnnError, PageReader
from crnn_tf.data.synth import SynthSettings
from crnn_training import DataSource, Settings
from crnn_training.settings import FitSettings, PageSourceSettings
from support.pages import RECEIPT_TEXT, render_receipt, write_pages
from support.runs import get_sample_count_flags, read_report, run_cli

pytestmark = pytest.mark.slow

FLAGS = (
    *("--task", "detection", "--set", "detection.crop_size=96", "--set", "replay=0"),
    *("--set", "qat.distil=0", "--set", "train.learning_rate=0.0001", "--sparsity", 0),
    *get_sample_count_flags(16, 0, 8),
)


def create_task(data, **settings):
    from crnn_training.pipeline import create_task

    return create_task(Settings(task="detection", data=data, **settings))


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    return write_pages(tmp_path_factory.mktemp("detection") / "pages", range(6))


@pytest.fixture(scope="module")
def run_directory(pages):
    directory = pages.parent / "run"
    assert not run_cli("run", pages, "--out", directory, *FLAGS)
    return directory


def test_run_detection_exports_an_int8_detector_that_reads_a_page(run_directory):
    report = read_report(run_directory)
    assert [stage["name"] for stage in report["stages"]] == ["start", "train", "qat", "export"]
    assert min(stage["accuracy"] for stage in report["stages"]) > 0.8
    assert {layer["dtype"] for layer in report["layers"]} == {"int8"}
    assert json.loads((run_directory / "run.json").read_text())["progress"]["lines"] >= 24
    assert PageReader(detector=run_directory).read_page(render_receipt()).text == RECEIPT_TEXT


def test_run_detection_finished_run_prints_detection_f1(pages, run_directory, capsys):
    assert not run_cli("run", pages, "--out", run_directory, *FLAGS)
    header = capsys.readouterr().out.splitlines()[0]
    assert header.split() == ["Stage", "Detection", "F1", "Size", "Gzipped", "Sparsity", "Latency"]


def test_run_detection_changed_image_is_rejected(pages, run_directory, tmp_path, capsys):
    changed = shutil.copytree(pages, tmp_path / "pages")
    shutil.copy(pages / "1.png", changed / "0.png")
    assert run_cli("run", changed, "--out", run_directory, *FLAGS)
    assert "the images have changed" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [("compare",), ("export", "--widths", "64")])
def test_recognizer_command_on_a_detection_run_is_rejected(run_directory, arguments, capsys):
    assert run_cli(arguments[0], run_directory, *arguments[1:])
    assert "applies only to recognizers" in capsys.readouterr().err


def test_build_model_recognizer_is_rejected(pages):
    with pytest.raises(CrnnError, match="is a recognition model, expected a detection model"):
        create_task(pages, model="latin").build_model()


def test_find_excess_accuracy_drop_compares_error_counts_with_max_loss(pages):
    from crnn_tf.modelfile import DetectorInfo
    from crnn_training.detection.evaluation import evaluate_detector

    class BlankModel:
        info = DetectorInfo()

        def compute_maps(self, pixels):
            return np.full((len(pixels) // 4, pixels.shape[1] // 4, 10), -9, np.float32)

    evaluation = evaluate_detector(BlankModel(), create_task(pages).splits.validation, "pages")
    assert (evaluation.scores, evaluation.error_counts) == ((0, 1), [10])
    assert "lost about 10.0 points of detection F1" in evaluation.find_excess_accuracy_drop([8], 9)
    assert evaluation.find_excess_accuracy_drop([8], 11) is None


def test_compute_loss_teacher_pulls_the_outputs_toward_its_own(pages):
    from crnn_tf.model import tf

    task = create_task(pages)
    targets = tf.concat([tf.zeros((2, 4, 4, 10)), tf.ones((2, 4, 4, 4))], axis=-1)
    teacher_outputs = tf.fill((2, 4, 4, 10), 3.0)
    for distil, expected_sign in ((0.0, 1), (1.0, -1)):
        outputs = tf.Variable(tf.zeros((2, 4, 4, 10)))
        with tf.GradientTape() as tape:
            losses, _ = task.compute_loss(targets, outputs, teacher_outputs, FitSettings(distil=distil))
        assert losses.shape == (2,)
        assert (np.sign(tape.gradient(losses, outputs)[..., :4]) == expected_sign).all()


def test_data_module_only_synthetic_documents_gives_batches_with_text(monkeypatch):
    from crnn_training.detection import dataset_splits
    from crnn_training.distributed.tf_config import Shard
    from crnn_training.runs.state import RunPlan

    monkeypatch.setattr(dataset_splits, "_SYNTHETIC_VALIDATION_PAGES", 2)
    task = create_task(DataSource(synth=SynthSettings(), pages=PageSourceSettings("document")))
    data = task.build_data_module(None, RunPlan(), Shard())
    ((inputs, targets),) = islice(data.create_training_stream(np.random.default_rng(0)).batches, 1)
    assert (inputs.shape, targets.shape) == ((8, 320, 320, 1), (8, 80, 80, 14))
    assert targets[..., :4].max() == 1
    assert task.evaluate_file(task.load_pretrained_file()).scores.accuracy > 0.7


def test_validate_pretrained_checkpoint_agrees_with_its_exported_file(pages):
    from crnn_tf.model.checkpoint import Checkpoint

    task = create_task(pages)
    model = task.build_model()
    plan = task.plan_run(Checkpoint.from_model(model))
    assert plan.replay_fraction == 0.25
    assert task.validate(model).error_rate == pytest.approx(plan.initial_error_rate, abs=0.1)
