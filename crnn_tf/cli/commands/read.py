"""`crnn read`: print the text in line images."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from crnn_tf.cli.arguments.decoding import add_recognizer_arguments, add_retry_argument, create_recognizer
from crnn_tf.cli.output import print_error, print_json
from crnn_tf.errors import CrnnError
from crnn_tf.images import find_images
from crnn_tf.recognition.result import Reading

_MAX_STDIN_BYTES = 1 << 30
_MIN_IMAGES_FOR_PROGRESS = 1_000
# For this few images, beam search in plain Python can finish before the compiled search would have loaded.
_MAX_IMAGES_WITHOUT_JIT = 200
# A tab or newline in a file name must not break the TSV row.
_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images",
        nargs="+",
        metavar="IMAGE_OR_DIRECTORY",
        help="Line images, directories to search for them, or - for standard input.",
    )
    parser.add_argument(
        "--json", action="store_true", help="Print JSON Lines, with confidences and character positions."
    )
    parser.add_argument(
        "--n-best", type=int, default=1, metavar="N", help="Print up to N texts for each image (default: 1)."
    )
    parser.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="Read this many images in parallel (default: one per core).",
    )
    add_retry_argument(parser)
    add_recognizer_arguments(parser)


def run(args: argparse.Namespace) -> int:
    paths = find_images(args.images)
    failed = False
    recognizer = create_recognizer(
        args, n_best=args.n_best, compiled=None if len(paths) <= _MAX_IMAGES_WITHOUT_JIT else True
    )
    images = (sys.stdin.buffer.read(_MAX_STDIN_BYTES) if str(path) == "-" else path for path in paths)
    results = recognizer.try_read_many(images, workers=1 if len(paths) == 1 else args.workers)
    for path, result in zip(_with_progress(paths), results, strict=True):
        if isinstance(result, CrnnError):
            print_error(f"-: {result}" if str(path) == "-" else result)
            failed = True
            continue
        if result.unconstrained:
            warning = f"nothing in the image fits the constraint; it reads {result.unconstrained.text!r}"
            print(f"crnn: warning: {path}: {warning}", file=sys.stderr)
        if args.json:
            print_json(_build_json_record(path, result))
        else:
            print(_format_tsv_row(path, result))
    sys.stdout.flush()
    return int(failed)


def _with_progress(paths: list[Path]) -> Iterable[Path]:
    # On a terminal the rows themselves show progress.
    if len(paths) < _MIN_IMAGES_FOR_PROGRESS or sys.stdout.isatty():
        return paths
    from tqdm import tqdm

    return tqdm(paths, unit="line", disable=None, leave=False)


def _format_tsv_row(path: Path, reading: Reading) -> str:
    texts = [candidate.text for candidate in (reading, *reading.alternatives)]
    # Decoded as standard output encodes it, so that the file name's bytes are printed unchanged.
    name = os.fsencode(path).decode(errors="surrogateescape").translate(_ESCAPES)
    return "\t".join([name, *texts])


def _build_json_record(path: Path, reading: Reading) -> dict[str, Any]:
    def summarize(candidate: Reading) -> dict[str, Any]:
        return {"text": candidate.text, "confidence": round(candidate.confidence, 4)}

    chars = [
        {"text": text, "confidence": round(confidence, 4), "x": round(x, 1)}
        for text, confidence, x in reading.chars
    ]
    record = {
        "path": str(path),
        **summarize(reading),
        "fits": reading.fits,
        "unconstrained": reading.unconstrained and summarize(reading.unconstrained),
        "rotation": reading.rotation,
        "chars": chars,
    }
    record["alternatives"] = list(map(summarize, reading.alternatives))
    return record
