"""The argument that selects one model."""

import argparse

from crnn_tf.pretrained import DEFAULT_MODEL

MODEL_HELP = f"Use this .tflite file, run directory or pretrained model (default: {DEFAULT_MODEL})."


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    """Accept the model as either a positional argument or `--model`."""
    add = parser.add_mutually_exclusive_group().add_argument
    add("file", nargs="?", metavar="MODEL", help=MODEL_HELP)
    add("--model", help=f"Give MODEL as a flag, as in the other commands (default: {DEFAULT_MODEL}).")


def get_model_argument(args: argparse.Namespace) -> str:
    """Return the model that `add_model_argument` parsed."""
    return args.file or args.model or DEFAULT_MODEL
