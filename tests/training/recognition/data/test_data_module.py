"""The order of training examples: the curriculum, and each worker's shard."""

from itertools import islice

import numpy as np
import pytest

from crnn_tf.modelfile import ModelInfo
from crnn_training.distributed.tf_config import Shard
from support.images import generate_texts, write_dataset
from support.runs import build_settings

pytestmark = pytest.mark.slow

INFO = ModelInfo("0147")


def generate_examples(data, overrides, progress=1.0, shard=None, count=300):
    from crnn_training.engine.trainer import create_rng
    from crnn_training.recognition.data.data_module import RecognitionDataModule
    from crnn_training.recognition.data.dataset_splits import DatasetSplits

    data_module = RecognitionDataModule(
        DatasetSplits(build_settings(data, {"augment.join": 0, **overrides})), INFO, shard
    )
    rng = create_rng(0, shard or Shard())
    return [
        example
        for example in islice(data_module.generate_examples(rng, lambda: progress), count)
        if example.text
    ]


def test_curriculum_short_to_long_starts_short(data):
    early, late = (
        generate_examples(data, {"curriculum.short_to_long": True}, progress) for progress in (0, 0.3)
    )
    assert (
        np.mean([len(example.text) for example in early])
        < 2.7
        < np.mean([len(example.text) for example in late])
    )


@pytest.mark.parametrize("source", ["real", "synthetic"])
def test_curriculum_clean_to_degraded_starts_clean(data, source):
    overrides = {"curriculum.clean_to_degraded": True, "augment.real": 1, "augment.each": 1}
    if source == "synthetic":
        overrides["data"] = [{"synth": {"patterns": ["[0147]{4}"], "styles": {"sign": 1}}}]

    def measure_flat_backgrounds(progress):
        return np.mean(
            [np.ptp(example.image[0]) == 0 for example in generate_examples(data, overrides, progress)]
        )

    assert measure_flat_backgrounds(0) > measure_flat_backgrounds(1) + 0.3


def test_curriculum_print_to_script_starts_printed(tmp_path):
    sources = [
        {"path": str(write_dataset(tmp_path / "print", ["0" * length for length in range(1, 10)]))},
        {
            "path": str(write_dataset(tmp_path / "hand", ["1" * length for length in range(1, 10)])),
            "handwritten": True,
        },
    ]
    overrides = {"data": sources, "curriculum.print_to_script": True}
    early, late = (
        np.mean(["1" in example.text for example in generate_examples("", overrides, value)])
        for value in (0, 1)
    )
    assert early < 0.12 and 0.4 < late < 0.6


def test_render_line_printed_uses_no_script_font(monkeypatch):
    from crnn_tf.data.synth import Synthesizer, SynthSettings
    from crnn_tf.data.synth.rendering.glyph_run import GlyphRun

    faces, set_line = [], GlyphRun.from_text
    monkeypatch.setattr(
        GlyphRun, "from_text", lambda text, face, *rest: faces.append(face) or set_line(text, face, *rest)
    )
    synthesizer = Synthesizer(SynthSettings(patterns=("[ab]{3}",), styles={"handwriting": 1}))
    for printed in (False, True):
        for seed in range(30):
            synthesizer.render_line(np.random.default_rng(seed), printed=printed)
        faces.append(None)
    boundary = faces.index(None)
    assert boundary > 20 and not set(faces[:boundary]) & set(faces[boundary:])


def test_shards_are_disjoint_for_real_and_synthetic_samples(validation_data, tmp_path):
    texts = sorted(set(generate_texts(60)))
    data = write_dataset(tmp_path / "set", texts)
    first, second = (
        {
            example.text
            for example in generate_examples(data, {"val": str(validation_data)}, shard=Shard(value, 2))
        }
        for value in (0, 1)
    )
    assert not first & second and first | second == set(texts)
    synthetic = {"data": [{"synth": {"patterns": ["[0147]{9}"]}}], "val": str(validation_data)}
    first, second = (
        {example.text for example in generate_examples("", synthetic, shard=Shard(value, 2), count=20)}
        for value in (0, 1)
    )
    assert len(first) > 15 and not first & second
