"""`crnn eval`: score a model on labeled samples, and analyze its errors."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from crnn_tf.cli.arguments.data import (
    DATA_HELP,
    add_data_arguments,
    add_protocol_argument,
    load_samples_from_args,
)
from crnn_tf.cli.arguments.decoding import (
    add_recognizer_arguments,
    add_retry_argument,
    create_page_reader,
    create_recognizer,
)
from crnn_tf.data import load_pages
from crnn_tf.evaluation import Evaluation, evaluate
from crnn_tf.evaluation.page_evaluator import PageEvaluation, evaluate_pages
from crnn_tf.evaluation.page_metrics import Region
from crnn_tf.pretrained import DEFAULT_DETECTOR, DEFAULT_MODEL
from crnn_tf.report import write_report
from crnn_tf.report.json_report import check_replaceable, encode_report
from crnn_tf.report.text_report import format_evaluation
from crnn_tf.utils.parallel import count_usable_cores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help=DATA_HELP)
    add(
        "--task",
        choices=("recognition", "ocr"),
        default="recognition",
        help="Score the reading of line images (recognition), or detection and end-to-end reading of "
        "whole pages with labeled boxes (ocr) (default: recognition).",
    )
    add_protocol_argument(parser, "exact, or alnum with --task ocr")
    parser.set_defaults(protocol=None)
    add(
        "--detector",
        default=DEFAULT_DETECTOR,
        help="Use this detector with --task ocr (default: the pretrained one).",
    )
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="Write report.html and report.json to this directory (default: no report).",
    )
    add("--json", action="store_true", help="Print report.json instead of the summary.")
    add(
        "--worst",
        type=int,
        default=5,
        metavar="N",
        help="Show this many of the worst predictions in the summary (default: 5).",
    )
    add_data_arguments(parser)
    add_retry_argument(parser)
    add_recognizer_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.out:
        check_replaceable(args.out)
    return _evaluate_pages(args) if args.task == "ocr" else _evaluate_lines(args)


def _evaluate_lines(args: argparse.Namespace) -> int:
    recognizer = create_recognizer(args)
    evaluation = evaluate(
        recognizer, load_samples_from_args(args, args.data), args.protocol or "exact", data=args.data
    )
    return _print_and_write(
        args,
        evaluation,
        format_evaluation(evaluation, args.worst),
        lambda: write_report(args.out, evaluation),
    )


def _evaluate_pages(args: argparse.Namespace) -> int:
    from crnn_tf.report.page_report import format_page_evaluation, write_page_report

    models = args.model or [DEFAULT_MODEL]
    reader = create_page_reader(args, count_usable_cores())
    pages = load_pages(args.data, args.encoding, case=args.case, text_column=args.text_column)
    evaluation = evaluate_pages(
        lambda image: [Region(line.polygon, line.text) for line in reader.read_page(image).lines],
        pages,
        args.protocol or "alnum",
        model=" + ".join([args.detector, *models]),
        data=args.data,
    )
    return _print_and_write(
        args,
        evaluation,
        format_page_evaluation(evaluation, args.worst),
        lambda: write_page_report(args.out, evaluation, pages),
    )


def _print_and_write(
    args: argparse.Namespace, evaluation: Evaluation | PageEvaluation, summary: str, write: Callable[[], Path]
) -> int:
    try:
        report_path = write() if args.out else None
    finally:
        # The result is printed even if the report cannot be written.
        sys.stdout.write(encode_report(evaluation).decode() if args.json else f"{summary}\n")
        sys.stdout.flush()
    if report_path:
        print(f"\nReport: {report_path}", file=sys.stderr)
    return 1 if evaluation.unreadable else 0
