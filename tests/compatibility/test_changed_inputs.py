"""A stored run notices changed inputs. Only digest keys on both sides count, so a renamed key would not."""

import shutil
from pathlib import Path

import pytest

from crnn_tf.cli import main

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("workspace")]

COMMAND = ["train", "--recipe", "recipe.yaml", "--out", "run"]


def change_labels():
    labels = Path("lines/labels.tsv")
    labels.write_text(labels.read_text().replace("\t77", "\t71"))


def change_image():
    shutil.copy("lines/1000.png", "lines/4710.png")


def change_word_list():
    Path("words.txt").write_text("4710\n1000\n")


def change_unlabeled_image():
    shutil.copy("unlabeled/1000.png", "unlabeled/4710.png")


def change_teacher():
    shutil.copy("run/train.safetensors", "teacher.safetensors")


def read_run_files():
    return {path.name: path.read_bytes() for path in Path("run").iterdir() if path.name != ".lock"}


def test_stored_run_with_unchanged_inputs_is_accepted(capsys):
    files_before = read_run_files()
    assert main(COMMAND) == 0, capsys.readouterr().err
    assert read_run_files() == files_before


@pytest.mark.parametrize(
    "change_input", [change_labels, change_image, change_word_list, change_unlabeled_image, change_teacher]
)
def test_stored_run_with_changed_input_is_rejected(change_input, capsys):
    files_before = read_run_files()
    change_input()
    assert main(COMMAND) == 1
    assert "changed" in capsys.readouterr().err.replace(str(Path.cwd()), "")
    assert read_run_files() == files_before


def test_stored_run_whose_pretrained_teacher_was_replaced_is_accepted(workspace, capsys):
    for path, name in (
        ("recipe.yaml", "teacher.safetensors"),
        ("run/run.json", f"{workspace}/teacher.safetensors"),
    ):
        assert name in Path(path).read_text()
        Path(path).write_text(Path(path).read_text().replace(name, "latin"))
    assert main(COMMAND) == 0, capsys.readouterr().err
