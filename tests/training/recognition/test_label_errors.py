import pytest

from crnn_tf.modelfile import ModelFile
from crnn_tf.pretrained import DEFAULT_MODEL, resolve_model_path
from crnn_training.recognition.data.dataset_splits import create_in_memory_samples
from crnn_training.recognition.label_errors import find_label_errors
from support.images import render_line

TEXTS = ["Hello world", "Total 12.50", "Thank you", "Open daily", "Room 204"]


@pytest.fixture(scope="module")
def file():
    return ModelFile.read(resolve_model_path(DEFAULT_MODEL))


def create_samples(labels):
    return create_in_memory_samples(
        [(render_line(text), label) for text, label in zip(TEXTS, labels, strict=True)]
    )


def test_find_label_errors_wrong_label_is_listed_once(file):
    [message] = find_label_errors(create_samples([*TEXTS[:4], "Room 731"]), file, file)
    assert message.startswith("synthetic sample 5: ") and "labeled 'Room 731', read as 'Room 204'" in message


def test_find_label_errors_correct_labels_are_not_listed(file):
    assert find_label_errors(create_samples(TEXTS), file, file) == []


def test_find_label_errors_model_that_misreads_most_samples_is_ignored(file):
    assert find_label_errors(create_samples(TEXTS[::-1]), file, file) == []


def test_find_label_errors_label_outside_the_charset_is_not_listed(file):
    assert find_label_errors(create_samples([*TEXTS[:4], "Ком 204"]), file, file) == []


def test_find_label_errors_no_samples_returns_nothing(file):
    assert find_label_errors([], file, file) == []


def test_find_label_errors_rotated_reading_is_not_listed(file):
    lines = [(render_line(text), text) for text in TEXTS]
    samples = create_in_memory_samples([*lines, (render_line("Thank you").rotate(180), "Room 731")])
    assert find_label_errors(samples, file, file) == []
