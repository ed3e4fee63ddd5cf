"""`crnn preview`: a contact sheet of training samples, mixed and augmented as in a run."""

import argparse
import io
from itertools import islice
from pathlib import Path
from typing import Any

from crnn_tf.cli.arguments.training import add_source_arguments, build_settings
from crnn_tf.errors import CrnnError
from crnn_tf.utils.files import write_atomically

MAX_SAMPLES = {"recognition": 2000, "detection": 200}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    add_source_arguments(parser)
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        required=True,
        metavar="FILE.png",
        help="Write the contact sheet to this new file.",
    )
    add("--count", type=int, default=120, metavar="N", help="Draw this many samples (default: %(default)s).")


def run(args: argparse.Namespace) -> None:
    """Write the contact sheet, and print its path."""
    if args.out.suffix.lower() != ".png" or args.out.exists():
        raise CrnnError(f"{args.out}: the contact sheet needs a new file whose name ends in .png")
    settings = build_settings(args)
    max_count = MAX_SAMPLES[settings.task]
    if not 1 <= args.count <= max_count:
        raise CrnnError(f"--count must be from 1 to {max_count}, got {args.count}")

    from crnn_tf.data.contact_sheet import render_contact_sheet
    from crnn_tf.model.checkpoint import Checkpoint
    from crnn_training.detection.preview import draw_targets
    from crnn_training.distributed.tf_config import Shard
    from crnn_training.engine.trainer import create_rng
    from crnn_training.pipeline import create_task

    task = create_task(settings)
    start = Checkpoint.from_model(task.build_model())
    plan = task.plan_run(start)
    data: Any = task.build_data_module(task.adapt_spec(start.spec, plan), plan, Shard())
    rng = create_rng(settings.seed, Shard())
    if settings.task == "detection":
        examples = ((draw_targets(crop), "") for crop in data.generate_crops(rng))
    else:
        examples = ((image, text or "") for image, text in data.generate_examples(rng))
    content = io.BytesIO()
    render_contact_sheet(islice(examples, args.count)).save(content, "PNG")
    write_atomically(args.out, content.getvalue())
    print(args.out)
