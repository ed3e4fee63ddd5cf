"""Default exports on the oldest runtimes that they are promised for. `make test-release` installs those."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from crnn_converters.flatbuffer import summarize_layers
from crnn_tf.decoder import Decoder
from crnn_tf.modelfile import ModelFile
from crnn_tf.preprocess import prepare_line
from crnn_tf.pretrained import resolve_model_path
from crnn_tf.runtime import open_model
from support.images import render_line
from support.pretrained_models import PRETRAINED_MODELS

pytestmark = [
    pytest.mark.release,
    pytest.mark.parametrize(("module", "version"), [("ai_edge_litert", "1.4"), ("tflite_runtime", "2.14")]),
]

# One interpreter reads these in turn, since an old runtime can fail only when it is resized again.
TEXTS = ["47", "need 1000", "the same words are read on an old phone " * 3, "Hello world", "47"]


def assert_same_predictions(model, module, version, temp_directory):
    python = Path(sys.prefix, "runtimes/bin/python")
    assert python.exists(), f"`make test-release` installs {python}"
    current = open_model(model)
    lines = [prepare_line(np.asarray(render_line(text)), current.info.geometry) for text in TEXTS]
    np.savez(temp_directory / "lines.npz", *lines)
    script = [python, "-I", Path(__file__).with_name("bare_runtime.py")]
    process = subprocess.run(
        [*script, module, model, temp_directory / "lines.npz", temp_directory / "out.npz"],
        capture_output=True,
        text=True,
    )
    assert process.stdout.startswith(f"{version}."), process.stderr
    with np.load(temp_directory / "out.npz") as stored:
        outputs = list(stored.values())
    np.testing.assert_array_equal(outputs[0], outputs[-1])
    decoder = Decoder(current.info.charset.symbols, blank=0, beam_width=1)
    expected = [decoder.decode(current.log_probs(line))[0].text for line in lines]
    assert all(expected) and [decoder.decode(output)[0].text for output in outputs] == expected


@pytest.mark.parametrize("name", PRETRAINED_MODELS)
def test_old_runtime_pretrained_model_matches_current(name, module, version, tmp_path):
    assert_same_predictions(resolve_model_path(name), module, version, tmp_path)


def test_old_runtime_new_int8_export_matches_current(fresh_run, module, version, tmp_path):
    model = fresh_run / "model.tflite"
    assert {layer.dtype for layer in summarize_layers(ModelFile.read(model).graph)} == {"int8"}
    assert_same_predictions(model, module, version, tmp_path)
