"""The training flags, as far as the settings that they build. Nothing is trained."""

from types import SimpleNamespace

import pytest

from crnn_tf.cli import main
from crnn_training import DataSource, Settings
from crnn_training.recipe import apply_overrides


@pytest.fixture
def parse_settings(tmp_path, monkeypatch):
    """Return a function from a command line to the settings that it passes to the pipeline."""
    monkeypatch.chdir(tmp_path)
    stored = SimpleNamespace(settings=Settings(data="lines"))
    monkeypatch.setattr("crnn_training.runs.directory.RunDirectory.read_trained_state", lambda _: stored)
    captured = []

    def capture_settings(settings):
        captured.append(settings)
        raise KeyboardInterrupt

    monkeypatch.setattr("crnn_training.recipe.check_data_paths", capture_settings)

    def parse(command_line):
        assert main(command_line.split()) == 130
        return captured.pop()

    return parse


def test_run_length_rate_and_batch_flags_set_train_stage(parse_settings):
    settings = parse_settings("run lines --out run --epochs 2.5 --learning-rate 1e-3 --batch-size 16")
    assert (settings.train.epochs, settings.train.learning_rate, settings.batch_size) == (2.5, 1e-3, 16)
    assert (settings.prune, settings.qat) == (Settings().prune, Settings().qat)


@pytest.mark.parametrize("stage", ["prune", "qat"])
def test_stage_command_flags_set_only_its_stage(parse_settings, stage):
    expected = apply_overrides(Settings(data="lines"), {f"{stage}.epochs": 3, f"{stage}.learning_rate": 0.5})
    assert parse_settings(f"{stage} run --epochs 3 --learning-rate 0.5") == expected


def test_epochs_flag_replaces_lines_of_recipe(parse_settings, tmp_path):
    (tmp_path / "recipe.yaml").write_text("train: {lines: 100}")
    train = parse_settings("train lines --out run --recipe recipe.yaml --epochs 4").train
    assert (train.lines, train.epochs) == (None, 4)


def test_batch_size_flag_for_detector_sets_detection_key(parse_settings):
    assert parse_settings("train pages --out run --task detection --batch-size 2").detection.batch_size == 2


@pytest.mark.parametrize(
    ("recipe", "flags", "message"),
    [
        ("data: [{synth: {}}]", "--epochs 2", "set `lines` for synthetic data"),
        ("{data: a, qat: {lines: 1, epochs: 1}}", "", "cannot both be given"),
        ("data: a", "--epochs 0", "> 0.0 - at `train.epochs`"),
    ],
)
def test_epochs_invalid_is_reported(tmp_path, monkeypatch, capsys, recipe, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recipe.yaml").write_text(recipe)
    assert main(f"run --recipe recipe.yaml --out run {flags}".split()) == 1
    assert message in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "replay_fraction", "expected"),
    [
        ({}, 0.0, 200),
        ({}, 0.5, 400),
        ({"data": [{"path": "a"}, {"synth": {}, "weight": 3}]}, 0.0, 800),
        ({"distil.unlabelled": "b", "distil.unlabelled_share": 0.5, "distil.teacher": "latin"}, 0.0, 400),
    ],
)
def test_sample_limit_of_epochs_counts_mixed_in_samples(overrides, replay_fraction, expected):
    from crnn_training.runs.state import RunPlan
    from crnn_training.stages.training import _compute_sample_limit

    context = SimpleNamespace(
        settings=apply_overrides(Settings(data=(DataSource("a"),)), {"train.epochs": 2, **overrides}),
        state=RunPlan(replay_fraction=replay_fraction),
        data=SimpleNamespace(real_sample_count=100),
    )
    assert (_compute_sample_limit(context, "train"), _compute_sample_limit(context, "qat")) == (
        expected,
        None,
    )
