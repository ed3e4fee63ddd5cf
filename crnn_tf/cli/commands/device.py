"""`crnn device`: measure accuracy, latency and memory on an Android device."""

import argparse
from pathlib import Path
from typing import get_args

from crnn_tf.cli.arguments.data import (
    DATA_HELP,
    add_data_arguments,
    add_protocol_argument,
    load_samples_from_args,
)
from crnn_tf.cli.arguments.model import MODEL_HELP
from crnn_tf.cli.arguments.value_parsers import (
    parse_count,
    parse_fraction,
    parse_milliseconds,
    parse_thread_counts,
)
from crnn_tf.cli.output import print_error, print_json
from crnn_tf.data import load_pages
from crnn_tf.device import Adb, DeviceConfig, measure_on_device
from crnn_tf.device.dataset_file import select_samples
from crnn_tf.device.pages import measure_pages_on_device
from crnn_tf.device.results import Delegate, DeviceReport, PageDeviceReport
from crnn_tf.device.text_report import format_device_report
from crnn_tf.errors import CrnnError
from crnn_tf.pretrained import DEFAULT_DETECTOR, DEFAULT_MODEL

_DEFAULT_APK = Path("android_demo/build/crnn-demo.apk")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help=DATA_HELP)
    add("--model", default=DEFAULT_MODEL, help=MODEL_HELP)
    add(
        "--task",
        choices=("recognition", "ocr"),
        default="recognition",
        help="Measure on line images (recognition), or on whole pages with labeled boxes (ocr) "
        "(default: recognition).",
    )
    add(
        "--detector",
        default=DEFAULT_DETECTOR,
        help="Use this detector with --task ocr (default: the pretrained one).",
    )
    add(
        "--threads",
        type=parse_thread_counts,
        default=[1, 2, 4],
        metavar="N,N",
        help="Measure with these CPU thread counts (default: 1,2,4).",
    )
    add(
        "--delegates",
        type=_parse_delegates,
        default=["cpu"],
        metavar="cpu,gpu",
        help="Run on these processors. The GPU needs a fixed-width export (default: cpu).",
    )
    add_protocol_argument(parser, "exact, or alnum with --task ocr")
    parser.set_defaults(protocol=None)
    add("--limit", type=parse_count, metavar="N", help="Use only N evenly spaced samples (default: all).")
    add(
        "--min-accuracy",
        type=parse_fraction,
        metavar="FRACTION",
        help="Fail if a run's line accuracy, or word F1 for pages, is under this, such as 0.95 or 95%% "
        "(default: no limit).",
    )
    add(
        "--max-latency",
        type=parse_milliseconds,
        metavar="MS",
        help="Fail if a run's 90th percentile latency per line or page is over this (default: no limit).",
    )
    add(
        "--serial",
        help="Use this serial from `adb devices` (default: ANDROID_SERIAL, or the only device).",
    )
    add(
        "--apk",
        type=Path,
        metavar="FILE",
        help=f"Install this build of the demo app (default: {_DEFAULT_APK}).",
    )
    add("--json", action="store_true", help="Print the results, with every prediction, as JSON.")
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> int:
    apk = _find_apk(args.apk)
    adb = Adb.connect(args.serial)
    configs = [DeviceConfig("cpu", threads) for threads in args.threads if "cpu" in args.delegates]
    configs += [DeviceConfig("gpu")] if "gpu" in args.delegates else []
    report = _measure(args, adb, apk, configs)
    if args.json:
        print_json(report)
    elif report.runs:
        print(format_device_report(report), flush=True)
    failures = list(report.find_failures(args.min_accuracy, args.max_latency))
    for failure in failures:
        print_error(failure)
    return 1 if failures else 0


def _measure(
    args: argparse.Namespace, adb: Adb, apk: Path, configs: list[DeviceConfig]
) -> DeviceReport | PageDeviceReport:
    if args.task == "ocr":
        pages = load_pages(args.data, args.encoding, case=args.case, text_column=args.text_column)
        return measure_pages_on_device(
            adb,
            apk,
            args.model,
            select_samples(pages, args.limit),
            configs,
            protocol=args.protocol or "alnum",
            detector=args.detector,
        )
    samples = select_samples(load_samples_from_args(args, args.data), args.limit)
    return measure_on_device(adb, apk, args.model, samples, configs, args.protocol or "exact")


def _find_apk(path: Path | None) -> Path:
    candidates = [path] if path else [_DEFAULT_APK, Path(__file__).parents[3] / _DEFAULT_APK]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise CrnnError(
        f"{candidates[0]}: no such file. The app is not part of the Python package: "
        f"run `make apk` in a clone of crnn-tf, and pass its {_DEFAULT_APK} with --apk"
    )


def _parse_delegates(text: str) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")]
    if not set(names) <= set(get_args(Delegate)):
        raise argparse.ArgumentTypeError(f"expected cpu, gpu or cpu,gpu, got {text!r}")
    return names
