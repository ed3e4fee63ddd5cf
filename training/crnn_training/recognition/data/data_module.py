"""Turns a run's data splits into one model's augmented training batches."""

import zlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from crnn_tf.data.synth.synthesizer import create_label_synthesizer
from crnn_tf.errors import CrnnError
from crnn_tf.model import tf
from crnn_tf.modelfile import ModelInfo
from crnn_tf.preprocess import prepare_line
from crnn_training.distributed.tf_config import Shard
from crnn_training.recognition.data.batching import (
    Batch,
    EncodedExample,
    batch_by_width,
    create_dataset,
    stack_examples,
)
from crnn_training.recognition.data.curriculum import Curriculum
from crnn_training.recognition.data.dataset_splits import DatasetSplits
from crnn_training.recognition.data.datasets import (
    CACHE_BYTES,
    Example,
    LabeledDataset,
    UnlabeledDataset,
    generate_synthetic_examples,
)
from crnn_training.recognition.data.hard_example_mining import HardExampleMiner
from crnn_training.recognition.data.replay import ReplaySource
from crnn_training.recognition.data.sampling import WeightedStream, mix_streams
from crnn_training.recognition.validation import select_encodable_samples
from crnn_training.runs.resume import compute_synthetic_checksum
from crnn_training.runs.state import IMAGES_DIGEST_KEY, SYNTHETIC_DIGEST_KEY, UNLABELED_DIGEST_KEY, RunPlan
from crnn_training.task import TrainingStream


def _compute_stream_weight(other_streams: Sequence[WeightedStream], fraction: float) -> float:
    """Return the weight with which one more stream supplies `fraction` of all examples."""
    return sum(stream.weight for stream in other_streams) * fraction / (1 - fraction)


class RecognitionDataModule:
    """Implements `crnn_training.task.DataModule`, which documents the methods, for a model with `info`.

    Each worker trains on its own `shard` of the real samples, and renders its own synthetic ones.
    `plan.replay_fraction` of the examples come from `replay`.
    """

    def __init__(
        self,
        splits: DatasetSplits,
        info: ModelInfo,
        shard: Shard | None = None,
        plan: RunPlan | None = None,
        replay: ReplaySource | None = None,
    ) -> None:
        self._replay = replay
        self._plan = plan or RunPlan(isolate_text=True)
        self._label_synthesizer = (
            create_label_synthesizer(splits.list_training_labels(), info.charset)
            if self._plan.label_synthesis_fraction and splits.datasets
            else None
        )
        self.real_sample_count = splits.real_sample_count
        self.has_synthetic_source = bool(splits.synthesizers)
        self._splits = splits
        self._settings = splits.settings
        self._info = info
        self._shard = shard or Shard()
        unlabeled_directory = splits.settings.distil.unlabelled
        cache_bytes = CACHE_BYTES // max(1, len(splits.datasets) + bool(unlabeled_directory))
        self._datasets = {
            path: LabeledDataset(
                samples,
                info.charset,
                info.geometry,
                splits.training_indices[path],
                cache_bytes,
                self._plan.isolate_text,
                self._plan.max_initial_checks,
            )
            for path, samples in splits.datasets.items()
        }
        self._unlabeled = (
            UnlabeledDataset(
                unlabeled_directory,
                info.geometry,
                cache_bytes,
                self._plan.isolate_text,
                self._plan.max_initial_checks,
            )
            if unlabeled_directory
            else None
        )

    def validate_and_hash_inputs(self) -> dict[str, str]:
        image_checksums = [dataset.check().checksum for dataset in self._datasets.values()]
        image_checksums.append(self._check_validation_samples())
        checksums = {SYNTHETIC_DIGEST_KEY: compute_synthetic_checksum(self._settings)}
        if self._datasets or self._settings.val:
            checksums[IMAGES_DIGEST_KEY] = zlib.crc32(repr(image_checksums).encode())
        if self._unlabeled:
            key = UNLABELED_DIGEST_KEY.format(directory=self._settings.distil.unlabelled)
            checksums[key] = self._unlabeled.check().checksum
        return {key: f"{checksum:08x}" for key, checksum in checksums.items()}

    def generate_examples(
        self,
        rng: np.random.Generator,
        get_progress: Callable[[], float] = lambda: 1.0,
        has_teacher: bool = False,
    ) -> Iterator[Example]:
        """Yield mixed and augmented examples forever. The arguments are those of `create_training_stream`."""
        settings = self._settings
        curriculum = Curriculum(settings.curriculum, get_progress, rng)
        streams = [
            WeightedStream(
                self._datasets[source.path].stream(rng, self._shard)
                if source.path
                else generate_synthetic_examples(self._splits.synthesizers[index], rng, curriculum),
                source.weight,
                not source.path,
                source.handwritten,
            )
            for index, source in enumerate(settings.data)
        ]
        if self._label_synthesizer:
            examples = generate_synthetic_examples(self._label_synthesizer, rng, curriculum)
            weight = _compute_stream_weight(streams, self._plan.label_synthesis_fraction)
            streams.append(WeightedStream(examples, weight, True))
        if has_teacher and self._unlabeled:
            weight = _compute_stream_weight(streams, settings.distil.unlabelled_share)
            streams.append(WeightedStream(self._unlabeled.stream(rng, self._shard), weight))
        if self._replay and self._plan.replay_fraction:
            weight = _compute_stream_weight(streams, self._plan.replay_fraction)
            streams.append(WeightedStream(self._replay.generate_examples(rng), weight, True))
        return mix_streams(streams, self._info, settings.augment, rng, curriculum)

    def create_training_stream(
        self,
        rng: np.random.Generator,
        *,
        get_progress: Callable[[], float] = lambda: 1.0,
        has_teacher: bool = False,
        replica_count: int = 1,
    ) -> TrainingStream:
        examples = self.generate_examples(rng, get_progress, has_teacher)
        batch_size = self._settings.batch_size / self._shard.worker_count
        batches = batch_by_width(examples, self._info, batch_size, training=True, multiple=replica_count)
        if not self._settings.hard_share:
            return TrainingStream(batches)
        miner = HardExampleMiner(self._settings.hard_share)
        return TrainingStream(miner.mix_hard_examples(batches), miner.step_losses.append)

    def create_dataset(self, generate_batches: Callable[[], Iterator[Batch]]) -> tf.data.Dataset:
        return create_dataset(generate_batches, self._info.geometry, self._settings.augment)

    def create_placeholder_batch(self) -> Batch:
        geometry = self._info.geometry
        return stack_examples([EncodedExample(np.zeros((geometry.height, geometry.min_width), np.uint8), [])])

    def _check_validation_samples(self) -> int:
        """Validate the validation samples, and return their checksum."""
        samples = self._splits.validation
        geometry = self._info.geometry
        # With this charset, no sample is skipped.
        charset = self._info.charset.extend_with("".join(sample.text for sample in samples))
        checksum = (
            LabeledDataset(samples, charset, geometry, cache_bytes=0, isolate_text=self._plan.isolate_text)
            .check()
            .checksum
        )
        for sample in samples:
            if not sample.text:
                prepare_line(sample.load(), geometry)
        if not select_encodable_samples(samples, self._info):
            raise CrnnError(
                f"{self._splits.validation_name}: the charset covers none of the validation labels"
            )
        return checksum
