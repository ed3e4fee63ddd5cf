"""Whole runs and single stages, through the CLI."""

import csv
import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from crnn_tf import Recognizer
from support.images import generate_texts, render_line, write_dataset
from support.runs import get_sample_count_flags, read_report, read_stages, run_cli

pytestmark = pytest.mark.slow

FROM_SCRATCH = ["--from-scratch", "--preset", "tiny", "--set", "batch_size=8", "--set", "augment.real=0"]


def snapshot_files(directory):
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in directory.iterdir()}


@pytest.fixture(scope="module")
def finished_run(data, tmp_path_factory):
    """A run that was killed and resumed: its directory, its arguments and the second process's result."""
    out = tmp_path_factory.mktemp("runs") / "run"
    arguments = ["run", str(data), "--out", str(out), *FROM_SCRATCH, *get_sample_count_flags(4000, 1000, 300)]
    script = (
        "import crnn_tf.cli, crnn_training.engine.callbacks as callbacks; "
        "callbacks.CHECKPOINT_SECONDS = 0.5; crnn_tf.cli.main()"
    )
    with subprocess.Popen([sys.executable, "-c", script, *arguments]) as first:
        while first.poll() is None and not (out / "train-resume.safetensors").exists():
            time.sleep(0.05)
        first.kill()
    command = [sys.executable, "-c", "import sys, crnn_tf.cli; sys.exit(crnn_tf.cli.main())", *arguments]
    second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode == 0, second.stderr
    return out, arguments, second


def copy_run_at_stage(finished_run, directory, *keep):
    """A copy of the finished run as it was after the stages in `keep`."""
    shutil.copytree(finished_run[0], directory)
    state = json.loads((directory / "run.json").read_text())
    state["stages"] = [stage for stage in state["stages"] if stage["name"] in keep]
    (directory / "run.json").write_text(json.dumps(state))
    (directory / "model.tflite").unlink()
    (directory / "model.safetensors").unlink()
    for stage in {"train", "prune", "qat"} - set(keep):
        (directory / f"{stage}.safetensors").unlink()
    return directory


def corrupt_classifier(checkpoint):
    from crnn_tf.model import load_model, save_model

    model = load_model(checkpoint)
    kernel = model.get_named_variables()["classifier/kernel"]
    kernel.assign(np.roll(kernel.numpy(), 1, axis=-1))
    save_model(model, checkpoint)


def test_run_exported_file_reads_unseen_samples(finished_run):
    recognizer, texts = Recognizer(finished_run[0] / "model.tflite"), generate_texts(40, seed=1)
    assert np.mean([recognizer.read(render_line(text)).text == text for text in texts]) >= 0.9
    assert recognizer.read(render_line("1000")).text == "1000"


def test_eval_file_and_checkpoint_score_alike(finished_run, data, capsys):
    accuracies = []
    for name in ("model.tflite", "qat.safetensors"):
        assert run_cli("eval", data, "--model", finished_run[0] / name, "--json") == 0
        accuracies.append(json.loads(capsys.readouterr().out)["evaluation"]["scores"]["accuracy"])
    assert 0.9 < accuracies[0] == pytest.approx(accuracies[1], abs=0.02)


def test_export_fixed_widths_require_multiples_of_the_step(finished_run, tmp_path, capsys):
    out = shutil.copytree(finished_run[0], tmp_path / "run")
    assert run_cli("export", out, "--widths", "100") == 1
    assert "multiple of 32" in capsys.readouterr().err
    assert run_cli("export", out, "--widths", "64,96") == 0
    assert Recognizer(out / "model-fixed.tflite").read(render_line("4710")).text == "4710"


def test_preview_existing_file_is_not_replaced(data, tmp_path, capsys):
    arguments = ["preview", data, "--out", tmp_path / "sheet.png", "--count", 30, "--from-scratch"]
    assert run_cli(*arguments) == 0
    assert Image.open(tmp_path / "sheet.png").convert("L").getextrema()[0] < 30
    assert run_cli(*arguments) == 1
    assert "needs a new file" in capsys.readouterr().err


def test_run_killed_resumes_without_extra_samples(finished_run):
    out, _, second = finished_run
    assert "resuming at" in second.stderr and "resuming at 0%" not in second.stderr
    curve = json.loads((out / "report.json").read_text())["run"]["curve"]
    assert 4000 <= [point["lines"] for point in curve if point["stage"] == "train"][-1] < 4100
    assert not list(out.glob("*resume*"))


