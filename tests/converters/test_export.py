import errno
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from crnn_converters.flatbuffer import OP_NAMES, parse_graph, summarize_layers
from crnn_converters.inspection import inspect_model
from crnn_tf import Charset, CrnnError
from crnn_tf.modelfile import ModelFile
from crnn_tf.preprocess import extend_to_fixed_width
from crnn_tf.runtime import LiteRtModel
from support.tflite_metadata import read_tensor_metadata

pytestmark = pytest.mark.slow

OPENGL_OPS = {
    *(
        "ADD",
        "AVERAGE_POOL_2D",
        "CONCATENATION",
        "CONV_2D",
        "EXP",
        "LOG",
        "LOGISTIC",
        "MAXIMUM",
        "MAX_POOL_2D",
    ),
    *("MEAN", "MINIMUM", "MUL", "RESHAPE", "RESIZE_NEAREST_NEIGHBOR", "RSQRT", "SLICE", "SUB", "TANH"),
}


def generate_noise(width, seed=0):
    return (np.random.default_rng([seed, width]).random((32, width)) ** 3 * 255).astype(np.uint8)


CALIBRATION_PIXELS = np.stack([generate_noise(128, seed) for seed in range(8)])[..., None]


def build_model(preset):
    """Return an untrained CRNN whose outputs vary strongly with its input."""
    from crnn_tf.model import CRNN, keras, tf

    keras.utils.set_random_seed(0)
    model = CRNN.from_preset(Charset("abcdef"), preset, direction="rtl")
    update_statistics = tf.function(lambda: model(CALIBRATION_PIXELS, training=True), autograph=False)
    for _ in range(80):
        update_statistics()
    kernel = model.get_named_variables()["classifier/kernel"]
    kernel.assign(3 * kernel)
    return model


@pytest.fixture(scope="module")
def exports(converter):
    from crnn_tf.model import quantise

    float_model = build_model("tiny")
    models = {"float32": float_model, "int8": quantise(float_model, [CALIBRATION_PIXELS])}
    return {
        dtype: SimpleNamespace(model=model, file=converter.convert(model)) for dtype, model in models.items()
    }


def invoke_interpreter(interpreter, image):
    interpreter.resize_tensor_input(0, (1, *image.shape, 1))
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, image[None, :, :, None])
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("int8", 0.1)])
def test_export_in_plain_interpreter_matches_keras_at_every_width(exports, tmp_path, dtype, tolerance):
    from crnn_tf.model import KerasLineModel

    exports[dtype].file.write(tmp_path / "model.tflite")
    interpreter = Interpreter(str(tmp_path / "model.tflite"))
    interpreter.allocate_tensors()
    reference = KerasLineModel(exports[dtype].model)
    for width in (32, 320, 2048, 32):
        expected = reference.log_probs(generate_noise(width))
        assert expected.std(axis=0).mean() > 0.3
        assert np.abs(invoke_interpreter(interpreter, generate_noise(width)) - expected).mean() < tolerance


def test_export_between_calls_keeps_no_state(exports):
    interpreter = Interpreter(model_content=exports["int8"].file.graph)
    first, other, repeated = (invoke_interpreter(interpreter, generate_noise(96, seed)) for seed in (0, 1, 0))
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)


def test_export_int8_probabilities_sum_to_one(exports):
    log_probs = LiteRtModel(exports["int8"].file).log_probs(generate_noise(160))
    np.testing.assert_allclose(np.exp(log_probs).sum(axis=1), 1, atol=1e-5)


def test_export_int8_has_only_int8_kernels_and_builtin_ops(exports):
    graph = exports["int8"].file.graph
    layers = summarize_layers(graph)
    weights = exports["int8"].model.get_named_weights()
    assert {layer.dtype for layer in layers} == {"int8"}
    assert sum(layer.weights for layer in layers) == sum(
        array.size for name, array in weights.items() if name.endswith("kernel")
    )
    assert {"conv1", "gates", "lstm_forward", "lstm_backward", "classifier"} < {
        layer.name for layer in layers
    }
    assert not any(code.customCode for code in parse_graph(graph).operatorCodes)


def test_export_int8_convolutions_run_on_xnnpack(exports):
    ops = inspect_model(exports["int8"].file).ops
    assert ops["CONV_2D"].on_xnnpack == ops["CONV_2D"].count == 9
    assert (ops["WHILE"].count, ops["WHILE"].on_xnnpack) == (1, 0)


def test_export_metadata_has_charset_height_and_direction(exports, tmp_path):
    exports["int8"].file.write(tmp_path / "model.tflite")
    info = ModelFile.read(tmp_path / "model.tflite").info
    assert (info.characters, info.geometry.height, info.direction) == ("abcdef", 32, "rtl")


def test_export_has_default_signature_and_standard_metadata(exports):
    file = exports["int8"].file
    image = generate_noise(96)
    outputs = Interpreter(model_content=file.to_bytes()).get_signature_runner()(
        pixels=image[None, :, :, None]
    )
    np.testing.assert_array_equal(outputs["log_probs"][0], LiteRtModel(file).log_probs(image))
    assert read_tensor_metadata(file.graph) == {"serving_default": (["pixels"], ["log_probs"])}


