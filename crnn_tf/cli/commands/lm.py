"""`crnn lm`: build a character language model from text, or from a data set's labels."""

import argparse
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import get_args

from crnn_tf.cli.arguments.data import add_data_arguments, load_samples_from_args
from crnn_tf.cli.arguments.holdout_split import select_all_versions_holdout_mask
from crnn_tf.cli.output import print_json
from crnn_tf.data.discovery import is_plain_text_file
from crnn_tf.decoder import LanguageModel, build_language_model
from crnn_tf.decoder.lm.kneser_ney import DEFAULT_MAX_NGRAMS, DEFAULT_ORDER
from crnn_tf.errors import CrnnError
from crnn_tf.text import Direction, read_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="+",
        type=Path,
        metavar="TEXT_OR_DATA",
        help="Plain text files, or labeled data sets.",
    )
    add("--out", type=Path, required=True, metavar="FILE", help="Write the language model to this file.")
    add(
        "--order",
        type=int,
        default=DEFAULT_ORDER,
        metavar="N",
        help="Count n-grams of up to this many characters (default: %(default)s).",
    )
    add(
        "--max-ngrams",
        type=int,
        default=DEFAULT_MAX_NGRAMS,
        metavar="N",
        help="Keep at most this many of the most frequent n-grams (default: %(default)s).",
    )
    add(
        "--direction",
        choices=get_args(Direction),
        help="Build for a recognizer with this text direction (default: that of most letters).",
    )
    add(
        "--as",
        dest="kind",
        choices=("text", "labels"),
        help="Parse the sources as plain text or as labels (default: detected).",
    )
    add("--holdout", action="store_true", help="Exclude the validation split that `crnn run` selects.")
    add("--json", action="store_true", help="Print the result as JSON.")
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.out.exists():
        try:
            LanguageModel.read(args.out)
        except CrnnError:
            raise CrnnError(
                f"{args.out}: exists and is not a language model; choose another output path"
            ) from None
    lines = [line for path in args.sources for line in _read_lines(path, args) if line.strip()]
    if not lines:
        raise CrnnError(
            f"{', '.join(map(str, args.sources))}: there is no text to build a language model from"
        )
    model = build_language_model(lines, args.order, args.max_ngrams, args.direction)
    model.write(args.out)
    ngrams = len(model.edge_log_probs)
    size = args.out.stat().st_size
    if args.json:
        details = {"lines": len(lines), "ngrams": ngrams, "bytes": size, "direction": model.direction}
        print_json({"path": args.out, **details})
    else:
        print(f"{args.out}: {ngrams:,} n-grams from {len(lines):,} lines, {size:,} bytes")


def _read_lines(path: Path, args: argparse.Namespace) -> Iterable[str]:
    if args.kind == "text" or (args.kind is None and is_plain_text_file(path)):
        return read_text(path, args.encoding).splitlines()
    try:
        samples = load_samples_from_args(args, path)
    except CrnnError as error:
        if args.kind or not path.is_file():
            raise
        raise CrnnError(f"{error} (if it is plain text, add --as text)") from error
    return (
        sample.text
        for sample in (
            compress(samples, ~select_all_versions_holdout_mask(samples)) if args.holdout else samples
        )
    )
