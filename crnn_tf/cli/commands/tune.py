"""`crnn tune`: choose a language model's weight and insertion bonus on validation samples."""

import argparse
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

from tqdm import tqdm

from crnn_tf.cli.arguments.data import add_data_arguments, add_protocol_argument, load_samples_from_args
from crnn_tf.cli.arguments.decoding import get_decoding_options
from crnn_tf.cli.arguments.holdout_split import select_run_holdout_mask
from crnn_tf.cli.commands.pack import add_packing_arguments, read_source_model, write_packed_model
from crnn_tf.cli.output import print_json
from crnn_tf.data import Sample
from crnn_tf.recognition.lm_tuning import tune_language_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help="Samples that neither the model nor the language model was trained on."
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="Write the model with the tuned decoder to this file (default: only print the values).",
    )
    add_protocol_argument(parser)
    parser.add_argument(
        "--holdout", action="store_true", help="Use only the validation split that `crnn run` selects."
    )
    add_data_arguments(parser)
    add_packing_arguments(parser)


def run(args: argparse.Namespace) -> None:
    file = read_source_model(args) if args.out else None
    samples: Sequence[Sample] = load_samples_from_args(args, args.data)
    if args.holdout:
        samples = list(compress(samples, select_run_holdout_mask(samples, args.model)))
    with tqdm(desc="Tuning", unit="trial", disable=None, leave=False) as progress:
        result = tune_language_model(
            args.model, samples, args.protocol, progress.update, **get_decoding_options(args)
        )
    if args.json:
        print_json({name: value for name, value in result._asdict().items() if name != "attachments"})
    else:
        print(f"--lm-weight {result.lm_weight:g} --insertion-bonus {result.insertion_bonus:g}")
        print(
            f"CER on {result.lines:,} lines: {result.cer_without_lm:.2%} without it, {result.cer:.2%} with it"
        )
    if file:
        write_packed_model(file, result.attachments, args)
