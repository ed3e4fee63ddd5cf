"""Each augmentation through Augmenter (OpenCV) and through keras-cv, in CPU microseconds per line.

python benchmarks/augment_speed.py
"""

import time
from collections.abc import Callable
from functools import partial

import msgspec
import numpy as np

from crnn_tf.data.synth import Synthesizer, SynthSettings
from crnn_tf.model.backend import tf
from crnn_tf.preprocess import GrayImage, resize_image
from crnn_training.recognition.data.augmentation import Augmenter
from crnn_training.recognition.data.augmentation_settings import AugmentSettings

BATCH = 32
ROUNDS = 20


def measure_cpu_time(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def select_augmentation(name: str) -> AugmentSettings:
    """Every line gets this one change."""
    defaults = msgspec.structs.asdict(AugmentSettings())
    return AugmentSettings(**dict.fromkeys(defaults, 0) | {"real": 1, "each": 1, name: defaults[name]})


def augment_all(augmenter: Augmenter, lines: list[GrayImage], rng: np.random.Generator) -> list[GrayImage]:
    return [augmenter(line, rng) for line in lines]


def main() -> None:
    from keras_cv import layers  # After the backend, which selects Keras 2.

    rng = np.random.default_rng(0)
    synthesizer = Synthesizer(SynthSettings())
    lines = [resize_image(synthesizer.render_line(rng)[0], 32, 160) for _ in range(BATCH)]
    batch = tf.constant(np.stack(lines)[..., None], tf.float32)
    peers = {
        "rotation": layers.RandomRotation(5 / 360),
        "shear": layers.RandomShear(x_factor=0.05),
        "scale": layers.RandomZoom(0.0, 0.25),
        "blur": layers.RandomGaussianBlur(5, (0.3, 1.2)),
        "contrast": layers.RandomContrast((0, 255), 0.5),
        "brightness": layers.RandomBrightness(0.2),
    }
    jobs = {"all, by default": (AugmentSettings(), None)}
    jobs |= {name: (select_augmentation(name), layer) for name, layer in peers.items()}
    print(f"{'32x160 lines':16}{'OpenCV':>8}{'keras-cv':>10}")
    for name, (settings, layer) in jobs.items():
        functions = [partial(augment_all, Augmenter(settings), lines, rng)]
        if layer is not None:
            functions.append(partial(tf.function(partial(layer, training=True)), batch))
        times = (
            np.median([[measure_cpu_time(function) for function in functions] for _ in range(ROUNDS)], axis=0)
            / BATCH
            * 1e6
        )
        print(f"{name:16}{times[0]:8.0f}" + (f"{times[1]:10.0f}" if layer else ""))


if __name__ == "__main__":
    main()
