import pytest

from crnn_tf.cli import main
from support.images import write_dataset


@pytest.fixture
def get_error(tmp_path, monkeypatch, capsys):
    """Return a function from a failing command line to the last line of its standard error."""
    monkeypatch.chdir(tmp_path)
    write_dataset(tmp_path / "lines", ["10", "47", "714"])

    def run_failing_command(command_line):
        try:
            status = main(command_line.split())
        except SystemExit as error:
            status = error.code
        assert status
        return capsys.readouterr().err.splitlines()[-1]

    return run_failing_command


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("trian lines", "train"),
        ("run lines --out run --epoks 3", "--epochs"),
        ("run lines --out run --learning_rate=0.1", "--learning-rate"),
        ("eval lines --protocol no-case", "nocase"),
        ("synth --out new --style reciept", "receipt"),
        ("synth --out new --language eng", "en"),
        ("export run --kind float-16", "float16"),
        ("read lines --model latin_tiny", "latin-tiny"),
        ("inspect Latin", "latin"),
        ("ocr lines --detector detecter", "detector"),
        ("run lines --out run --set optimizer=adam", "optimiser"),
        ("run lines --out run --set optimiser=Adamm", "adam"),
        ("run lines --out run --set train.learningrate=1", "learning_rate"),
        ("run lines --out run --set trian.lines=1", "train"),
        ("run lines --out run --set learning_rate=0.1", "train.learning_rate"),
        ("run lines --out run --set train.batch_size=8", "batch_size"),
        ("run lines --out run --set augment.rotaton=1", "rotation"),
        pytest.param("run lines --out run --from-scratch --preset tinny", "tiny", marks=pytest.mark.slow),
        pytest.param("run lines --out run --model latn", "latin", marks=pytest.mark.slow),
    ],
)
def test_main_mistyped_name_suggests_nearest(get_error, command_line, expected):
    assert get_error(command_line).count(f"; did you mean `{expected}`?") == 1


def test_main_mistyped_decoder_suggests_nearest(get_error):
    assert main(["pack", "--decoder", "date", "--allowed", "digits", "--out", "form.tflite"]) == 0
    assert "did you mean `date`?" in get_error("read lines --model form.tflite --decoder daet")


@pytest.mark.parametrize("command_line", ["zzz", "read latin.png", "read lines --model mine", "inspect a b"])
def test_main_unrelated_name_suggests_nothing(get_error, command_line):
    assert "did you mean" not in get_error(command_line)
