"""`crnn ocr`: find and print all the text in pages and photos."""

import argparse
import io
import sys
from collections.abc import Iterator
from pathlib import Path

from crnn_tf.cli.arguments.decoding import add_recognizer_arguments, get_decoding_options
from crnn_tf.cli.output import print_error, print_json
from crnn_tf.errors import CrnnError, FileWriteError
from crnn_tf.images import IMAGE_SUFFIXES, find_images
from crnn_tf.page.documents import PDF_SUFFIX, iterate_pages
from crnn_tf.page.page_reader import PageReader
from crnn_tf.page.result import Page
from crnn_tf.page.writers import build_json_record, format_alto, format_hocr
from crnn_tf.preprocess import GrayImage
from crnn_tf.pretrained import DEFAULT_DETECTOR, DEFAULT_MODEL
from crnn_tf.utils.files import write_atomically
from crnn_tf.utils.formatting import escape_nonprintable
from crnn_tf.utils.parallel import count_usable_cores

_XML_FORMATTERS = {"hocr": format_hocr, "alto": format_alto}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images",
        nargs="+",
        metavar="IMAGE_OR_DIRECTORY",
        help="Images, multi-page TIFF or PDF files, or directories to search for them.",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument(
        "--format",
        choices=("text", "json", *_XML_FORMATTERS),
        default="text",
        help="Print in this format (default: text). With hocr or alto, one document has all the pages.",
    )
    formats.add_argument(
        "--json",
        dest="format",
        action="store_const",
        const="json",
        help="Print JSON Lines, one object per page, with polygons and confidences.",
    )
    parser.add_argument(
        "--draw",
        type=Path,
        metavar="DIRECTORY",
        help="Also save each page here, with its lines outlined (default: nothing is saved).",
    )
    parser.add_argument(
        "--detector",
        default=DEFAULT_DETECTOR,
        help="Use this detector: a .tflite, checkpoint or run directory (default: the pretrained one).",
    )
    parser.add_argument(
        "--threads",
        type=int,
        metavar="N",
        help="Read each page with this many threads (default: one per core).",
    )
    add_recognizer_arguments(parser)


def run(args: argparse.Namespace) -> int:
    paths = find_images(args.images, (*IMAGE_SUFFIXES, PDF_SUFFIX))
    threads = count_usable_cores() if args.threads is None else args.threads
    reader = PageReader(
        args.model or DEFAULT_MODEL, threads, detector=args.detector, **get_decoding_options(args)
    )
    failed_paths = []

    def read_pages() -> Iterator[tuple[Path, int, Page]]:
        for path in paths:
            try:
                for number, pixels in enumerate(iterate_pages(path), 1):
                    page = reader.read_page(pixels)
                    if args.draw:
                        _save_drawing(args.draw, f"{path.stem}-{number}", pixels, page)
                    yield path, number, page
            except FileWriteError:
                raise
            except CrnnError as error:
                print_error(error)
                failed_paths.append(path)

    if formatter := _XML_FORMATTERS.get(args.format):
        sys.stdout.writelines(formatter((str(path), page) for path, _, page in read_pages()))
    else:
        for path, number, page in read_pages():
            if args.format == "json":
                print_json({"path": str(path), "page": number, **build_json_record(page)})
                continue
            if number > 1:
                print("\f")
            elif len(paths) > 1:
                print(f"==> {escape_nonprintable(str(path))} <==")
            if page.text:
                print(page.text)
    sys.stdout.flush()
    return int(bool(failed_paths))


def _save_drawing(directory: Path, stem: str, pixels: GrayImage, page: Page) -> None:
    from crnn_tf.page.drawing import draw_page

    # Never overwritten: inputs in two directories may share a name, and `directory` may hold an input.
    path = directory / f"{stem}.png"
    copy_number = 1
    while path.exists():
        copy_number += 1
        path = directory / f"{stem}-{copy_number}.png"
    content = io.BytesIO()
    draw_page(pixels, page).save(content, "PNG", compress_level=1)
    write_atomically(path, content.getvalue())
