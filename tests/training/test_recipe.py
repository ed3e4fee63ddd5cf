import subprocess
import sys
from pathlib import Path

import pytest

from crnn_tf import CrnnError
from crnn_training import DataSource, Settings, load_recipe
from crnn_training.recipe import apply_overrides


def write_and_load_recipe(directory, text):
    (directory / "recipe.yaml").write_text(text, encoding="utf-8")
    return load_recipe(directory / "recipe.yaml")


def test_load_recipe_relative_paths_resolve_against_their_file(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/synth.yaml").write_text("fonts: [mine.ttf]")
    settings = write_and_load_recipe(
        tmp_path, "data: [lines, {synth: parts/synth.yaml, weight: 3}]\nval: held\nmodel: old"
    )
    real, synthetic = settings.data
    assert (real.path, *settings.val, settings.model) == tuple(
        str(tmp_path / name) for name in ("lines", "held", "old")
    )
    assert (synthetic.weight, synthetic.synth.fonts[0].path) == (3, str(tmp_path / "parts/mine.ttf"))


def test_load_recipe_values_take_the_type_of_their_key(tmp_path):
    settings = write_and_load_recipe(
        tmp_path, "charset: 0123456789\nfrom_scratch: true\ntrain: {learning_rate: 1e-3}"
    )
    assert (settings.charset, settings.from_scratch, settings.train.learning_rate) == (
        "0123456789",
        True,
        1e-3,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("minuets: 3", "unknown field `minuets`"),
        ("prune: {sparsty: 0.5}", "unknown field `sparsty` - at `prune`"),
        ("prune: {sparsity: 50}", "<= 0.99 - at `prune.sparsity`"),
        ("minutes: soon", "at `minutes`"),
        ("seed: 1\nseed: 2", "`seed` is given twice"),
        ("seed: 1\ndata: [a", "line 2: is not valid YAML"),
        ("", "is a YAML mapping"),
        ("data: [{weight: 2}]", "either `path` or `synth`"),
        ("preset: tiny", "needs `from_scratch`"),
        ("seed: !!python/object/apply:os.getpid []", "is not valid YAML"),
        ("val: &a [x]\ndata: *a", "aliases"),
    ],
)
def test_load_recipe_invalid_names_file_and_cause(tmp_path, text, message):
    with pytest.raises(CrnnError, match=f"recipe.yaml.*{message}"):
        write_and_load_recipe(tmp_path, text)


def test_apply_overrides_changes_only_the_given_key(tmp_path):
    before = write_and_load_recipe(tmp_path, "data: lines\nprune: {sparsity: 0.7, lines: 5}")
    after = apply_overrides(before, {"prune.sparsity": 0.2})
    assert (after.prune.sparsity, after.prune.lines, after.data) == (0.2, 5, before.data)
    with pytest.raises(CrnnError, match="no section `trian`"):
        apply_overrides(Settings(), {"trian.lines": 1})


@pytest.mark.parametrize("name", ["latin", "latin-tiny", "latin-handwriting"])
def test_load_recipe_of_pretrained_model_succeeds(name):
    settings = load_recipe(Path(__file__).parents[2] / f"training/recipes/{name}.yaml")
    assert settings.charset.startswith("latin") and settings.data[0].synth.fonts


def test_settings_paths_are_coerced_to_sources():
    expected = Settings(data=(DataSource("lines"),), val=("held-out",))
    assert (
        Settings(data="lines", val=Path("held-out"))
        == Settings(data=[Path("lines")], val=["held-out"])
        == expected
    )


def test_settings_import_loads_neither_opencv_nor_tensorflow():
    code = "import sys, crnn_training.recipe; assert not {'cv2', 'tensorflow'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
