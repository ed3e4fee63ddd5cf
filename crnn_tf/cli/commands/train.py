"""`crnn train`, `prune` and `qat`, which each run one stage, and `crnn run`, which runs them all."""

import argparse
from typing import TYPE_CHECKING

from crnn_tf.cli.arguments.training import add_stage_arguments
from crnn_tf.cli.stage_runner import run_stages

if TYPE_CHECKING:
    from crnn_training.runs.state import StageName

_STAGES_BY_COMMAND: dict[str, tuple[StageName, ...]] = {
    "run": ("train", "prune", "qat", "export"),
    "train": ("train",),
    "prune": ("prune",),
    "qat": ("qat",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_stage_arguments(parser, _STAGES_BY_COMMAND[parser.get_default("command")])


def run(args: argparse.Namespace) -> None:
    run_stages(args, _STAGES_BY_COMMAND[args.command])
