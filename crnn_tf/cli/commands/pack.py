"""`crnn pack`: store a default or named decoder in a `.tflite`, for Python and Android alike."""

import argparse
import dataclasses
from collections.abc import Mapping
from pathlib import Path

from crnn_tf.charset import BLANK
from crnn_tf.cli.arguments.decoding import (
    add_decoding_arguments,
    format_decoder_summary,
    get_decoding_options,
)
from crnn_tf.cli.arguments.model import MODEL_HELP
from crnn_tf.cli.output import print_json
from crnn_tf.decoder.serialization import StoredDecoder, list_decoder_names, summarize_decoders
from crnn_tf.errors import CrnnError
from crnn_tf.modelfile import ModelFile
from crnn_tf.pretrained import DEFAULT_MODEL, resolve_model_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_packing_arguments(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="Write the packed model to this .tflite file."
    )
    parser.add_argument("--remove", action="store_true", help="Remove the decoder that --decoder names.")


def add_packing_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `crnn pack` and `crnn tune` share."""
    parser.add_argument("--model", default=DEFAULT_MODEL, help=MODEL_HELP)
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")
    add_decoding_arguments(parser)


def read_source_model(args: argparse.Namespace) -> ModelFile:
    """Read `--model`. `--out` must be a new file or a copy of that model, so that no weights are lost."""
    file = ModelFile.read(resolve_model_path(args.model))
    if args.out.exists():
        try:
            is_same_model = ModelFile.read(args.out).graph == file.graph
        except CrnnError:
            is_same_model = False
        if not is_same_model:
            raise CrnnError(
                f"{args.out}: exists and is not this model; remove it, or choose another output path"
            )
    return file


def write_packed_model(
    file: ModelFile, attachments: Mapping[str, bytes], args: argparse.Namespace
) -> ModelFile:
    """Write `file` with `attachments` to `--out`. An existing file keeps all decoders but `--decoder`."""
    if args.out.exists():
        existing = ModelFile.read(args.out).attachments
        for name in (None, *list_decoder_names(existing)):
            if name != args.decoder:
                attachments = StoredDecoder(attachments, name=name).copy_decoder(existing)
    packed = dataclasses.replace(file, attachments=attachments)
    packed.write(args.out)
    return packed


def run(args: argparse.Namespace) -> None:
    file = read_source_model(args)
    options = get_decoding_options(args)
    stored = StoredDecoder(file.attachments, args.model, options.pop("decoder", None))
    if args.remove:
        if stored.name is None or options:
            raise CrnnError("--remove needs --decoder NAME, and takes no other decoding flag")
        stored.check_exists()
        attachments = stored.remove_decoder()
    else:
        decoder = stored.build(file.info.charset.symbols, BLANK, file.info.direction, **options)
        attachments = stored.replace_decoder(decoder)
    packed = write_packed_model(file, attachments, args)
    file_size = args.out.stat().st_size
    sizes = {name: len(content) for name, content in packed.attachments.items()}
    summaries = summarize_decoders(packed.attachments, str(args.out))
    if args.json:
        print_json({"path": args.out, "bytes": file_size, "attachments": sizes, "decoders": summaries})
        return
    print(f"{args.out}: {file_size:,} bytes, of which the decoders take {sum(sizes.values()):,}")
    for summary in summaries:
        print(f"Decoder {format_decoder_summary(summary)}")
