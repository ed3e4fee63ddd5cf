"""Runs the stages of `crnn run`, `train`, `prune`, `qat` and `export`, and prints their summaries."""

import argparse
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crnn_tf.cli.arguments.training import build_settings, load_run_settings
from crnn_tf.cli.output import name_write_errors, print_json
from crnn_tf.utils.formatting import format_table

if TYPE_CHECKING:
    from crnn_tf.evaluation.run_summary import StageSummary
    from crnn_tf.modelfile import Task
    from crnn_training.runs.state import StageName

# On Windows, `os.execv` starts a new process and exits, so the shell would return to its prompt.
_CAN_REPLACE_PROCESS = sys.platform != "win32"
_SUPERVISED_VARIABLE = "CRNN_SUPERVISED_WORKER"
_RESTART_STATUS = 75


def run_stages(args: argparse.Namespace, stages: Sequence[StageName]) -> None:
    """Run `stages` as the chief, or serve the chief if TF_CONFIG makes this process another worker."""
    from crnn_training.distributed.tf_config import WorkerLost, get_local_shard

    shard = get_local_shard()
    is_supervised = _SUPERVISED_VARIABLE in os.environ
    if shard.worker_count > 1 and not (_CAN_REPLACE_PROCESS or is_supervised):
        sys.exit(_supervise_worker())
    try:
        if shard.worker_index:
            from crnn_training.pipeline import run_worker

            run_worker()
        else:
            _run_chief(args, stages)
    except WorkerLost as error:
        logging.getLogger(__name__).warning("%s; the run resumes when that worker is restarted", error)
        # A process cannot join a cluster twice, and holds its port until it ends.
        if is_supervised:
            os._exit(_RESTART_STATUS)
        os.execv(sys.executable, sys.orig_argv)


def _supervise_worker() -> int:
    """Run this command in a child process, again after each `_RESTART_STATUS`, and return its exit status."""
    # The console sends Ctrl-C to the child too, and the child handles it.
    signal.signal(signal.SIGINT, lambda *_: None)
    command = [sys.executable, *sys.orig_argv[1:]]
    while (
        status := subprocess.call(command, env=os.environ | {_SUPERVISED_VARIABLE: "1"})
    ) == _RESTART_STATUS:
        pass
    return status


def _run_chief(args: argparse.Namespace, stages: Sequence[StageName]) -> None:
    start_time = time.monotonic()
    from crnn_training.recipe import check_data_paths
    from crnn_training.runs.directory import RunDirectory

    # Usage errors are reported before the slow import of TensorFlow.
    directory = RunDirectory(args.out)
    settings = build_settings(args) if "train" in stages else load_run_settings(args)
    directory.read_state()
    check_data_paths(settings)

    from crnn_training.pipeline import run

    with name_write_errors(args.out):
        summaries = run(settings, args.out, stages, start_time=start_time)
    model_path = directory.export_path if summaries[-1].name == "export" else None
    print_summaries(args, summaries, model_path, settings.task)


def print_summaries(
    args: argparse.Namespace, summaries: Sequence[StageSummary], model_path: Path | None, task: Task
) -> None:
    """Print `summaries` and the output paths, as JSON if `args.json` is set."""
    if args.json:
        print_json({"model": model_path, "stages": summaries})
        return
    print(format_summaries(summaries, "Stage", task), end="\n\n")
    if model_path:
        print(f"Model   {model_path}")
    print(f"Report  {args.out / 'report.html'}")


def format_summaries(summaries: Sequence[StageSummary], name_header: str, task: Task = "recognition") -> str:
    """Format one table row for each summary, under the names of the metrics of `task`."""
    has_cer = task == "recognition"
    has_retention = any(summary.retention is not None for summary in summaries)
    rows = [
        (
            summary.name,
            f"{summary.accuracy:.1%}",
            *([f"{summary.cer:.2%}"] if has_cer else []),
            *(["" if summary.retention is None else f"{summary.retention:.1%}"] if has_retention else []),
            *(f"{(size or 0) / 1e6:.2f} MB" for size in (summary.size_bytes, summary.compressed_bytes)),
            f"{summary.sparsity:.0%}",
            f"{summary.latency_ms:.2f} ms",
        )
        for summary in summaries
    ]
    score_headers = ["Accuracy", "CER"] if has_cer else ["Detection F1"]
    score_headers += ["Retention"] if has_retention else []
    return format_table((name_header, *score_headers, "Size", "Gzipped", "Sparsity", "Latency"), rows)