def test_export_shared_between_threads_gives_sequential_results(exports):
    model = LiteRtModel(exports["int8"].file)
    images = [generate_noise(width, seed) for seed in range(20) for width in (64, 96, 544, 640)]
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(model.log_probs, images))
    assert all(
        np.array_equal(result, model.log_probs(image)) for result, image in zip(results, images, strict=True)
    )


def test_export_tflite_worker_crash_raises_with_cause_and_writes_nothing(exports, monkeypatch, tmp_path):
    from crnn_converters import export_tflite, subprocess_converter

    script = "import os, sys; input(); print('Check failed: shapes', file=sys.stderr); os._exit(134)"
    monkeypatch.setattr(subprocess_converter, "WORKER_COMMAND", (sys.executable, "-c", script))
    with pytest.raises(
        subprocess_converter.ConversionError, match=r"converter failed \(Check failed: shapes"
    ):
        export_tflite(exports["int8"].model, tmp_path / "model.tflite")
    assert not list(tmp_path.iterdir())


def test_fixed_width_export_matches_keras_with_gpu_compatible_ops(exports, tmp_path, capfd):
    from crnn_converters import export_tflite
    from crnn_tf.model import KerasLineModel, tf

    export_tflite(exports["float32"].model, tmp_path / "fixed.tflite", widths=[128, 64])
    file = ModelFile.read(tmp_path / "fixed.tflite")
    fixed_model = LiteRtModel(file)
    reference = KerasLineModel(exports["float32"].model)
    for image in map(generate_noise, (64, 128, 64)):
        np.testing.assert_allclose(fixed_model.log_probs(image), reference.log_probs(image), atol=1e-3)
    extended = extend_to_fixed_width(generate_noise(96), file.info.geometry, repeat=True)
    np.testing.assert_allclose(
        fixed_model.log_probs(generate_noise(96)), reference.log_probs(extended)[:24], atol=1e-3
    )
    with pytest.raises(CrnnError, match="at most 4 times as wide"):
        file.info.geometry.get_input_width(32, 129)
    # The two signatures share one copy of the weights.
    assert len(file.graph) < 1.5 * len(exports["float32"].file.graph)
    tf.lite.experimental.Analyzer.analyze(model_content=file.graph, gpu_compatibility=True)
    assert "looks compatible with GPU delegate" in capfd.readouterr().out
    # The analyzer accepts even a WHILE loop, so the ops are also checked against the OpenGL back end's list.
    graph = parse_graph(file.graph)
    assert {OP_NAMES[code.builtinCode] for code in graph.operatorCodes} <= OPENGL_OPS
    assert max(len(op.inputs) + len(op.outputs) for op in graph.subgraphs[0].operators) <= 4
    assert read_tensor_metadata(file.graph) == {
        f"width_{width}": (["pixels"], ["log_probs"]) for width in (64, 128)
    }


def test_fixed_width_export_two_bilstms_matches_keras(converter):
    from msgspec.structs import replace

    from crnn_tf.model import KerasLineModel
    from support.runs import MICRO

    model = build_model(replace(MICRO, depth=2))
    file = converter.convert(model, widths=[64])
    expected = KerasLineModel(model).log_probs(generate_noise(64))
    assert expected.std(axis=0).mean() > 0.05
    np.testing.assert_allclose(LiteRtModel(file).log_probs(generate_noise(64)), expected, atol=1e-3)
    assert {"lstm_forward", "lstm2_backward"} < {layer.name for layer in summarize_layers(file.graph)}


def test_export_tflite_accuracy_drop_against_reference_raises_and_writes_nothing(
    exports, converter, monkeypatch, tmp_path
):
    from crnn_converters import export
    from support.images import generate_texts, render_line

    # Reuses the running worker.
    monkeypatch.setattr(export, "SubprocessConverter", lambda: nullcontext(converter))
    pairs = [(render_line(text), text) for text in generate_texts(20, "abcdef")]
    path = tmp_path / "model.tflite"
    with pytest.raises(CrnnError, match=r"not written.*lost \d+\.\d points of line accuracy"):
        export.export_tflite(exports["float32"].model, path, val=pairs, reference="latin")
    assert not path.exists()
    export.export_tflite(exports["float32"].model, path, val=pairs)
    assert any("calibration" in name for name in ModelFile.read(path).attachments)


def test_converter_write_error_to_dead_worker_raises_conversion_error(exports, monkeypatch):
    from crnn_converters import subprocess_converter

    def raise_invalid_argument(content):
        raise OSError(errno.EINVAL, "Invalid argument")

    script = "import os; raise SystemExit('GPUs: ' + os.environ['CUDA_VISIBLE_DEVICES'])"
    monkeypatch.setattr(subprocess_converter, "WORKER_COMMAND", (sys.executable, "-c", script))
    with subprocess_converter.SubprocessConverter() as converter:
        converter._process.wait()
        # What Windows raises instead of BrokenPipeError.
        monkeypatch.setattr(converter._process.stdin, "write", raise_invalid_argument)
        with pytest.raises(subprocess_converter.ConversionError, match="GPUs: -1"):
            converter.convert(exports["float32"].model)
