import re
import shlex
import subprocess
import sys
from importlib.metadata import version

import pytest

from crnn_tf.cli.entry_point import COMMANDS, build_parsers, import_command, main
from support.images import render_line

COMMAND = f"{sys.executable} -c 'import sys; from crnn_tf.cli import main; sys.exit(main())'"


def run_shell(arguments, directory):
    render_line("Total 47").save(directory / "line.png")
    process = subprocess.run(
        f"{COMMAND} {arguments}", shell=True, cwd=directory, capture_output=True, text=True
    )
    return process.returncode, process.stdout, process.stderr


@pytest.mark.parametrize(("redirect", "cause"), [(">&-", "is closed"), (">/dev/full", "No space left")])
def test_main_unwritable_stdout_prints_one_error_line(tmp_path, redirect, cause):
    status, _, stderr = run_shell(f"read line.png {redirect}", tmp_path)
    [message] = stderr.splitlines()
    assert status == 1 and message.startswith("crnn: error: ") and cause in message


def test_read_dash_reads_standard_input(tmp_path):
    assert run_shell("read - < line.png", tmp_path) == (0, "-\tTotal 47\n", "")


def test_version_prints_installed_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"crnn-tf {version('crnn-tf')}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_ends_with_examples_that_parse(command, monkeypatch, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    examples = capsys.readouterr().out.partition("\nexamples:\n")[2].splitlines()
    monkeypatch.setattr(import_command(command), "run", lambda args: 0)
    assert examples and [main(shlex.split(example)[1:]) for example in examples] == [0] * len(examples)


@pytest.mark.parametrize("command", COMMANDS)
def test_flag_help_is_a_sentence_with_its_default(command):
    for action in build_parsers(command)[1]._actions:
        assert re.fullmatch(r"[A-Z].* .*\.", action.help), action.dest
        if action.option_strings:
            assert not re.match(r"(The|An?) ", action.help), f"{action.dest}: expected a verb first"
        # A switch takes no value, and is off unless it is given.
        if not action.required and action.nargs != 0:
            assert "(default: " in action.help, action.dest


def test_top_level_help_imports_no_command():
    code = (
        "import sys; from crnn_tf.cli.entry_point import build_parsers; "
        "assert 'examples:' in build_parsers('--help')[0].format_help(); "
        "assert not {'crnn_tf.cli.commands', 'numpy', 'msgspec'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
