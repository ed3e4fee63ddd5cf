"""Synthetic lines per second of CPU time, beside TextRecognitionDataGenerator (trdg).

    python benchmarks/synth_speed.py [--trdg PYTHON] [--settings training/recipes/latin-synth.yaml]

trdg needs Pillow 9, so it runs in an environment of its own; docs/benchmarks.md says how to make one.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import wordfreq

from crnn_tf.data.synth import Synthesizer, SynthSettings

ROUNDS = 5
LINES = 2000
TRDG_LINES = 100
TRDG = """
import sys, time
from trdg.generators import GeneratorFromStrings
words, count = open(sys.argv[1]).read().split(), int(sys.argv[2])
degradations = dict(skewing_angle=3, random_skew=True, blur=1, random_blur=True)
options = degradations if sys.argv[3] == "1" else {}
lines = GeneratorFromStrings(words[::len(words) // count], size=32, **options)
next(lines)
start = time.process_time()
for _ in range(count):
    next(lines)
print(count / (time.process_time() - start))
"""


def prepare_synthesizer(settings: SynthSettings, warmup_count: int) -> Callable[[], float]:
    """Return a function that measures lines per second. The warm-up fills the glyph cache."""
    start = time.process_time()
    synthesizer, rng = Synthesizer(settings), np.random.default_rng(0)
    for _ in range(warmup_count):
        synthesizer.render_line(rng)
    print(f"start-up and the first {warmup_count:,} lines: {time.process_time() - start:.1f} s")

    def measure_rate() -> float:
        start = time.process_time()
        for _ in range(LINES):
            synthesizer.render_line(rng)
        return LINES / (time.process_time() - start)

    return measure_rate


def measure_trdg_rate(python: str, words: Path, degradations: bool) -> float:
    command = [python, "-c", TRDG, str(words), str(TRDG_LINES), str(int(degradations))]
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trdg", metavar="PYTHON", help="an interpreter that has trdg")
    parser.add_argument("--settings", type=Path, help="also time this file's settings")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        words = Path(directory, "words.txt")
        words.write_text("\n".join(filter(str.isalpha, wordfreq.top_n_list("en", 5000, ascii_only=True))))
        jobs = {
            "single words, all styles": prepare_synthesizer(SynthSettings(words=(str(words),)), 10_000),
            "default mix of words and lines": prepare_synthesizer(SynthSettings(), 10_000),
        }
        if args.settings:
            stored = msgspec.yaml.decode(args.settings.read_bytes(), type=SynthSettings)
            jobs[args.settings.name] = prepare_synthesizer(stored.relative_to(args.settings.parent), 60_000)
        if args.trdg:
            jobs["trdg, the same words, defaults"] = partial(measure_trdg_rate, args.trdg, words, False)
            jobs["trdg, with skew and blur"] = partial(measure_trdg_rate, args.trdg, words, True)
        rounds = [[job() for job in jobs.values()] for _ in range(ROUNDS)]
    for name, rates in zip(jobs, zip(*rounds, strict=True), strict=True):
        print(f"{name:34}{statistics.median(rates):8,.0f} lines per second")


if __name__ == "__main__":
    main()
