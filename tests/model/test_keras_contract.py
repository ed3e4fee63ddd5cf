"""The Keras and tfmot calls that a user's own script makes on a CRNN."""

import json

import numpy as np
import pytest

from crnn_tf import Charset, CrnnError, Recognizer
from crnn_tf.runtime import LiteRtModel
from support.images import render_line
from support.runs import MICRO, build_micro_model

pytestmark = pytest.mark.slow

PRESET_NAMES = [
    "tiny",
    "small",
    "base",
    "classic",
    "residual",
    "dense",
    "depthwise",
    "fusion",
    "gru",
    "attention",
    "convolution",
]
PIXELS = np.random.default_rng(0).integers(0, 256, (2, 32, 32, 1), dtype=np.uint8)
LABELS = np.array([[1, 2], [3, 0]], np.int32)


def assert_config_round_trips(keras_object):
    from crnn_tf.model import keras

    config = json.loads(json.dumps(keras.saving.serialize_keras_object(keras_object)))
    restored = keras.saving.deserialize_keras_object(config)
    assert type(restored) is type(keras_object)
    assert (
        keras.saving.serialize_keras_object(restored)["config"]
        == keras.saving.serialize_keras_object(keras_object)["config"]
    )


def get_kernel_sparsity(model):
    from crnn_training.compression.sparsity import compute_sparsity

    return compute_sparsity(model.get_named_weights())


def test_contract_covers_every_preset():
    from crnn_tf.model import PRESETS

    assert list(PRESETS) == PRESET_NAMES


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_preset_reloaded_from_keras_file_trains_reads_and_exports(preset, converter, tmp_path):
    import tensorflow_model_optimization as tfmot

    from crnn_tf.model import CRNN, PRESETS, CTCLoss, KerasLineModel, keras
    from crnn_tf.model.checkpoint import Checkpoint
    from crnn_training.compression.channel_pruning import scale_architecture

    keras.utils.set_random_seed(0)
    # The same layers with few channels, which keeps the test quick.
    architecture = scale_architecture(PRESETS[preset], 0.1)
    original = CRNN.from_preset(Charset("abc"), architecture, direction="rtl", dropout=0.1)
    original.min_width = 96
    for layer in original.layers:
        assert_config_round_trips(layer)
    original.save(tmp_path / "model.keras")
    model = keras.models.load_model(tmp_path / "model.keras")
    assert (model.charset, model.min_width, model.spec) == (Charset("abc"), 96, original.spec)
    np.testing.assert_equal(model.get_named_weights(), original.get_named_weights())

    # Eager, because one step is quicker than tracing it.
    model.compile(keras.optimizers.SGD(0.1), CTCLoss(), run_eagerly=True)
    model.train_on_batch(PIXELS, LABELS)
    assert not np.allclose(model.get_layer("conv1").kernel, original.get_layer("conv1").kernel)

    wrapped = tfmot.sparsity.keras.prune_low_magnitude(model)
    assert Checkpoint.from_model(wrapped).spec == original.spec
    file = converter.convert(tfmot.sparsity.keras.strip_pruning(wrapped))
    assert file.info == original.spec.info
    line = np.tile(PIXELS[0, ..., 0], 3)
    np.testing.assert_allclose(
        LiteRtModel(file).log_probs(line), KerasLineModel(model).log_probs(line), atol=1e-3
    )
    assert (
        Recognizer(model).read(render_line("abc")).text
        == Recognizer(LiteRtModel(file)).read(render_line("abc")).text
    )


def test_loss_metrics_and_optimizer_configs_round_trip():
    from crnn_tf.model import CharacterErrorRate, CTCLoss, LineAccuracy
    from crnn_training import Muon

    metrics = CharacterErrorRate(characters="ab", direction="rtl"), LineAccuracy("exact")
    for keras_object in (CTCLoss("loss"), *metrics, Muon(0.01, weight_decay=0.1)):
        assert_config_round_trips(keras_object)


def test_clone_model_keeps_spec_with_new_weights():
    from crnn_tf.model import CRNN, keras

    model = CRNN.from_preset(Charset("abc"), MICRO, height=48, dropout=0.2)
    clone = keras.models.clone_model(model)
    assert (type(clone), clone.spec, clone.get_layer("features_dropout").rate) == (CRNN, model.spec, 0.2)
    assert not np.allclose(clone.get_layer("conv1").kernel, model.get_layer("conv1").kernel)


