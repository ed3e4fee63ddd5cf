"""The flags of `run`, `train`, `prune`, `qat`, `export` and `preview`, and their conversion to `Settings`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from crnn_tf.cli.arguments.data import DATA_HELP, add_data_arguments
from crnn_tf.cli.arguments.value_parsers import parse_count, parse_milliseconds, parse_size
from crnn_tf.errors import CrnnError

if TYPE_CHECKING:
    from crnn_training.runs.state import StageName
    from crnn_training.settings import Settings

_RECIPE_KEYS_BY_FLAG = {
    **{flag: flag for flag in ("data", "val", "encoding", "text_column", "case", "minutes", "seed")},
    **{flag: flag for flag in ("task", "label_from_name", "model", "from_scratch", "preset", "charset")},
    **{flag: f"prune.{flag}" for flag in ("sparsity", "width", "max_size", "max_latency")},
    **{flag: f"distil.{flag}" for flag in ("teacher", "unlabelled")},
    "max_loss": "export.max_loss",
}
_RATE_HELP = {
    "train": "0.004 for Muon, and less for a short fine-tune",
    "prune": "0.002 for Muon",
    "qat": "0.00005 for Muon",
}


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that select the training data and the initial model."""
    add = parser.add_argument
    add(
        "data",
        nargs="?",
        metavar="DATA",
        help=f"{DATA_HELP} It overrides the recipe (default: the recipe's `data`).",
    )
    add(
        "--recipe",
        type=Path,
        metavar="FILE",
        help="Read the settings from this YAML file, which flags override (default: none).",
    )
    add(
        "--task",
        choices=("recognition", "detection"),
        help="Train a recognizer of line images, or a detector of the lines on pages (default: recognition).",
    )
    add("--val", metavar="DATA", help="Validate on this data set (default: a split of DATA).")
    add_exclusive = parser.add_mutually_exclusive_group().add_argument
    add_exclusive(
        "--model",
        help="Fine-tune this checkpoint, run directory or pretrained model "
        "(default: the pretrained model that reads DATA best).",
    )
    add_exclusive("--from-scratch", action="store_true", default=None, help="Start from random weights.")
    add(
        "--preset",
        metavar="NAME",
        help="Use this network with --from-scratch, such as tiny, base or classic (default: small).",
    )
    add(
        "--charset",
        help="Give the model these characters: data (only the labels'), a name such as digits, alnum, "
        "ascii or latin, or the characters themselves (default: the initial model's and the labels').",
    )
    add("--seed", type=int, help="Set the random seed (default: 0).")
    _add_set_argument(parser, "train.decay=0.2")
    add_data_arguments(parser)
    parser.set_defaults(case=None)


