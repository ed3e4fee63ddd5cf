import numpy as np
import pytest
from PIL import Image

from crnn_tf import Charset
from crnn_tf.data import load_samples
from crnn_tf.modelfile import ModelInfo
from crnn_tf.preprocess import prepare_line
from crnn_training.recognition.data.augmentation_settings import AugmentSettings
from crnn_training.recognition.data.datasets import Example, LabeledDataset
from crnn_training.recognition.data.sampling import WeightedStream, mix_streams
from support.images import write_dataset

pytestmark = pytest.mark.slow

INFO = ModelInfo(" 0147")


def test_batch_by_width_for_validation_gives_the_inference_pixels():
    from crnn_training.recognition.data.batching import batch_by_width

    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (rng.integers(9, 70), rng.integers(9, 900)), np.uint8) for _ in range(60)]
    batches = batch_by_width([Example(image, "1") for image in images], INFO, 4, training=False)
    actual = [image.tobytes() for pixels, _ in batches for image in pixels]
    assert sorted(actual) == sorted(prepare_line(image, INFO.geometry).tobytes() for image in images)


def test_batch_by_width_augmented_narrow_images_have_enough_frames(tmp_path):
    from crnn_tf.model import ctc_loss
    from crnn_training.recognition.data.batching import batch_by_width

    directory = write_dataset(tmp_path / "set", ["1" * length for length in (8, 20, 45)])
    for path in directory.glob("*.png"):
        image = Image.open(path)
        image.resize((image.width // 2, 32)).save(path)
    rng = np.random.default_rng(0)
    source = WeightedStream(LabeledDataset(load_samples(directory), INFO.charset, INFO.geometry).stream(rng))
    examples = mix_streams([source], INFO, AugmentSettings(each=1, join=0.5), rng)
    batches = batch_by_width(examples, INFO, 8, training=True)
    for pixels, labels in (next(batches) for _ in range(40)):
        assert np.isfinite(ctc_loss(labels, np.zeros((len(labels), pixels.shape[2] // 4, 6)))).all()


def test_batch_by_width_right_to_left_label_is_in_visual_order():
    from crnn_training.recognition.data.batching import batch_by_width

    info = ModelInfo(Charset.from_texts(["אבג 12"]).characters, direction="rtl")
    ((_, labels),) = batch_by_width(
        [Example(np.zeros((32, 64), np.uint8), "אבג 12")], info, 4, training=False
    )
    assert info.charset.decode(labels[0]) == "12 גבא"


def test_line_batches_pairs_in_memory_equal_the_same_files(tmp_path):
    from crnn_training import line_batches
    from support.runs import build_micro_model

    texts = ["01", "4710", "77"]
    samples = load_samples(write_dataset(tmp_path / "set", texts))
    images = [samples[0].load(), Image.fromarray(samples[1].load()).convert("RGB"), tmp_path / "set/2.png"]
    model = build_micro_model()
    model.min_width = 128
    actual, expected = (
        list(line_batches(data, model, training=False).as_numpy_iterator())
        for data in (zip(images, texts, strict=True), samples)
    )
    assert expected[0][0].shape == (3, 32, 128, 1)
    np.testing.assert_equal(actual, expected)


def test_create_dataset_starts_no_autotuning_thread():
    from crnn_training.recognition.data.batching import create_dataset

    assert create_dataset(lambda: iter(()), INFO.geometry).take(1).options().autotune.enabled is False
