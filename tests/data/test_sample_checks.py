import numpy as np
import pytest
from PIL import Image, ImageOps

from crnn_tf.data import load_samples
from crnn_tf.data.sample_checks import ProblemKind, check_sample
from crnn_tf.images import load_grey
from crnn_tf.preprocess import Geometry, resize_image
from crnn_tf.recognition.orientation import select_view
from crnn_tf.runtime import open_model
from support import images
from support.label_files import create_flat_image, render_line_array, render_paragraph_array, write_file


def check_image(directory, content, text):
    write_file(directory / "a.png", content)
    return check_sample(load_samples(write_file(directory / "labels.tsv", f"a.png\t{text}"))[0], Geometry())


def test_check_sample_tall_image_is_downscaled_for_training(tmp_path):
    image = render_line_array("Total", 72)
    result = check_image(tmp_path, image, "Total")
    assert result.problem is None
    np.testing.assert_array_equal(result.original_image, image)
    np.testing.assert_array_equal(result.training_image, resize_image(image, 48, round(image.shape[1] / 2)))


@pytest.mark.parametrize(
    ("content", "text", "kind", "is_fatal", "is_trainable"),
    [
        (b"junk", "x", ProblemKind.UNREADABLE_IMAGE, True, False),
        (np.eye(2, 2000, dtype=np.uint8) * 255, "x", ProblemKind.UNREADABLE_IMAGE, True, False),
        (render_paragraph_array(20), "x", ProblemKind.MULTILINE_IMAGE, False, False),
        (create_flat_image(9), "x", ProblemKind.BLANK_IMAGE, False, False),
        (render_line_array("11"), "", ProblemKind.EMPTY_LABEL, False, False),
        (render_line_array("11"), "1" * 9, ProblemKind.LABEL_NEEDS_WIDENING, False, True),
        (render_line_array("11"), "1" * 50, ProblemKind.LABEL_DOES_NOT_FIT, True, False),
    ],
    ids=["corrupt", "too wide", "page", "blank", "empty label", "long label", "overlong label"],
)
def test_check_sample_with_problem_classifies_it(tmp_path, content, text, kind, is_fatal, is_trainable):
    result = check_image(tmp_path, content, text)
    assert (result.problem.kind, result.problem.is_fatal) == (kind, is_fatal)
    assert (result.training_image is not None) is is_trainable
    assert "labels.tsv, row 1: " in result.problem.message


def test_check_sample_training_image_is_what_reading_sees(tmp_path):
    pixels = images.add_margins(images.render_line("Total 47"), (300, 8, 300, 8))
    ImageOps.colorize(Image.fromarray(pixels), (255, 0, 0), (0, 130, 0)).save(tmp_path / "a.png")
    (tmp_path / "labels.tsv").write_text("a.png\tTotal 47\n")
    [sample] = load_samples(tmp_path)
    view, _ = select_view(open_model("latin"), load_grey(tmp_path / "a.png"))
    np.testing.assert_array_equal(check_sample(sample, Geometry()).training_image, view.image)
    assert view.image.shape[1] < 150
    # Runs that were stored without isolate_text see the luminance, which is blank here.
    assert check_sample(sample, Geometry(), isolate_text=False).problem.kind is ProblemKind.BLANK_IMAGE
    assert np.ptp(sample.load()) == 255