def add_stage_arguments(parser: argparse.ArgumentParser, stages: Sequence[StageName]) -> None:
    """Add the flags of a command that runs `stages`."""
    add = parser.add_argument
    if "train" in stages:
        add_source_arguments(parser)
        add(
            "--out",
            type=Path,
            required=True,
            metavar="DIR",
            help="Write to this run directory: a new or empty one, or one to resume.",
        )
    else:
        add("out", type=Path, metavar="DIR", help="The run directory that `crnn train` created.")
        _add_set_argument(parser, f"{stages[0]}.KEY=VALUE")
    if stages[0] != "export":
        add(
            "--minutes",
            type=float,
            metavar="N",
            help="Fit the whole command into this time (default: no limit).",
        )
        add(
            "--epochs",
            type=float,
            metavar="N",
            help=f"End the {stages[0]} stage after this many passes over the real samples, or sooner if "
            "--minutes runs out (default: by data size).",
        )
        add(
            "--learning-rate",
            type=float,
            metavar="RATE",
            help=f"Set the peak learning rate of the {stages[0]} stage (default: {_RATE_HELP[stages[0]]}).",
        )
        if "train" in stages:
            add(
                "--batch-size",
                type=parse_count,
                metavar="N",
                help="Put this many 128-pixel-wide samples, or crops for a detector, in a batch "
                "(default: 32; for a detector, 8).",
            )
        parser.set_defaults(first_stage=stages[0])
        add(
            "--teacher",
            metavar="MODEL",
            help="Distill from this model (default: the run's unpruned one, after the train stage).",
        )
        add(
            "--unlabelled",
            metavar="DIR",
            help="Also distill on the unlabeled line images in this directory (default: none).",
        )
    if "prune" in stages:
        add(
            "--max-size",
            type=parse_size,
            metavar="SIZE",
            help="Prune channels until the file is at most this size, such as 400kB (default: no limit).",
        )
        add(
            "--max-latency",
            type=parse_milliseconds,
            metavar="MS",
            help="Prune channels until a line takes at most this long on one thread of this computer "
            "(default: no limit).",
        )
        add(
            "--width",
            type=float,
            metavar="FRACTION",
            help="Keep this fraction of each layer's channels (default: all).",
        )
        add(
            "--sparsity",
            type=float,
            metavar="FRACTION",
            help="Set this fraction of the weights to zero (default: 0 with --max-size, --max-latency or "
            "--width; a pruned initial model's own sparsity; otherwise 0.5; for a detector, 0.25).",
        )
    if "export" in stages:
        add(
            "--max-loss",
            type=float,
            metavar="POINTS",
            help="Reject a file whose accuracy drops by more than this many percentage points (default: 1).",
        )
    add("--json", action="store_true", help="Print the results as JSON.")


def _add_set_argument(parser: argparse.ArgumentParser, example: str) -> None:
    help_text = f"Override a recipe key, as in {example}. The flag can be repeated (default: none)."
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=help_text)


def build_settings(args: argparse.Namespace, base: Settings | None = None) -> Settings:
    """Apply the flags in `args` to `base`, which defaults to the recipe or else to the default settings."""
    from crnn_tf.text.yaml_loader import parse_yaml
    from crnn_training.recipe import apply_overrides, load_recipe
    from crnn_training.settings import FROM_SCRATCH_ONLY, Settings

    overrides: dict[str, Any] = {}
    # Either flag replaces the recipe's whole choice of the initial model.
    if getattr(args, "model", None):
        overrides = {"from_scratch": False, **msgspec.to_builtins(FROM_SCRATCH_ONLY)}
    elif getattr(args, "from_scratch", None):
        overrides = {"model": None}
    for assignment in args.set:
        key, separator, value = assignment.partition("=")
        if not separator:
            raise CrnnError(f"--set {assignment}: write it as KEY=VALUE")
        overrides[key] = parse_yaml(value, f"--set {key}")
    for flag, key in _RECIPE_KEYS_BY_FLAG.items():
        if getattr(args, flag, None) is not None:
            overrides[key] = getattr(args, flag)
    base = base or (load_recipe(args.recipe) if args.recipe else Settings())
    if getattr(args, "epochs", None) is not None:
        overrides |= {f"{args.first_stage}.epochs": args.epochs, f"{args.first_stage}.lines": None}
    if getattr(args, "learning_rate", None) is not None:
        overrides[f"{args.first_stage}.learning_rate"] = args.learning_rate
    if getattr(args, "batch_size", None):
        is_detection = overrides.get("task", base.task) == "detection"
        overrides["detection.batch_size" if is_detection else "batch_size"] = args.batch_size
    return apply_overrides(base, overrides)


def check_recognition_run(settings: Settings, directory: Path, feature: str) -> None:
    """Raise `CrnnError` unless the run in `directory` trains a recognizer, which `feature` needs."""
    if settings.task != "recognition":
        raise CrnnError(f"{directory}: is a {settings.task} run, but {feature} applies only to recognizers")


def load_run_settings(args: argparse.Namespace) -> Settings:
    """Apply the flags in `args` to a trained run's settings. The stored `minutes` is not inherited."""
    from crnn_training.runs.directory import RunDirectory

    stored_settings = RunDirectory(args.out).read_trained_state().settings
    return build_settings(args, msgspec.structs.replace(stored_settings, minutes=None))
