import shutil

import pytest

from crnn_tf import CrnnError
from crnn_training.recognition.data.dataset_splits import DatasetSplits
from support.images import generate_texts, write_dataset
from support.runs import build_settings

TEXTS = sorted(set(generate_texts(80)))


def test_splits_validation_set_sharing_images_is_rejected_except_for_stored_runs(tmp_path):
    training = write_dataset(tmp_path / "training", TEXTS)
    settings = build_settings(
        training, {"val": str(write_dataset(tmp_path / "validation", ["XY", TEXTS[3]]))}
    )
    with pytest.raises(CrnnError, match=r"(?s)shares 1 image with the training data.* 2 is also .* 4"):
        DatasetSplits(settings)
    assert len(DatasetSplits(settings, split_version=1).validation) == 2


def test_splits_copy_in_second_dataset_is_not_trained_on(tmp_path):
    first = write_dataset(tmp_path / "first", TEXTS)
    second = shutil.copytree(first, tmp_path / "second")
    for path in second.glob("*.png"):
        path.rename(path.with_name(f"copy{path.name}"))
    (second / "labels.tsv").write_text(
        "".join(f"copy{index}.png\t{text}\n" for index, text in enumerate(TEXTS))
    )
    splits = DatasetSplits(build_settings("", {"data": [str(first), str(second)]}))
    assert {sample.text for sample in splits.validation} == set(TEXTS) - set(splits.list_training_labels())
