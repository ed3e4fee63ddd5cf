"""`crnn synth`: render labeled lines into a data set directory that `crnn run` accepts."""

import argparse
from pathlib import Path
from typing import Any, get_args

import msgspec

from crnn_tf.charset import NAMED_CHARSETS, Charset
from crnn_tf.cli.output import name_write_errors, print_json
from crnn_tf.data.synth import Synthesizer, SynthSettings
from crnn_tf.data.synth.dataset_writer import validate_output, write_dataset
from crnn_tf.data.synth.settings import StyleName
from crnn_tf.errors import CrnnError
from crnn_tf.text.yaml_loader import convert_settings, read_yaml_mapping


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Register the command's flags."""
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="Write to this new or empty directory.")
    add("--count", type=int, default=10_000, metavar="N", help="Render N lines (default: %(default)s).")
    add("--seed", type=int, default=0, metavar="N", help="Set the random seed (default: %(default)s).")
    add(
        "--charset",
        help=f"Use only these characters, or a named charset: {', '.join(NAMED_CHARSETS)} "
        "(default: those of the text).",
    )
    add(
        "--settings",
        type=Path,
        metavar="YAML",
        help="Read the settings from this file, which flags override (default: none).",
    )
    add("--height", type=int, metavar="PIXELS", help="Render images of this height (default: 32).")
    add("--max-length", type=int, metavar="N", help="Limit each line to N characters (default: 100).")
    add(
        "--general",
        type=float,
        metavar="FRACTION",
        help="Mix this fraction of built-in text into yours (default: 0, or 1 without your own text).",
    )
    add("--encoding", help="Decode the text files with this encoding (default: UTF-8).")
    add("--json", action="store_true", help="Print the result as JSON.")
    group = parser.add_argument_group("flags that take several values")
    style_names = ", ".join(get_args(StyleName))
    for flag, name, metavar, description in (
        ("--font", "fonts", "PATH", "Use these font files or directories (default: nine bundled families)."),
        ("--corpus", "corpus", "FILE", "Sample spans of words from these text files (default: none)."),
        ("--words", "words", "FILE", "Render the entries of these word lists unchanged (default: none)."),
        (
            "--labels",
            "labels",
            "FILE",
            "Generate text shaped like the labels in these files (default: none).",
        ),
        ("--pattern", "patterns", "REGEX", "Sample text from these regular expressions (default: none)."),
        ("--language", "languages", "CODE", "Write the built-in text in these languages (default: en)."),
        ("--style", "styles", "NAME", f"Render these styles: {style_names} (default: all)."),
    ):
        choices = get_args(StyleName) if name == "styles" else None
        group.add_argument(
            flag, dest=name, action="extend", nargs="+", metavar=metavar, choices=choices, help=description
        )


def _build_settings(args: argparse.Namespace) -> SynthSettings:
    # Training adds its own blank samples, and skips those in a data set.
    fields: dict[str, Any] = {"blank": 0}
    if args.settings:
        file_settings = convert_settings(read_yaml_mapping(args.settings), SynthSettings, args.settings)
        fields = msgspec.to_builtins(file_settings.relative_to(args.settings.parent)) | fields
    for name in SynthSettings.__struct_fields__:
        if (value := getattr(args, name, None)) is not None:
            fields[name] = dict.fromkeys(value, 1) if name in ("languages", "styles") else value
    try:
        return msgspec.convert(fields, SynthSettings)
    except msgspec.ValidationError as error:
        raise CrnnError(f"a flag is out of range: {error}") from error


def run(args: argparse.Namespace) -> None:
    """Render the data set, and print the path of its label file."""
    validate_output(args.out, args.count, args.seed)
    charset = None if args.charset is None else Charset.parse(args.charset)
    synthesizer = Synthesizer(_build_settings(args), charset)
    with name_write_errors(args.out):
        label_path = write_dataset(synthesizer, args.out, args.count, args.seed)
    if args.json:
        print_json({"labels": str(label_path), "lines": args.count, "characters": synthesizer.characters})
    else:
        print(f"{label_path}: {args.count:,} lines")
