"""`crnn bench`: measure load time, latency and memory on this computer."""

import argparse

from crnn_tf.cli.arguments.model import add_model_argument, get_model_argument
from crnn_tf.cli.arguments.value_parsers import parse_count, parse_counts, parse_thread_counts
from crnn_tf.cli.output import print_json
from crnn_tf.evaluation.benchmark import DEFAULT_ITERATIONS, DEFAULT_THREADS, DEFAULT_WIDTHS, run_benchmark
from crnn_tf.utils.formatting import format_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    widths, threads = (",".join(map(str, default)) for default in (DEFAULT_WIDTHS, DEFAULT_THREADS))
    add(
        "--widths",
        type=parse_counts,
        default=(),
        metavar="N,N",
        help=f"Time these input widths, in pixels (default: {widths}, or those of a fixed-width model).",
    )
    add(
        "--threads",
        type=parse_thread_counts,
        default=(),
        metavar="N,N",
        help=f"Time these interpreter thread counts (default: {threads}, up to the number of cores).",
    )
    add(
        "--lines",
        type=parse_count,
        default=DEFAULT_ITERATIONS,
        metavar="N",
        help="Time this many calls for each width and thread count (default: %(default)s).",
    )
    add("--json", action="store_true", help="Print the results as JSON.")


def run(args: argparse.Namespace) -> None:
    result = run_benchmark(get_model_argument(args), args.widths, args.threads, args.lines)
    if args.json:
        print_json(result)
        return
    startup_rows = [(run.threads, f"{run.load_ms:.1f}", f"{run.first_line_ms:.1f}") for run in result.runs]
    latency_rows = [
        (run.threads, row.width, *(f"{ms:.2f}" for ms in (row.p50_ms, row.p90_ms, row.p99_ms)))
        for run in result.runs
        for row in run.latency
    ]
    print(f"Model        {result.model} ({result.size_bytes:,} bytes)")
    print(f"Peak memory  {result.peak_memory_mb:.0f} MB ({result.memory_before_mb:.0f} MB before loading)\n")
    print(format_table(("Threads", "Load ms", "First line ms"), startup_rows, 0), end="\n\n")
    print(format_table(("Threads", "Width", "p50 ms", "p90 ms", "p99 ms"), latency_rows, 0))
