"""`crnn export`: write a run's `model.tflite`, or an additional export of it."""

import argparse
from pathlib import Path

from crnn_converters.export_kinds import EXPORT_KINDS
from crnn_tf.cli.arguments.training import add_stage_arguments, check_recognition_run, load_run_settings
from crnn_tf.cli.arguments.value_parsers import parse_counts
from crnn_tf.cli.output import print_json
from crnn_tf.cli.stage_runner import print_summaries, run_stages
from crnn_tf.errors import CrnnError
from crnn_tf.modelfile import ModelFile
from crnn_tf.pretrained import resolve_model_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    add_stage_arguments(parser, ["export"])
    add = parser.add_argument
    add(
        "--kind",
        choices=(*EXPORT_KINDS, "portable"),
        default="qat",
        help="Export this kind (default: qat). Any other is written to model-KIND.tflite. "
        "A portable file has fixed --widths and a decoder in the graph; DIR may then be any model.",
    )
    add(
        "--widths",
        type=parse_counts,
        metavar="W,W",
        help="Fix the input to these widths (default: any width). Without --kind, this writes "
        "model-fixed.tflite, in float32 for the GPU delegate.",
    )
    add(
        "--out",
        dest="output_path",
        type=Path,
        metavar="FILE",
        help="Write the portable file here. Only --kind portable takes it, and requires it (default: none).",
    )


def _export_portable(args: argparse.Namespace) -> None:
    from crnn_converters.portable import convert_to_portable

    source_path = resolve_model_path(str(args.out))
    if args.output_path is None:
        raise CrnnError("--kind portable needs --out FILE")
    source = ModelFile.read(source_path)
    if args.output_path.exists() and args.output_path.samefile(source_path):
        raise CrnnError(f"--out must not overwrite the source model, {source_path}")
    file = convert_to_portable(source, args.widths or ())
    file.write(args.output_path)
    signatures = [f"width_{width}" for width in file.info.geometry.widths]
    if args.json:
        print_json({"model": args.output_path, "signatures": signatures})
    else:
        print(f"Model       {args.output_path}\nSignatures  {', '.join(signatures)}")


def run(args: argparse.Namespace) -> None:
    """Run the export stage, or write the variant that the flags select."""
    if args.kind == "portable":
        _export_portable(args)
        return
    if args.output_path:
        raise CrnnError("--out needs --kind portable; the other kinds are written to the run directory")
    if args.widths and args.kind != "qat":
        raise CrnnError(f"--widths cannot be combined with --kind {args.kind}")
    if not args.widths and args.kind == "qat":
        run_stages(args, ["export"])
        return
    settings = load_run_settings(args)
    if args.widths:
        check_recognition_run(settings, args.out, "--widths")

    from crnn_training.pipeline import open_trained_run
    from crnn_training.recognition.export_variants import export_fixed_widths
    from crnn_training.stages.export_variants import export_kind

    with open_trained_run(settings, args.out) as context:
        summary = (
            export_fixed_widths(context, args.widths) if args.widths else export_kind(context, args.kind)
        )
    print_summaries(args, [summary], context.directory.get_variant_path(summary.name), settings.task)
