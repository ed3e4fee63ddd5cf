"""`PageReader.read_page` beside the whole pipelines of PP-OCRv6 small and Tesseract, on one thread.

    pip install rapidocr==3.10.0 onnxruntime tesserocr && apt-get install tesseract-ocr-eng
    python benchmarks/page_speed.py DATA... [--models latin latin-tiny] [--pages 30]

Each time is the median CPU time from a decoded image to text. The peers have their default settings.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from crnn_tf import PageReader
from crnn_tf.data import load_pages
from crnn_tf.data.samples import subsample_evenly

ReadPage = Callable[[Image.Image], object]


def load_crnn(model: str) -> ReadPage:
    reader = PageReader(model, threads=1)
    return lambda image: reader.read_page(image).text


def load_pp_ocr() -> ReadPage:
    import cv2
    from rapidocr import RapidOCR

    cv2.setNumThreads(1)
    settings = {
        "Global.log_level": "error",
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
    }
    pipeline = RapidOCR(params=settings)
    return lambda image: pipeline(np.asarray(image)).txts


def load_tesseract(tessdata: Path) -> ReadPage:
    os.environ["OMP_THREAD_LIMIT"] = "1"  # OpenMP reads this as it is loaded.
    import tesserocr

    engine = tesserocr.PyTessBaseAPI(str(tessdata), "eng")

    def read_page(image: Image.Image) -> str:
        engine.SetImage(image)
        return engine.GetUTF8Text()

    return read_page


def measure_cpu_seconds(read_page: ReadPage, image: Image.Image) -> float:
    start = time.process_time()
    read_page(image)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", default=["latin", "latin-tiny"])
    parser.add_argument("--pages", type=int, default=30, help="the most to take from each set")
    parser.add_argument("--tessdata", type=Path, default=Path("/usr/share/tesseract-ocr/5/tessdata"))
    args = parser.parse_args()
    peers = {"PP-OCRv6 small": load_pp_ocr(), "Tesseract": load_tesseract(args.tessdata)}
    engines = {model: load_crnn(model) for model in args.models} | peers
    for data in args.data:
        pages = subsample_evenly(load_pages(data), args.pages)
        images = [Image.fromarray(page.load()[0]).convert("RGB") for page in pages]
        # The first page is a warm-up. The engines alternate, so that a change in load affects all of them.
        rows = [
            [measure_cpu_seconds(read, image) for read in engines.values()] for image in images[:1] + images
        ]
        medians = dict(zip(engines, map(statistics.median, zip(*rows[1:], strict=True)), strict=True))
        for name, median in medians.items():
            ratios = [f"{medians[peer] / median:.1f}x {peer}" for peer in peers if name not in peers]
            print(data, name, f"{1e3 * median:.0f} ms", *ratios, sep="\t", flush=True)


if __name__ == "__main__":
    main()
