import pytest

from crnn_tf import Recognizer
from crnn_tf.data import load_samples
from crnn_tf.evaluation import evaluate
from crnn_tf.evaluation.file_calibration import calibrate_evaluated_file
from crnn_tf.modelfile import ModelFile
from support.fake_model import FakeModel, create_indexed_image, write_indexed_dataset


def test_calibrate_evaluated_file_overconfident_model_matches_accuracy(tmp_path):
    model = FakeModel("ab", [[{"a": 0.99, "b": 0.01}]] * 100)
    samples = load_samples(write_indexed_dataset(tmp_path, ["a"] * 70 + ["b"] * 30))
    file, evaluation = calibrate_evaluated_file(
        ModelFile(b"", model.info), evaluate(Recognizer(model), samples)
    )
    model.attachments = file.attachments
    assert Recognizer(model).read(create_indexed_image(0)).confidence == pytest.approx(0.7, abs=0.02)
    assert evaluation.lines[0].confidence == pytest.approx(0.7, abs=0.02)
