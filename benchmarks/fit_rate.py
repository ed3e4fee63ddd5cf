"""How much of the bare training step's rate `fit` keeps, with the whole input pipeline in front of it.

    python benchmarks/fit_rate.py DATA [--preset small] [--synthetic]

Both see the same batches. Rates are in lines of 32x128 pixels a second, and the best round of each counts.
"""

import argparse
import time
from itertools import islice

import numpy as np

from crnn_tf.data.synth import SynthSettings
from crnn_tf.evaluation.benchmark import get_peak_memory_mb
from crnn_tf.model import CharacterErrorRate, CTCLoss, LineAccuracy, tf
from crnn_training import DataSource, Muon, Settings
from crnn_training.recognition.data.batching import WORD_WIDTH, create_dataset
from crnn_training.recognition.data.data_module import RecognitionDataModule
from crnn_training.recognition.data.dataset_splits import DatasetSplits
from crnn_training.recognition.initialization import build_initial_model

STEPS = 80
ROUNDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--preset", default="small")
    parser.add_argument(
        "--synthetic", action="store_true", help="mix in four synthetic lines to each real one"
    )
    args = parser.parse_args()
    sources = [DataSource(args.data), *[DataSource(synth=SynthSettings(), weight=4)] * args.synthetic]
    splits = DatasetSplits(Settings(data=tuple(sources), from_scratch=True, preset=args.preset))
    model, loss, optimizer = build_initial_model(splits), CTCLoss(), Muon()
    data = RecognitionDataModule(splits, model.spec.info)
    data.validate_and_hash_inputs()
    model.compile(optimizer, loss, metrics=[LineAccuracy(), CharacterErrorRate()])
    dataset = create_dataset(
        lambda: islice(data.create_training_stream(np.random.default_rng(0)).batches, STEPS),
        model.spec.info.geometry,
    )
    batches = list(dataset)
    lines = sum(pixels.shape[0] * pixels.shape[2] for pixels, _ in batches) / WORD_WIDTH

    @tf.function(input_signature=dataset.element_spec)
    def step(pixels: tf.Tensor, labels: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            value = loss(labels, model(pixels, training=True))
        optimizer.minimize(value, model.trainable_variables, tape)

    methods = {
        "bare step": lambda: [step(*batch) for batch in batches],
        "fit": lambda: model.fit(dataset, verbose=0),
    }
    rates = dict.fromkeys(methods, 0.0)
    for _ in range(ROUNDS):
        for name, method in methods.items():
            start = time.perf_counter()
            method()
            rates[name] = max(rates[name], lines / (time.perf_counter() - start))
    print(f"{args.preset}, {model.count_params():,} parameters")
    print(
        f"bare step {rates['bare step']:.0f}, fit {rates['fit']:.0f}: {rates['fit'] / rates['bare step']:.0%}"
    )
    print(f"peak memory {get_peak_memory_mb() / 1024:.1f} GB")


if __name__ == "__main__":
    main()
