"""Every backbone and sequence encoder, through every stage."""

import numpy as np
import pytest
from msgspec.structs import replace

from crnn_tf import Recognizer
from crnn_tf.preprocess import prepare_line
from crnn_tf.runtime import open_model
from support.images import generate_texts, render_line, write_dataset
from support.runs import get_sample_count_flags, read_report, read_stages, run_cli

pytestmark = pytest.mark.slow

ALWAYS_FLOAT = {"standardise", "log_probs"}
NETWORKS = {
    "classic": ("classic", "{features: 64, units: 32}", {"lstm", "lstm2"}),
    "residual gru": (
        "tiny",
        "{body: residual, sequence: bigru, depth: 2, units: 24, height: 48}",
        {"gru", "gru2"},
    ),
    "dense attention": ("tiny", "{body: dense, sequence: attention, spatial_attention: true}", {"attention"}),
    "depthwise convolution": (
        "tiny",
        "{body: depthwise, sequence: convolution, fusion: true, height: 24}",
        set(),
    ),
}


@pytest.mark.parametrize(("preset", "network", "float_layers"), NETWORKS.values(), ids=NETWORKS)
def test_run_each_architecture_exports_a_file_that_matches_keras(
    tmp_path, capsys, monkeypatch, preset, network, float_layers
):
    from crnn_tf.model import PRESETS

    # The same layers with fewer channels, to save time.
    convolutions = tuple(
        replace(layer, channels=layer.channels // 8) for layer in PRESETS["classic"].convolutions
    )
    monkeypatch.setitem(PRESETS, "classic", replace(PRESETS["classic"], convolutions=convolutions))
    data, out = write_dataset(tmp_path / "lines", generate_texts(30)), tmp_path / "run"
    options = ["--from-scratch", "--preset", preset, "--set", f"network={network}", "--max-loss", 100]
    length_flags = [
        "--set",
        "batch_size=2",
        "--set",
        "optimiser=adamw",
        *get_sample_count_flags(200, 16, 4),
    ]
    # At the default rate, batches this small can flatten a network's output to one int8 step.
    rates = ["--set", "train.learning_rate=0.0003", "--set", "prune.learning_rate=0.0001"]
    assert run_cli("run", data, "--out", out, *options, *length_flags, *rates) == 0
    report = read_report(out)
    assert report["notes"] == [] and read_stages(out)["export"]["sparsity"] >= 0.49
    assert {layer["dtype"] for layer in report["layers"]} == {"int8"}
    assert set(report["float_layers"]) == ALWAYS_FLOAT | float_layers

    file, keras = open_model(out), open_model(out / "qat.safetensors")
    for text in ("47", "10470 " * 12):
        line = prepare_line(np.asarray(render_line(text)), file.info.geometry)
        expected = keras.log_probs(line)
        assert np.abs(file.log_probs(line) - expected).mean() < 0.2 * expected.std(axis=0).mean()
    assert set(Recognizer(out).read(render_line("4710")).text) <= set("0147")

    capsys.readouterr()
    assert run_cli("export", out, "--widths", "64,96") == 1
    assert "supports only a plain backbone" in capsys.readouterr().err


def test_run_channel_pruning_of_unsupported_architecture_is_rejected(data, tmp_path, capsys):
    assert (
        run_cli("run", data, "--out", tmp_path / "run", "--from-scratch", "--preset", "gru", "--width", 0.5)
        == 1
    )
    assert "channel pruning supports only" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
