import pytest

from crnn_tf import Recognizer
from crnn_tf.data import load_samples
from crnn_tf.decoder import build_language_model
from crnn_tf.recognition.lm_tuning import tune_language_model
from support.fake_model import FakeModel, create_indexed_image, write_indexed_dataset


def test_tune_language_model_confidence_uses_lm_calibration_unless_constrained(tmp_path):
    # Both images are equally ambiguous. The language model predicts the second character only after "a".
    ambiguous = {"a": 0.5, "b": 0.5}
    lines, labels = [["a", ambiguous], ["b", ambiguous]] * 60, ["aa", "ba", "aa", "bb"] * 30
    lm = build_language_model(["aa"] * 40 + ["ba", "bb"] * 20, order=3)
    result = tune_language_model(
        FakeModel("ab", lines), load_samples(write_indexed_dataset(tmp_path, labels)), lm=lm
    )
    model = FakeModel("ab", lines, attachments=result.attachments)
    high_confidence, low_confidence = (
        Recognizer(model).read(create_indexed_image(index)).confidence for index in (0, 1)
    )
    assert (high_confidence, low_confidence) == pytest.approx((1, 0.5), abs=0.1)
    assert Recognizer(model, pattern="bb").read(create_indexed_image(1)).confidence == pytest.approx(0.5)