def test_run_stderr_holds_no_library_logs(finished_run):
    out, _, second = finished_run
    expected_prefixes = (str(out), "train", "prune", "qat", "export")
    # The model may confidently misread a training sample.
    rows = [row for row in second.stderr.splitlines() if "label-errors.txt" not in row]
    assert [row for row in rows if not row.startswith(expected_prefixes)] == []
    assert second.stdout.startswith("Stage")


def test_run_default_sparsity_is_half_including_recurrent_layers(finished_run):
    from crnn_tf.model import load_model

    out = finished_run[0]
    pruned, quantized = (
        load_model(out / f"{stage}.safetensors").get_named_weights() for stage in ("prune", "qat")
    )
    for name in ("conv5/kernel", "lstm/forward_kernel", "lstm/backward_kernel", "classifier/kernel"):
        np.testing.assert_array_equal(pruned[name] == 0, quantized[name] == 0)
        assert not np.array_equal(pruned[name], quantized[name])
    layers = {
        layer["name"]: layer for layer in json.loads((out / "report.json").read_text())["run"]["layers"]
    }
    assert {layer["dtype"] for layer in layers.values()} == {"int8"}
    assert layers["lstm_forward"]["sparsity"] >= 0.5 <= read_stages(out)["export"]["sparsity"] < 0.55


def test_run_report_has_measured_sizes_for_each_stage(finished_run):
    stages = read_stages(finished_run[0])
    assert list(stages) == ["train", "prune", "qat", "export"]
    assert stages["export"]["size_bytes"] == (finished_run[0] / "model.tflite").stat().st_size
    assert stages["export"]["size_bytes"] < stages["train"]["size_bytes"] / 2
    assert stages["prune"]["compressed_bytes"] < 0.7 * stages["train"]["compressed_bytes"]
    assert all(stage["latency_ms"] > 0 for stage in stages.values())


def test_run_finished_directory_is_unchanged(finished_run, capsys):
    out, arguments, _ = finished_run
    before = snapshot_files(out)
    assert run_cli(*arguments) == 0
    assert "finished already" in capsys.readouterr().err
    assert run_cli(*arguments, "--seed", 5) == 1
    assert "other settings (seed)" in capsys.readouterr().err
    assert snapshot_files(out) == before


def test_run_moved_data_is_accepted(finished_run, data, tmp_path, capsys):
    moved = shutil.copytree(data, tmp_path / "moved")
    out = shutil.copytree(finished_run[0], moved / "run")
    shutil.copy(out / "report.json", moved)
    assert run_cli("run", moved, *finished_run[1][2:], "--out", out) == 0
    assert "finished already" in capsys.readouterr().err


def test_run_changed_labels_are_rejected(finished_run, data, capsys):
    labels = data / "labels.tsv"
    original = labels.read_text()
    labels.write_text(original.replace("\t1", "\t7", 1))
    try:
        assert run_cli(*finished_run[1]) == 1
    finally:
        labels.write_text(original)
    assert "labels have changed" in capsys.readouterr().err


def test_run_changed_image_is_rejected(finished_run, data, tmp_path, capsys):
    moved = shutil.copytree(data, tmp_path / "moved")
    render_line("7777").save(moved / "123.png")
    assert run_cli("run", moved, *finished_run[1][2:]) == 1
    assert "images have changed" in capsys.readouterr().err


