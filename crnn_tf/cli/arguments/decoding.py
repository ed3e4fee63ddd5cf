"""The model and decoding flags of the commands that recognize text."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crnn_tf.cli.arguments.model import MODEL_HELP
from crnn_tf.decoder.serialization import DecoderSummary
from crnn_tf.decoder.settings import DEFAULT_BEAM_WIDTH, DecoderSettings
from crnn_tf.errors import CrnnError
from crnn_tf.pretrained import DEFAULT_MODEL
from crnn_tf.recognition.recognizer import Recognizer
from crnn_tf.utils.formatting import escape_nonprintable

if TYPE_CHECKING:
    from crnn_tf.page.page_reader import PageReader

_OPTION_NAMES = (
    *DecoderSettings.__struct_fields__,
    "allowed",
    "pattern",
    "ignore_case",
    "separators",
    "lm",
    "stored",
    "decoder",
)


def add_recognizer_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--model` and the decoding flags."""
    parser.add_argument("--model", action="append", help=f"{MODEL_HELP} Repeat the flag for an ensemble.")
    add_decoding_arguments(parser)


def add_retry_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--no-retry`, for a command that reads line images."""
    parser.add_argument(
        "--no-retry",
        dest="retry",
        action="store_false",
        help="Do not read an uncertain line image again, rotated or with other margins.",
    )


def create_recognizer(args: argparse.Namespace, **options: Any) -> Recognizer:
    """Create the recognizer for the flags of `add_recognizer_arguments` and `add_retry_argument`."""
    return Recognizer(args.model or DEFAULT_MODEL, retry=args.retry, **get_decoding_options(args), **options)


def create_page_reader(args: argparse.Namespace, threads: int = 1) -> PageReader:
    """Create the page reader for the same flags as `create_recognizer`, and `--detector`."""
    from crnn_tf.page.page_reader import PageReader

    if not args.retry:
        raise CrnnError("--no-retry applies only to line images, but the images are pages or photos")
    return PageReader(
        args.model or DEFAULT_MODEL, threads, detector=args.detector, **get_decoding_options(args)
    )


def add_decoding_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the constraint and beam search flags."""
    defaults = DecoderSettings()
    parser.add_argument(
        "--decoder",
        metavar="NAME",
        help="Use the decoder stored under this name (default: the unnamed one).",
    )
    add = parser.add_argument_group(
        "constraints", "Any of these replaces a constraint stored in the model."
    ).add_argument
    add(
        "--allowed",
        metavar="CHARACTERS",
        help="Allow only these characters, or a named charset such as digits (default: all).",
    )
    add(
        "--pattern",
        metavar="REGEX",
        help="Require the whole line to match this regular expression (default: none).",
    )
    add(
        "--lexicon",
        type=Path,
        metavar="FILE",
        help="Require the line to be one of this file's entries (default: none).",
    )
    add(
        "--words",
        type=Path,
        metavar="FILE",
        help="Require each word to be in this file. Only letters are constrained (default: none).",
    )
    add(
        "--lexicon-encoding",
        metavar="NAME",
        help="Decode the --lexicon and --words files with this encoding (default: UTF-8).",
    )
    add("--ignore-case", action="store_true", default=None, help="Match the constraint in any letter case.")
    add(
        "--separators",
        metavar="CHARACTERS",
        help="Drop these characters, like whitespace, where the constraint does not accept them. "
        "Write --separators=-. if the first is a hyphen (default: only whitespace).",
    )
    add(
        "--tolerance",
        type=float,
        metavar="NATS",
        help="Reject a result whose log-probability is this much below that of the "
        "unconstrained text, or a fifth of this in one frame, look-alike characters excepted "
        f"(default: {defaults.tolerance:g}). A value of inf forces a match.",
    )
    add("--no-constraint", action="store_true", help="Ignore the constraint stored in the model.")

    add = parser.add_argument_group("beam search").add_argument
    add(
        "--lm",
        type=Path,
        metavar="FILE",
        help="Use this language model, built by `crnn lm` (default: the stored one, if any).",
    )
    add(
        "--lm-weight",
        type=float,
        metavar="X",
        help=f"Weight the language model's log-probability by X (default: {defaults.lm_weight:g}).",
    )
    add(
        "--insertion-bonus",
        type=float,
        metavar="X",
        help="Add this score per decoded character, to offset the language model's bias toward "
        f"short text (default: {defaults.insertion_bonus:g}).",
    )
    add("--no-lm", action="store_true", help="Ignore the language model stored in the model.")
    add(
        "--beam-width",
        type=int,
        metavar="N",
        help="Keep this many hypotheses per frame (default: 1, which is greedy decoding, or "
        f"{DEFAULT_BEAM_WIDTH} with a constraint or a language model).",
    )
    add(
        "--length-penalty",
        type=float,
        metavar="X",
        help="Rank results by their score divided by their length to this power (default: 0).",
    )
    add(
        "--path-search",
        dest="merge_paths",
        action="store_false",
        default=None,
        help="Keep individual CTC paths in the beam, instead of merging them by prefix.",
    )
    add(
        "--no-stored",
        dest="stored",
        action="store_false",
        default=None,
        help="Ignore all decoder settings stored in the model.",
    )


def get_decoding_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the `Recognizer` keywords of the flags that were given. The others keep stored values."""
    options = {name: value for name in _OPTION_NAMES if (value := getattr(args, name)) is not None}
    for name in ("lexicon", "words"):
        if path := getattr(args, name):
            options[name] = _read_lexicon(path, args.lexicon_encoding)
    if args.no_constraint:
        options.setdefault("pattern", None)
    if args.no_lm:
        options.setdefault("lm", None)
    return options


def format_decoder_summary(summary: DecoderSummary) -> str:
    """Describe a stored decoder in one line, with its name first."""
    parts = []
    if source := summary.constraint:
        descriptions = {
            f"allowed {source.allowed}": source.allowed is not None,
            f"pattern {source.pattern}": source.pattern is not None,
            f"lexicon of {source.lexicon_entries} entries": source.lexicon_entries,
            f"word list of {source.words_entries} entries": source.words_entries,
            "any letter case": source.ignore_case,
            f"separators {summary.separators}": summary.separators,
        }
        parts = [text for text, is_set in descriptions.items() if is_set] or [
            "a constraint of unknown source"
        ]
    if summary.lm:
        parts.append("a language model")
    return escape_nonprintable(f"{summary.name or '(default)'}: {'; '.join(parts) or 'unconstrained'}")


def _read_lexicon(path: Path, encoding: str | None) -> list[str]:
    from crnn_tf.text.word_list import read_word_list

    try:
        return read_word_list(path, encoding)
    except CrnnError as error:
        if error.parameter == "encoding":
            error.parameter = "lexicon_encoding"
        raise
