import pytest

from crnn_tf import CrnnError
from crnn_training.detection.dataset_splits import PageSplits
from crnn_training.settings import Settings
from support.pages import write_pages


def create_splits(data, **settings):
    return PageSplits(Settings(task="detection", data=data, **settings))


def test_page_splits_word_boxes_are_merged_into_lines(tmp_path):
    splits = create_splits(write_pages(tmp_path / "pages", range(3)))
    assert len(splits.validation[0].regions) == 10
    assert splits.datasets[0].line_counts == [5, 5, 5]


def test_page_splits_copies_of_a_validation_image_are_not_trained_on(tmp_path):
    splits = create_splits([write_pages(tmp_path / name, [0, 1, 2, 0, 1, 2]) for name in "ab"])
    (validation_page,) = splits.validation
    seed = int(validation_page.name[0]) % 3
    expected = [index for index in range(6) if index % 3 != seed]
    assert splits.training_indices == {0: expected, 1: expected}


def test_page_splits_validation_set_that_shares_an_image_is_rejected(tmp_path):
    with pytest.raises(CrnnError, match=r"shares 1 image(.|\n)*Label.txt, row 2"):
        create_splits(write_pages(tmp_path / "train", [0, 1]), val=write_pages(tmp_path / "val", [2, 0]))


def test_page_splits_one_page_asks_for_a_validation_set(tmp_path):
    with pytest.raises(CrnnError, match="2 or more different pages") as error:
        create_splits(write_pages(tmp_path / "pages", [0]))
    assert error.value.parameter == "val"


def test_page_splits_corrupt_image_names_its_row(tmp_path):
    directory = write_pages(tmp_path / "pages", range(3))
    (directory / "1.png").write_text("not an image")
    with pytest.raises(CrnnError, match=r"cannot use 1 of the 3 pages:\n.*row 2.*1.png"):
        create_splits(directory)


def test_page_splits_box_outside_its_page_is_reported(tmp_path, caplog):
    directory = write_pages(tmp_path / "pages", range(3))
    with (directory / "Label.txt").open("a") as file:
        file.write(
            '0.png\t[{"transcription": "far", "points": [[900, 0], [999, 0], [999, 20], [900, 20]]}]\n'
        )
    assert create_splits(directory).datasets[0].line_counts == [5, 5, 5]
    assert "'far'" in caplog.text


def test_page_splits_changed_box_or_image_changes_its_digest(tmp_path):
    directory = write_pages(tmp_path / "pages", range(3))
    original = create_splits(directory)
    label_path = directory / "Label.txt"
    label_path.write_text(label_path.read_text().replace("[10, 10]", "[10, 11]"))
    relabeled = create_splits(directory)
    assert relabeled.labels_digest != original.labels_digest
    assert relabeled.images_digest == original.images_digest
    (directory / "0.png").write_bytes((directory / "1.png").read_bytes())
    assert create_splits(directory).images_digest != original.images_digest
