"""The flags shared by the commands that take a labeled data set."""

import argparse
from pathlib import Path
from typing import get_args

from crnn_tf.data import Samples, load_samples
from crnn_tf.metrics import PROTOCOLS
from crnn_tf.text import Case

DATA_HELP = "A label file, or a directory of labeled images."


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that control how label files are parsed. The command adds DATA itself."""
    add = parser.add_argument_group("label files").add_argument
    add("--encoding", help="Decode the label files with this encoding, such as cp1252 (default: UTF-8).")
    add(
        "--text-column",
        metavar="NAME",
        help="Take the text from the column with this name or one-based number (default: detected).",
    )
    add(
        "--label-from-name",
        metavar="REGEX",
        help="For a directory without label files, take each label from group 1 in the image's file name "
        "without its suffix, such as '(.+)' (default: label files are required).",
    )
    add(
        "--case",
        choices=get_args(Case),
        default="keep",
        help="Convert the labels' letter case (default: keep).",
    )


def add_protocol_argument(parser: argparse.ArgumentParser, default_help: str = "exact") -> None:
    """Add `--protocol`, which selects the text normalization for scoring."""
    parser.add_argument(
        "--protocol",
        choices=PROTOCOLS,
        default="exact",
        help="Compare every character (exact), ignore letter case (nocase), or compare only ASCII "
        f"letters and digits in any case (alnum) (default: {default_help}).",
    )


def load_samples_from_args(args: argparse.Namespace, path: str | Path) -> Samples:
    """Load the data set at `path` with the flags of `add_data_arguments`."""
    return load_samples(
        path,
        args.encoding,
        case=args.case,
        text_column=args.text_column,
        label_from_name=args.label_from_name,
    )
