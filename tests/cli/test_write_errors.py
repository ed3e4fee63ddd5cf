"""A command that cannot write its output prints one error that names the path."""

import os
import resource
from pathlib import Path

import pytest

from crnn_tf.cli import main
from support.images import write_dataset

COMMAND_LINES = [
    "synth --count 2 --out {}",
    "prelabel lines/images --out {}",
    "ocr lines/images --draw {}",
    "eval lines --out {}",
    "lm lines --out {}",
    "pack --allowed digits --out {}",
]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dataset(tmp_path / "lines/images", ["1047"])


def assert_error_names(path, capsys):
    [error] = [line for line in capsys.readouterr().err.splitlines() if line.startswith("crnn: error: ")]
    assert path in error


@pytest.mark.parametrize("command_line", COMMAND_LINES)
def test_output_below_a_file_is_named(command_line, capsys):
    Path("obstacle").touch()
    assert main(command_line.format("obstacle/output").split()) == 1
    assert_error_names("obstacle", capsys)


@pytest.mark.parametrize("command_line", COMMAND_LINES)
def test_output_past_the_size_limit_is_named(command_line, capsys):
    # As on a full disk, opening the file succeeds and writing fails with an error that has no path.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, limits[1]))
    try:
        status = main(command_line.format("my-output").split())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert_error_names("my-output", capsys)


def test_portable_export_to_special_file_keeps_it(capsys):
    os.mkfifo("pipe")
    assert main(["export", "latin", "--kind", "portable", "--widths", "64", "--out", "pipe"]) == 1
    assert_error_names("pipe", capsys)
    assert Path("pipe").is_fifo()
