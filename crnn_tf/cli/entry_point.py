"""Subcommand dispatch, logging setup, and conversion of errors to messages and exit statuses."""

import argparse
import errno
import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from crnn_tf.cli.examples import format_examples
from crnn_tf.errors import CrnnError, suggest_name

COMMANDS = {
    "read": "read the text in line images",
    "ocr": "find and read all the text in pages and photos",
    "run": "train, prune, quantize and export a model, and check the exported file",
    "train": "train a float model",
    "prune": "prune a trained model",
    "qat": "run quantization-aware training on a trained model",
    "export": "write and check the int8 .tflite",
    "eval": "measure accuracy and analyze errors",
    "check": "find problems in a data set",
    "prelabel": "label line images or photos with a model, for review",
    "synth": "render synthetic text lines",
    "preview": "render a contact sheet of augmented training samples",
    "lm": "build a character language model from text",
    "tune": "tune the language model's weight on validation samples",
    "pack": "store decoder settings, constraints and a language model in a .tflite",
    "inspect": "show the metadata, layers and ops of a .tflite",
    "compare": "compare the export kinds in accuracy, size and latency",
    "bench": "measure load time, latency and memory on this computer",
    "device": "measure accuracy and latency on an Android device, through adb",
}
"""Each subcommand's summary. `import_command` finds its code."""

_SHARED_MODULES = dict.fromkeys(("run", "prune", "qat"), "train")
_EXTRAS_BY_MODULE = {
    "pypdfium2": "pdf",
    **dict.fromkeys(("better_profanity", "cv2", "filelock", "fontpkg_arimo", "fontTools"), "train"),
    **dict.fromkeys(("safetensors", "tensorflow", "tensorflow_model_optimization", "tf_keras"), "train"),
    **dict.fromkeys(("wordfreq", "yaml"), "train"),
    "pyarrow": "parquet",
}
_LEVEL_PREFIXES = {logging.WARNING: "crnn: warning: ", logging.ERROR: "crnn: error: "}
_logger = logging.getLogger(__name__)


class _StderrHandler(logging.Handler):
    """Writes log records to standard error without corrupting an active progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        # Imported late, to keep start-up short.
        from tqdm import tqdm

        tqdm.write(_LEVEL_PREFIXES.get(record.levelno, "") + record.getMessage(), sys.stderr)


class _Parser(argparse.ArgumentParser):
    """Keeps the line breaks of the examples, and suggests the nearest choice for an invalid one."""

    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, add_help=False, **options)
        self.add_argument("-h", "--help", action="help", help="Show this help and exit.")

    def error(self, message: str) -> NoReturn:
        if match := re.search(r"invalid choice: '(.{1,80})' \(choose from (.+)\)", message):
            message += suggest_name(match[1], (choice.strip("' ") for choice in match[2].split(",")))
        super().error(message)


class _VersionAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        # Imported late: it is slow, and no other command needs it.
        from importlib.metadata import version

        print(f"crnn-tf {version('crnn-tf')}")
        parser.exit()


_HANDLER = _StderrHandler()


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `crnn` command with `argv` (default: the process's arguments), and return its exit status."""
    _configure_output()
    if sys.stdout is None:
        _logger.error("standard output is closed; redirect it to a file, or to %s to discard it", os.devnull)
        return 1
    args = argparse.Namespace()
    try:
        _parse_arguments(sys.argv[1:] if argv is None else argv, args)
        status = args.handler(args) or 0
        # Flushed here, so that a write error is reported like any other.
        sys.stdout.flush()
        return status
    except CrnnError as error:
        has_flag = error.parameter is not None and error.parameter in args
        message = f"{error} (see --{str(error.parameter).replace('_', '-')})" if has_flag else str(error)
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS_BY_MODULE.get(error.name or "")):
            raise
        message = (
            f"this needs the {extra} extra; install crnn-tf again from the same directory, wheel or git URL "
            f'with [{extra}] added: pip install ".[{extra}]", or pip install "crnn-tf[{extra}] @ git+URL"'
        )
    except KeyboardInterrupt:
        print("\ncrnn: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The consumer closed the pipe (`| head`).
        _discard_stdout()
        return 1
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        if error.errno == errno.ENOSPC and not error.filename:
            message = f"standard output: cannot be written: {error.strerror}"
            _discard_stdout()
    _logger.error("%s", message)
    return 1


def _discard_stdout() -> None:
    """Redirect standard output, so that Python's flush at exit does not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _configure_output() -> None:
    for logger in map(logging.getLogger, ("crnn_tf", "crnn_training", "crnn_converters")):
        logger.setLevel(logging.INFO)
        logger.addHandler(_HANDLER)
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")


def import_command(name: str) -> ModuleType:
    """Import the module with the `add_arguments` and `run` functions of the subcommand `name`."""
    return import_module(f"crnn_tf.cli.commands.{_SHARED_MODULES.get(name, name)}")


def build_parsers(command: str | None) -> tuple[argparse.ArgumentParser, argparse.ArgumentParser]:
    """Return the top-level parser and that of `command`, or the top-level one twice if it is unknown.

    Only the module of `command` is imported and has its flags added, to keep start-up short.
    """
    parser = selected = _Parser(
        prog="crnn", description="Train, compress and run OCR models for phones.", epilog=format_examples("")
    )
    parser.add_argument("--version", action=_VersionAction, nargs=0, help="Show the version and exit.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=format_examples(name),
        )
        if name == command:
            module = import_command(name)
            subparser.set_defaults(command=name, handler=module.run)
            module.add_arguments(subparser)
            selected = subparser
    return parser, selected


def _parse_arguments(argv: Sequence[str], args: argparse.Namespace) -> None:
    parser, selected = build_parsers(argv[0] if argv else None)
    if unknown := parser.parse_known_args(argv, args)[1]:
        name = unknown[0].partition("=")[0]
        flags = re.findall(r"--[\w-]+", selected.format_usage()) if name.startswith("-") else []
        selected.error(f"unrecognized arguments: {' '.join(unknown)}{suggest_name(name, flags)}")
