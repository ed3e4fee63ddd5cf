"""The accuracy of default fine-tunes on very few samples, beside that of the pretrained model.

    python benchmarks/few_samples.py TRAIN TEST [--counts 5 20 50] [--seeds 3] [--protocol alnum]

Each seed selects other samples of TRAIN.
"""

import argparse
import random
import tempfile
from pathlib import Path

from PIL import Image

from crnn_tf import Recognizer
from crnn_tf.data import Sample, load_samples
from crnn_tf.evaluation import evaluate
from crnn_training import DataSource, Settings, run


def write_dataset(directory: Path, samples: list[Sample]) -> None:
    directory.mkdir()
    for index, sample in enumerate(samples):
        Image.fromarray(sample.load()).save(directory / f"{index}.png")
    rows = (f"{index}.png\t{sample.text}\n" for index, sample in enumerate(samples))
    (directory / "labels.tsv").write_text("".join(rows), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--counts", type=int, nargs="+", default=[5, 20, 50])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--protocol", default="alnum")
    args = parser.parse_args()
    training_samples, test_samples = load_samples(args.train), load_samples(args.test)

    def measure_accuracy(model: str | Path) -> float:
        return evaluate(Recognizer(model), test_samples, args.protocol).scores.accuracy

    print(f"pretrained: {measure_accuracy('latin'):.1%}", flush=True)
    for seed in range(args.seeds):
        for count in args.counts:
            with tempfile.TemporaryDirectory() as directory:
                data_path, run_path = Path(directory, "data"), Path(directory, "run")
                write_dataset(data_path, random.Random(seed).sample(training_samples, count))
                run(Settings(data=(DataSource(path=str(data_path)),), model="latin", seed=seed), run_path)
                suffix = " (the initial model)" if (run_path / "model-trained.tflite").exists() else ""
                print(f"seed {seed}, {count} samples: {measure_accuracy(run_path):.1%}{suffix}", flush=True)


if __name__ == "__main__":
    main()