def test_run_killed_logs_each_history_point_once(finished_run):
    from crnn_tf.model import tf

    out = finished_run[0]
    with (out / "log.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["loss"]]
    assert {row["stage"] for row in rows} == {"train", "prune", "qat"}
    assert float(rows[0]["loss"]) > 5 * float(rows[-1]["loss"])
    records = tf.data.TFRecordDataset(sorted(map(str, out.glob("events.out.tfevents.*"))))
    events = [tf.compat.v1.Event.FromString(record) for record in records.as_numpy_iterator()]
    steps = [event.step for event in events if event.summary.value[0].tag == "loss"]
    # The kill may have come between the checkpoint and the log.
    assert steps == sorted(set(steps)) == [int(row["lines"]) for row in rows][-len(steps) :]
    assert len(steps) > 100


def test_compare_scores_every_kind_and_each_exports(finished_run, tmp_path, capsys):
    out = shutil.copytree(finished_run[0], tmp_path / "run")
    assert run_cli("compare", out, "--json") == 0
    kinds = {kind["name"]: kind for kind in json.loads(capsys.readouterr().out)["kinds"]}
    assert list(kinds) == ["qat", "post-training", "dynamic", "float16", "float32"]
    assert all(kind["accuracy"] >= 0.9 for kind in kinds.values())
    sizes = {name: kind["size_bytes"] / kinds["float32"]["size_bytes"] for name, kind in kinds.items()}
    assert max(sizes["qat"], sizes["post-training"], sizes["dynamic"]) < 0.4 < sizes["float16"] < 0.6
    assert (out / "compare.html").read_text().count("<circle") == 10

    assert run_cli("export", out, "--kind", "float16") == 0
    assert Recognizer(out / "model-float16.tflite").read(render_line("4710")).text == "4710"
    assert run_cli("inspect", out / "model-float16.tflite") == 0
    assert "lstm_forward float16" in " ".join(capsys.readouterr().out.split())


def test_prune_max_size_removes_channels_and_is_met(finished_run, tmp_path, capsys):
    out = copy_run_at_stage(finished_run, tmp_path / "run", "train")
    assert run_cli("prune", out, "--max-latency", "0.001ms") == 1
    assert "the budget cannot be met" in capsys.readouterr().err
    assert run_cli("prune", out, "--max-size", "100kB", "--set", "prune.lines=3000") == 0
    assert run_cli("export", out) == 0
    assert 80_000 < (out / "model.tflite").stat().st_size <= 100_000
    assert read_stages(out)["export"]["accuracy"] >= 0.9


def test_train_teacher_labels_unlabeled_samples(finished_run, data, validation_data, tmp_path):
    small_dataset = write_dataset(tmp_path / "small_dataset", generate_texts(20, "01"))
    options = [
        "--val",
        validation_data,
        "--teacher",
        finished_run[0],
        "--unlabelled",
        data,
        *FROM_SCRATCH,
        *get_sample_count_flags(4000),
    ]
    assert run_cli("train", small_dataset, "--out", tmp_path / "run", *options) == 0
    assert read_stages(tmp_path / "run")["train"]["accuracy"] > 0.8


def test_train_teacher_missing_characters_is_rejected(finished_run, tmp_path, capsys):
    data = write_dataset(tmp_path / "set", ["01", "4X"])
    assert run_cli("train", data, "--out", tmp_path / "run", "--teacher", finished_run[0], *FROM_SCRATCH) == 1
    assert "lacks characters of the student's, such as 'X'" in capsys.readouterr().err


def test_stages_run_separately_after_an_early_export(finished_run, tmp_path, capsys):
    out = copy_run_at_stage(finished_run, tmp_path / "run", "train")
    # As if an early export had been made, and QAT of the unpruned model had been interrupted.
    assert run_cli("export", out) == 0
    shutil.copy(out / "train.safetensors", out / "qat-resume.safetensors")
    assert run_cli("prune", out, "--sparsity", 0.3, "--set", "prune.lines=300") == 0
    assert run_cli("export", out, "--kind", "float32", "--json") == 0
    pruned = json.loads(capsys.readouterr().out.splitlines()[-1])["stages"][0]
    assert pruned["sparsity"] == pytest.approx(0.3, abs=0.03)
    assert run_cli("qat", out, "--set", "qat.lines=100") == 0
    assert run_cli("export", out) == 0
    assert read_stages(out)["export"]["sparsity"] == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    ("setting", "rate", "sparsity"),
    [("keep_zeros=true", 0.0002, 0.5), ("keep_zeros=false", 0.002, 0.5)],
)
def test_prune_sparse_model_lowers_rate_unless_zeros_regrow(finished_run, tmp_path, setting, rate, sparsity):
    out = copy_run_at_stage(finished_run, tmp_path / "run", "train")
    shutil.copy(finished_run[0] / "prune.safetensors", out / "train.safetensors")
    point_count = len(read_report(out)["curve"])
    assert run_cli("prune", out, "--set", "prune.lines=200", "--set", f"prune.{setting}") == 0
    assert read_stages(out)["prune"]["sparsity"] == pytest.approx(sparsity, abs=0.03)
    assert max(
        point["learning_rate"] or 0 for point in read_report(out)["curve"][point_count:]
    ) == pytest.approx(rate)


