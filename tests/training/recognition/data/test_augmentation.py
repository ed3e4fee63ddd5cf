import sys

import cv2
import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn_tf.errors import CrnnError
from crnn_tf.preprocess import MAX_LINE_WIDTH, Geometry
from crnn_training.recognition.data.augmentation import Augmenter, join_lines
from crnn_training.recognition.data.augmentation_settings import AugmentSettings

GEOMETRIC = ["rotation", "shear", "perspective", "scale", "crop", "ripple"]
PHOTOMETRIC = ["brightness", "contrast", "stroke", "noise", "salt_and_pepper", "blur", "motion_blur"]


def enable_only(*names, **overrides):
    disabled = {name: 0 for name in GEOMETRIC + PHOTOMETRIC if name not in names}
    return AugmentSettings(**{"real": 1, "each": 1} | disabled | overrides)


def render_corner_marks(height, width, margin=0):
    """Return an image with a mark in each corner, where a warp would crop first."""
    image, side = np.full((height, width), 220, np.uint8), height // 5
    image[:side, :side] = image[:side, -side:] = image[-side:, :side] = image[-side:, -side:] = 20
    return np.pad(image, margin, constant_values=220)


def measure_mark_areas(image):
    return cv2.connectedComponentsWithStats((image < 120).astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]


@pytest.mark.parametrize("name", GEOMETRIC + PHOTOMETRIC)
def test_augmenter_each_transform_changes_output_and_not_input(name):
    image, rng = render_corner_marks(32, 128), np.random.default_rng(0)
    image.flags.writeable = False
    assert np.array_equal(Augmenter(enable_only())(image, rng), image)
    assert sum(not np.array_equal(Augmenter(enable_only(name))(image, rng), image) for _ in range(20)) >= 10


@given(st.integers(40, 200), st.floats(1.5, 30), st.sampled_from([0, 6]), st.integers(0, 999))
def test_augmenter_geometric_transforms_never_crop_text(height, aspect, margin, seed):
    image = render_corner_marks(height, round(height * aspect), margin)
    areas = measure_mark_areas(
        Augmenter(enable_only(*GEOMETRIC), height=128)(image, np.random.default_rng(seed))
    )
    assert len(areas) == 4
    # Perspective alone can make one end's marks half the size of the second's.
    assert areas.min() > 0.4 * areas.max()


def test_augmenter_crop_removes_only_empty_margin():
    augmenter, rng = Augmenter(enable_only("crop"), height=128), np.random.default_rng(0)
    for _ in range(30):
        areas = measure_mark_areas(augmenter(render_corner_marks(128, 400), rng))
        assert areas.min() > 0.85 * areas.max()
    assert (
        max(measure_mark_areas(augmenter(render_corner_marks(100, 400, 14), rng))[0] for _ in range(30))
        > 1.1 * 20 * 20
    )


def test_augmenter_brightness_keeps_faint_text_visible():
    faint, rng = render_corner_marks(32, 128) // 10 + 230, np.random.default_rng(0)
    assert min(np.ptp(Augmenter(enable_only("brightness"))(faint, rng)) for _ in range(50)) >= 15


@given(st.sampled_from([(1, 1), (1, 300), (300, 1), (48, 170), (20, 10_240)]), st.integers(0, 999))
def test_augmenter_with_any_shape_returns_valid_input_size(shape, seed):
    geometry, rng = Geometry(), np.random.default_rng(seed)
    image = Augmenter(AugmentSettings(each=0.7), geometry=geometry)(
        rng.integers(0, 256, shape, np.uint8), rng
    )
    assert image.dtype == np.uint8
    assert image.shape == (32, geometry.round_up_width(image.shape[1]))
    assert image.shape[1] <= MAX_LINE_WIDTH


def test_augmenter_is_deterministic_and_skips_synthetic_samples():
    augmenter, image = Augmenter(AugmentSettings(real=1, each=1)), render_corner_marks(32, 128)
    assert np.array_equal(*(augmenter(image, np.random.default_rng(3)) for _ in range(2)))
    assert np.array_equal(augmenter(image, np.random.default_rng(3), synthetic=True), image)


def render_bar(width, background=220, foreground=20, height=32):
    return np.pad(
        np.full((height // 4, width), foreground, np.uint8), height * 3 // 8, constant_values=background
    )


def measure_bar_widths(image):
    boxes = cv2.connectedComponentsWithStats((image < 120).astype(np.uint8))[2][1:]
    return [box[cv2.CC_STAT_WIDTH] for box in sorted(boxes.tolist())]


@pytest.mark.parametrize(
    ("first", "second", "direction", "widths"),
    [("ab", "cd", "ltr", [10, 30]), ("אב", "גד", "rtl", [30, 10]), ("ab", "cd", "rtl", [10, 30])],
)
def test_join_lines_uses_reading_order(first, second, direction, widths):
    image, text = join_lines(
        (render_bar(10), first), (render_bar(30), second), np.random.default_rng(0), direction
    )
    assert (text, measure_bar_widths(image)) == (f"{first} {second}", widths)


def test_join_lines_with_bidi_reordering_returns_first():
    first = render_bar(10), "אב ab"
    assert join_lines(first, (render_bar(30), "cd גד"), np.random.default_rng(0), "rtl") is first


def test_join_lines_matches_height_and_levels_of_first():
    second = render_bar(60, background=30, foreground=90, height=64), "b"
    image, text = join_lines((render_bar(10), "a"), second, np.random.default_rng(0), separator="")
    assert (text, image.shape, measure_bar_widths(image)) == ("ab", (32, 34 + 54), [10, 30])
    assert abs(int(image[0, -1]) - 220) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rotation", "shear", "blur", "contrast"])
def test_batch_augmenter_with_any_width_never_crops_text(name):
    from crnn_tf.model.backend import tf
    from crnn_training.recognition.data.keras_cv_augmentation import create_batch_augmenter

    settings = enable_only(name, keras_cv=True)
    assert msgspec.structs.asdict(Augmenter(settings).settings)[name] == 0
    batches = [np.stack([render_corner_marks(64, width)] * 8)[..., None] for width in (384, 1024)]
    spec = tf.TensorSpec((None, 64, None, 1), tf.uint8)
    dataset = tf.data.Dataset.from_generator(lambda: iter(batches), output_signature=spec)
    augmented = list(dataset.map(create_batch_augmenter(settings, 64)).as_numpy_iterator())
    assert [batch.shape for batch in augmented] == [batch.shape for batch in batches]
    assert not np.array_equal(augmented[0], batches[0])
    for line in (line for batch in augmented for line in batch):
        areas = measure_mark_areas(cv2.normalize(line[..., 0], None, 20, 220, cv2.NORM_MINMAX))
        assert len(areas) == 4
        assert areas.min() > 0.7 * areas.max()


@pytest.mark.slow
def test_batch_augmenter_without_keras_cv_names_the_extra(monkeypatch):
    from crnn_training.recognition.data.keras_cv_augmentation import create_batch_augmenter

    monkeypatch.setitem(sys.modules, "keras_cv", None)
    with pytest.raises(CrnnError, match="needs the keras-cv extra"):
        create_batch_augmenter(AugmentSettings(keras_cv=True), 32)
