"""The examples in the README and docs/, run on small files under the names that they use.

Each command that trains or converts takes most of a minute. So one `crnn run` is made here, and for the
others the flags, settings and paths are checked; tests/training runs each of those flags for real.
`crnn device` and the pretrained models' recipes, which need a phone and their data, are only parsed.
So is the portable export, which tests/converters runs.
"""

import re
import shlex
import shutil
import string
from pathlib import Path

import numpy as np
import pytest
from fontpkg_arimo import __file__ as font_package

from crnn_tf import Recognizer
from crnn_tf.cli import main
from crnn_tf.cli.arguments.training import build_settings, load_run_settings
from crnn_tf.cli.entry_point import import_command
from crnn_tf.pretrained import resolve_model_path
from crnn_training import load_recipe
from crnn_training.recipe import check_data_paths
from support.images import generate_texts, render_line, write_dataset
from support.runs import build_micro_model, get_sample_count_flags, run_cli

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
DATASET_NAMES = (
    "my-lines",
    "DATA",
    "train",
    "val",
    "photos",
    "meters",
    "plates",
    "labels",
    "scans",
)
PARSE_ONLY = re.compile(r"^crnn (device|compare)|training/recipes/|--kind portable")
TRAINING_COMMANDS = ("run", "train", "prune", "qat", "export", "preview")
SIZE_FLAGS = {"synth": ("--count", "40"), "bench": ("--lines", "5")}


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def find_commands(page):
    rows = (row for block in find_code_blocks(page, "sh") for row in block.splitlines())
    return [match[0].strip() for row in rows if (match := re.search(r"(?<!\S)crnn [^|]*", row))]


def find_programs(page):
    # The Keras programs have a test of their own, which lets them learn.
    return [] if page.name == "keras.md" else find_code_blocks(page, "python")


def check_settings(args):
    check_data_paths(build_settings(args) if "recipe" in args else load_run_settings(args))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    from crnn_tf.model import save_model

    directory = tmp_path_factory.mktemp("manual") / "files"
    for name in DATASET_NAMES:
        write_dataset(directory / name, generate_texts(30))
    write_dataset(directory / "OTHER", generate_texts(9, "2358"))
    shutil.copytree(directory / "val", directory, dirs_exist_ok=True)
    for name in ("line.png", "receipt.png", "receipt.jpg"):
        render_line("Total 47").save(directory / name)
    for name in ("products.txt", "more-text.txt"):
        (directory / name).write_text("\n".join(generate_texts(300)))
    font = next(Path(font_package).parent.rglob("*.ttf"))
    (directory / "my-fonts").mkdir()
    shutil.copy(font, directory / "my-fonts")
    shutil.copy(resolve_model_path("latin"), directory / "model.tflite")
    save_model(build_micro_model(string.printable[:95]), directory.parent / "start.safetensors")
    return directory


@pytest.fixture(scope="module")
def finished_run(files):
    short_run_flags = [
        "--model",
        files.parent / "start.safetensors",
        *get_sample_count_flags(0, 0, 0),
        "--sparsity",
        0,
        "--max-loss",
        100,
    ]
    assert run_cli("run", files / "my-lines", "--out", files.parent / "run", *short_run_flags) == 0
    return files.parent / "run"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if find_commands(page) or find_programs(page)],
    ids=lambda page: page.name,
)
def test_manual_commands_and_programs_run(page, files, finished_run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    shutil.copytree(finished_run, "run")
    for command in find_commands(page):
        arguments = shlex.split(command, comments=True)[1:]
        with monkeypatch.context() as patch:
            if PARSE_ONLY.search(command):
                patch.setattr(import_command(arguments[0]), "run", lambda _: 0)
            elif arguments[0] in TRAINING_COMMANDS:
                patch.setattr(import_command(arguments[0]), "run", check_settings)
            assert main([*arguments, *SIZE_FLAGS.get(arguments[0], ())]) == 0, capsys.readouterr().err

    for program in find_programs(page):
        recognizer, log_probs = Recognizer(), np.log(np.full((9, 5), 0.2, np.float32))
        variables = {
            "paths": ["line.png"],
            "symbols": ["", *"txe "],
            "lines": ["text"],
            "other": recognizer.decoder,
        }
        class_count = len(recognizer.decoder.symbols)
        exec(
            program,
            {
                **variables,
                "log_probs": log_probs,
                "other_log_probs": np.full((9, class_count), -np.log(class_count)),
            },
        )


@pytest.mark.parametrize("block", [block for page in PAGES for block in find_code_blocks(page, "yaml")])
def test_manual_recipe_loads(block, tmp_path):
    is_recipe = block.startswith("data:")
    (tmp_path / "synth.yaml").write_text(block)
    (tmp_path / "recipe.yaml").write_text(block if is_recipe else "data: [{synth: synth.yaml}]")
    assert load_recipe(tmp_path / "recipe.yaml").data