@pytest.mark.parametrize("file_name", ["model.keras", "model.h5"])
def test_model_checkpoint_of_quantized_model_resumes_training_exactly(file_name, tmp_path):
    from crnn_tf.model import CharacterErrorRate, CTCLoss, keras, quantise
    from crnn_training import Muon

    model = quantise(build_micro_model(), [PIXELS])
    assert_config_round_trips(model.get_layer("conv1").quantize_config)
    model.compile(Muon(), CTCLoss(), metrics=[CharacterErrorRate()], run_eagerly=True)
    model.fit(
        PIXELS, LABELS, verbose=0, callbacks=[keras.callbacks.ModelCheckpoint(str(tmp_path / file_name))]
    )
    reloaded = keras.models.load_model(tmp_path / file_name)
    reloaded.run_eagerly = True
    assert reloaded.spec == model.spec and reloaded.keep_zeros
    assert reloaded.train_on_batch(PIXELS, LABELS) == pytest.approx(model.train_on_batch(PIXELS, LABELS))
    np.testing.assert_allclose(reloaded(PIXELS), model(PIXELS), atol=1e-5)


def test_tfmot_pruning_calls_export_a_sparse_model(converter):
    import tensorflow_model_optimization as tfmot

    from crnn_converters.flatbuffer import summarize_layers
    from crnn_tf.model import CTCLoss, quantise
    from crnn_training import line_batches

    pruning = tfmot.sparsity.keras
    wrapped = pruning.prune_low_magnitude(build_micro_model(), pruning.ConstantSparsity(0.75, 0, frequency=1))
    wrapped.compile("adam", CTCLoss())
    batches = line_batches([(render_line("0147"), "0147")] * 8, wrapped, batch_size=2)
    wrapped.fit(batches, verbose=0, callbacks=[pruning.UpdatePruningStep()])
    file = converter.convert(quantise(pruning.strip_pruning(wrapped), batches))
    assert file.info.characters == "0147"
    assert [layer.sparsity for layer in summarize_layers(file.graph)] == pytest.approx([0.75] * 8, abs=0.01)


def test_magnitude_pruning_callback_zeros_survive_later_fits_until_keep_zeros_is_off():
    from crnn_tf.model import CTCLoss, quantise
    from crnn_training import MagnitudePruning

    model = build_micro_model()
    model.compile("adam", CTCLoss())
    model.fit(PIXELS, LABELS, epochs=6, initial_epoch=2, verbose=0, callbacks=[MagnitudePruning(0.6)])
    sparsity = get_kernel_sparsity(model)
    assert sparsity == pytest.approx(0.6, abs=0.002)

    quantized = quantise(model, [PIXELS])
    quantized.compile("adam", CTCLoss(), run_eagerly=True)
    for candidate in (quantized, model):
        candidate.fit(PIXELS, LABELS, verbose=0)
        assert get_kernel_sparsity(candidate) == sparsity
        candidate.keep_zeros = False
        candidate.fit(PIXELS, LABELS, verbose=0)
        assert get_kernel_sparsity(candidate) < sparsity / 2


def test_fit_float_pixels_raises_with_expected_dtype_and_range():
    from crnn_tf.model import CTCLoss

    model = build_micro_model()
    model.compile("adam", CTCLoss())
    with pytest.raises(ValueError, match=r"dtype uint8 and range 0\.\.255, got float"):
        model.fit(PIXELS / 255, LABELS, verbose=0)
    with pytest.raises(ValueError, match=r"dtype uint8 and range 0\.\.255, got float"):
        model(PIXELS / 255)


@pytest.mark.parametrize("min_width", [0, 100, 2048, "128"])
def test_min_width_invalid_value_raises(model, min_width):
    with pytest.raises(CrnnError, match="min_width must be a multiple of 32"):
        model.min_width = min_width


def test_recognizer_foreign_keras_model_raises():
    from crnn_tf.model import keras

    with pytest.raises(CrnnError, match=r"that crnn_tf\.model built, got Sequential"):
        Recognizer(keras.Sequential([keras.layers.Dense(2)]))