def test_prune_sparse_model_keeps_its_sparsity(finished_run, tmp_path):
    from crnn_tf.model import load_model, save_model

    out = copy_run_at_stage(finished_run, tmp_path / "run", "train")
    model = load_model(out / "train.safetensors")
    weights = model.get_named_weights()
    for name, array in weights.items():
        if name.endswith("kernel"):
            weights[name] = np.where(abs(array) < np.quantile(abs(array), 0.25), 0, array)
    save_model(model.assign_weights(weights), out / "train.safetensors")
    assert run_cli("prune", out, "--set", "prune.lines=200") == 0
    assert read_stages(out)["prune"]["sparsity"] == pytest.approx(0.25, abs=0.03)
    # The same sparsity again is a no-op, and a different one is rejected.
    assert run_cli("prune", out, "--sparsity", 0.25) == 0
    assert run_cli("prune", out, "--sparsity", 0.5) != 0


def test_prune_model_at_its_target_sparsity_takes_no_steps(finished_run, tmp_path):
    out = copy_run_at_stage(finished_run, tmp_path / "run", "train")
    shutil.copy(finished_run[0] / "prune.safetensors", out / "train.safetensors")
    state = json.loads((out / "run.json").read_text())
    state["settings"]["prune"]["lines"] = None
    (out / "run.json").write_text(json.dumps(state))
    sample_count = read_report(out)["curve"][-1]["lines"]
    assert run_cli("prune", out, "--minutes", 5) == 0
    assert read_report(out)["curve"][-1]["lines"] == sample_count
    assert read_stages(out)["prune"]["sparsity"] == pytest.approx(0.5, abs=0.03)


def test_export_qat_worse_than_post_training_is_replaced(finished_run, tmp_path, capsys):
    out = copy_run_at_stage(finished_run, tmp_path / "run", "train", "prune", "qat")
    corrupt_classifier(out / "qat.safetensors")
    assert run_cli("export", out) == 0
    assert "post-training quantization is more accurate" in capsys.readouterr().err
    assert read_stages(out)["export"]["accuracy"] >= 0.9
    assert read_stages(out)["export"]["sparsity"] >= 0.5


def test_export_post_training_conversion_failure_keeps_qat_file(finished_run, tmp_path, monkeypatch):
    from crnn_converters.subprocess_converter import ConversionError
    from crnn_training.stages.base import StageContext

    def quantize(_, model):
        if not model.spec.ranges:
            failures.append(model)
            raise ConversionError("the converter crashed")
        return model

    failures = []
    monkeypatch.setattr(StageContext, "quantize", quantize)
    out = copy_run_at_stage(finished_run, tmp_path / "run", "train", "prune", "qat")
    monkeypatch.setattr("crnn_training.stages.export._is_worse", lambda *_: True)
    assert run_cli("export", out) == 0
    assert failures and (out / "model.tflite").exists()


def test_export_int8_file_slightly_worse_than_float_initial_model_is_kept(finished_run, tmp_path):
    out = copy_run_at_stage(finished_run, tmp_path / "run", "train", "prune", "qat")
    state = json.loads((out / "run.json").read_text())
    # Scores that no file can reach, for both the initial and the trained float model.
    trained = state["stages"][0] | {"accuracy": 1.0, "cer": -0.001}
    state["stages"][:1] = [trained | {"name": "start"}, trained]
    (out / "run.json").write_text(json.dumps(state))
    assert run_cli("export", out) == 0
    assert {layer["dtype"] for layer in read_report(out)["layers"]} == {"int8"}


def test_export_corrupt_model_fails_and_run_falls_back(finished_run, tmp_path, capsys):
    out = copy_run_at_stage(finished_run, tmp_path / "run", "train", "prune", "qat")
    corrupt_classifier(out / "prune.safetensors")
    corrupt_classifier(out / "qat.safetensors")
    assert run_cli("export", out) == 1
    assert "points of line accuracy against the float model" in capsys.readouterr().err
    assert (out / "train.safetensors").exists() and not (out / "model.tflite").exists()

    assert run_cli(*finished_run[1], "--out", out) == 0
    assert "fell back to the unpruned int8 model" in capsys.readouterr().err
    assert read_stages(out)["export"]["accuracy"] >= 0.9
    assert "fell back" in (out / "report.html").read_text()


def test_fine_tune_learns_new_characters_and_spaces(finished_run, tmp_path):
    texts = [
        f"{left} {right}"
        for left, right in zip(*np.split(np.array(generate_texts(400, "01X")), 2), strict=True)
    ]
    data, out = write_dataset(tmp_path / "new", texts), tmp_path / "run"
    assert (
        run_cli(
            "run",
            data,
            "--out",
            out,
            "--model",
            finished_run[0],
            *FROM_SCRATCH[3:],
            *get_sample_count_flags(1500, 0, 0),
        )
        == 0
    )
    assert read_stages(out)["start"]["accuracy"] < 0.2 and read_stages(out)["export"]["accuracy"] > 0.8
    assert Recognizer(out).read(render_line("X10 01X")).text == "X10 01X"


