from itertools import islice, repeat

import numpy as np
import pytest

from crnn_tf.modelfile import ModelInfo
from crnn_training.recognition.data.augmentation_settings import AugmentSettings
from crnn_training.recognition.data.datasets import Example
from crnn_training.recognition.data.sampling import WeightedStream, mix_streams
from support.images import render_line


def test_mix_streams_samples_sources_by_weight_with_a_few_blanks():
    streams = [
        WeightedStream(repeat(Example(np.asarray(render_line(text)), text)), weight)
        for text, weight in (("0", 3), ("1", 1))
    ]
    examples = mix_streams(streams, ModelInfo("01"), AugmentSettings(join=0), np.random.default_rng(0))
    texts = [text for _, text in islice(examples, 2000)]
    assert texts.count("0") / texts.count("1") == pytest.approx(3, rel=0.2)
    assert 0 < texts.count("") < 30
