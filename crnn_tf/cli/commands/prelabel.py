"""`crnn prelabel`: label images with a model, for review and then training."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from crnn_tf.cli.arguments.decoding import (
    add_recognizer_arguments,
    add_retry_argument,
    create_page_reader,
    create_recognizer,
)
from crnn_tf.cli.output import name_write_errors, print_error, print_json
from crnn_tf.data.prelabel import (
    LinePrediction,
    PhotoPrediction,
    RegionPrediction,
    are_photos,
    check_output_directory,
    write_prelabeled_dataset,
)
from crnn_tf.errors import CrnnError
from crnn_tf.images import find_images
from crnn_tf.pretrained import DEFAULT_DETECTOR
from crnn_tf.utils.formatting import format_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add(
        "images",
        nargs="+",
        metavar="IMAGE_OR_DIRECTORY",
        help="Line images or photos, or directories of them.",
    )
    add(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="Write the data set to this new or empty directory.",
    )
    add(
        "--as",
        dest="kind",
        choices=("lines", "photos"),
        help="Read each image as one text line, or detect the lines in it (default: chosen by image size).",
    )
    add(
        "--detector",
        default=DEFAULT_DETECTOR,
        help="Use this detector for photos: a .tflite or run directory (default: the pretrained one).",
    )
    add("--json", action="store_true", help="Print the result as JSON.")
    add_retry_argument(parser)
    add_recognizer_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Write the data set. Return 1 if an image could not be read, else 0."""
    check_output_directory(args.out)
    paths = find_images(args.images)
    kind = args.kind or ("photos" if are_photos(paths) else "lines")
    errors: list[CrnnError] = []
    predict = _predict_photos if kind == "photos" else _predict_lines
    try:
        with name_write_errors(args.out):
            line_count = write_prelabeled_dataset(predict(args, paths, errors), args.out)
    finally:
        for error in errors:
            print_error(error)
    label_path = args.out / "labels.tsv"
    task_path = args.out / "label-studio/tasks.json"
    if args.json:
        print_json({"labels": label_path, "tasks": task_path, "lines": line_count, "as": kind})
    else:
        source = f" from {format_count(len(paths) - len(errors), 'photo')}" if kind == "photos" else ""
        print(
            f"{label_path}: {format_count(line_count, 'model-labeled line')}{source}, least confident first"
        )
        print(f"Correct that file, or import {task_path} into Label Studio. Then train with `crnn run`.")
    return int(bool(errors))


def _track_progress(paths: list[Path]) -> Iterator[Path]:
    yield from tqdm(paths, "Reading", unit=" images", delay=1, leave=False, disable=None)


def _predict_lines(
    args: argparse.Namespace, paths: list[Path], errors: list[CrnnError]
) -> Iterator[LinePrediction]:
    results = create_recognizer(args).try_read_many(paths)
    for path, result in zip(_track_progress(paths), results, strict=True):
        if isinstance(result, CrnnError):
            errors.append(result)
        else:
            yield LinePrediction(path, result.text, result.confidence, result.rotation)


def _predict_photos(
    args: argparse.Namespace, paths: list[Path], errors: list[CrnnError]
) -> Iterator[PhotoPrediction]:
    reader = create_page_reader(args)
    for path in _track_progress(paths):
        try:
            lines = reader.read_page(path).lines
        except CrnnError as error:
            errors.append(error)
            continue
        regions = [RegionPrediction(line.text, line.confidence, np.array(line.polygon)) for line in lines]
        yield PhotoPrediction(path, regions)