def test_fine_tune_wrong_labels_exports_initial_model(finished_run, data, validation_data, tmp_path, capsys):
    mislabeled, out = shutil.copytree(data, tmp_path / "wrong"), tmp_path / "run"
    (mislabeled / "labels.tsv").write_text("".join(f"{number}.png\t7\n" for number in range(50)))
    assert (
        run_cli(
            "run",
            mislabeled,
            "--val",
            validation_data,
            "--out",
            out,
            "--model",
            finished_run[0],
            *["--set", "label_synthesis=0", "--set", "replay=0"],
            *get_sample_count_flags(1500, 0, 0),
        )
        == 0
    )
    assert "is the initial model" in capsys.readouterr().err
    stages = read_stages(out)
    assert stages["train"]["accuracy"] < stages["start"]["accuracy"] == stages["export"]["accuracy"]
    assert Recognizer(out / "model-trained.tflite").read(render_line("410")).text != "410"
    assert Recognizer(out / "model.safetensors").read(render_line("410")).text == "410"
    # A CER above 100% on the data lifts both limits on the learning rate.
    assert max(point["learning_rate"] or 0 for point in read_report(out)["curve"]) == pytest.approx(0.004)


def test_train_divergence_keeps_last_finite_weights(data, tmp_path, monkeypatch, capsys):
    from crnn_tf.model import load_model

    monkeypatch.setattr("crnn_training.engine.callbacks.CHECKPOINT_SECONDS", 0.0)
    monkeypatch.setattr(
        "crnn_training.engine.callbacks.get_learning_rate_factor",
        lambda _, progress: np.nan if progress > 0.5 else 0.25,
    )
    assert run_cli("train", data, "--out", tmp_path / "run", *FROM_SCRATCH, *get_sample_count_flags(200)) == 1
    assert "train diverged" in capsys.readouterr().err
    weights = load_model(tmp_path / "run/train-resume.safetensors").get_named_weights()
    assert all(np.isfinite(array).all() for array in weights.values())


def test_train_synthetic_only_recipe_succeeds(tmp_path):
    (tmp_path / "recipe.yaml").write_text(
        "data: [{synth: {patterns: ['[ab]{3}']}}]\naugment: {keras_cv: true}"
    )
    assert (
        run_cli(
            "train",
            "--recipe",
            tmp_path / "recipe.yaml",
            "--out",
            tmp_path / "run",
            *FROM_SCRATCH,
            *get_sample_count_flags(50),
        )
        == 0
    )
    assert Recognizer(tmp_path / "run/train.safetensors").info.characters == "ab"


def test_train_locked_directory_is_rejected(data, tmp_path, capsys):
    from crnn_training.runs.directory import RunDirectory

    with RunDirectory(tmp_path / "run").lock():
        assert run_cli("train", data, "--out", tmp_path / "run", *FROM_SCRATCH) == 1
    assert "another crnn command" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ("0.png\t01\n1.png\t47\ngone.png\t10\n", FROM_SCRATCH, "row 3"),
        ("", FROM_SCRATCH, "labels.tsv"),
        ("0.png\t01\n1.png\t47\n", [*FROM_SCRATCH, "--val", ""], "at `val[0]`"),
        ("0.png\t01\n1.png\t" + "47" * 50, FROM_SCRATCH, "too long for its image"),
        ("0.png\t01\n1.png\t47\n", ["--model", __file__], "is not a crnn-tf checkpoint"),
        ("0.png\t01\n1.png\t47\n", ["--from-scratch", "--preset", "huge"], "choose from tiny"),
        ("0.png\t01\n1.png\t47\n", ["--minutes", "0"], "at `minutes`"),
    ],
)
def test_run_bad_input_fails_before_writing(tmp_path, capsys, labels, options, message):
    data = write_dataset(tmp_path / "set", ["01", "47"])
    (data / "labels.tsv").write_text(labels)
    assert run_cli("run", data / "labels.tsv", "--out", tmp_path / "run", *options) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["notes.txt", "model.tflite", "run.json"])
def test_run_directory_with_other_files_is_rejected(data, tmp_path, capsys, name):
    (tmp_path / name).write_text("{}")
    before = snapshot_files(tmp_path)
    assert run_cli("run", data, "--out", tmp_path, *FROM_SCRATCH) == 1
    assert "crnn run" in capsys.readouterr().err
    assert snapshot_files(tmp_path) == before
