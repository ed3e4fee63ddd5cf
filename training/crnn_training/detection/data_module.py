"""Turns a run's pages into batches of augmented crops."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from crnn_tf.data.synth.pages.synthesizer import PAGE_SIZE, PageSynthesizer
from crnn_tf.data.synth.settings import SynthSettings
from crnn_tf.detection_maps import CELL_SIZE, CHANNEL_COUNT, SCORE_CHANNEL_COUNT
from crnn_tf.model import tf
from crnn_tf.preprocess import GrayImage
from crnn_training.detection.augmentation import Crop, sample_crop
from crnn_training.detection.dataset_splits import SCENE_FRACTIONS, PageSplits
from crnn_training.detection.datasets import TrainingPage, erase_text, generate_synthetic_pages
from crnn_training.distributed.tf_config import Shard
from crnn_training.prefetching import prefetch_batches
from crnn_training.runs.resume import compute_synthetic_checksum
from crnn_training.runs.state import IMAGES_DIGEST_KEY, SYNTHETIC_DIGEST_KEY
from crnn_training.settings import DataSource
from crnn_training.task import Batch, TrainingStream

# Rendering or decoding a page costs more than a training step on one crop, so each page is reused until its
# crops add up to this area.
_CROP_PIXELS_PER_PAGE = 2 * PAGE_SIZE**2
_SHUFFLE_BUFFER_PAGES = 48
_MAX_BACKGROUNDS = 300
_PREFETCH_BATCHES = 2


class DetectionDataModule:
    """Implements `crnn_training.task.DataModule`, which documents the methods. A sample is one crop.

    Each worker trains on its own `shard` of the real pages, and renders its own synthetic ones.
    `replay_fraction` of the crops come from the default synthetic pages.
    """

    def __init__(self, splits: PageSplits, shard: Shard | None = None, replay_fraction: float = 0.0) -> None:
        self.real_sample_count = splits.real_page_count
        self.has_synthetic_source = splits.has_synthetic_source
        self._splits = splits
        self._settings = splits.settings.detection
        self._shard = shard or Shard()
        sources = list(splits.settings.data)
        if replay_fraction:
            weight = sum(source.weight for source in sources) * replay_fraction / (1 - replay_fraction)
            sources.append(DataSource(synth=SynthSettings(), weight=weight))
        self._sources = sources
        self._backgrounds = self._create_backgrounds()

    def validate_and_hash_inputs(self) -> dict[str, str]:
        # Creating the synthesizers validates their fonts and text files.
        _ = self._synthesizers
        checksum = compute_synthetic_checksum(self._splits.settings)
        return {IMAGES_DIGEST_KEY: self._splits.images_digest, SYNTHETIC_DIGEST_KEY: f"{checksum:08x}"}

    def generate_crops(self, rng: np.random.Generator) -> Iterator[Crop]:
        """Yield augmented crops forever, from the sources in proportion to their weights."""
        streams = []
        weights = []
        for key, indices in self._splits.training_indices.items():
            if indices:
                shard_indices = indices[self._shard.worker_index :: self._shard.worker_count] or indices
                streams.append(self._splits.datasets[key].generate_pages(shard_indices, rng))
                weights.append(self._sources[key].weight)
        for synthesizer, is_scene, weight in self._synthesizers:
            streams.append(generate_synthetic_pages(synthesizer, rng, is_scene))
            weights.append(weight)
        repeat_count = max(1, _CROP_PIXELS_PER_PAGE // self._settings.crop_size**2)
        streams = [_repeat_and_shuffle(pages, repeat_count, rng) for pages in streams]
        while True:
            yield sample_crop(
                next(streams[rng.choice(len(streams), p=np.divide(weights, sum(weights)))]),
                self._settings.crop_size,
                rng,
                augment_probability=self._settings.augment,
                backgrounds=self._backgrounds,
            )

    def create_training_stream(
        self,
        rng: np.random.Generator,
        *,
        get_progress: Callable[[], float] = lambda: 1.0,
        has_teacher: bool = False,
        replica_count: int = 1,
    ) -> TrainingStream:
        replica_batch_size = round(self._settings.batch_size / self._shard.worker_count / replica_count)
        crops = self.generate_crops(rng)

        def generate_batches() -> Iterator[Batch]:
            while True:
                images, targets = zip(*islice(crops, max(1, replica_batch_size) * replica_count), strict=True)
                yield np.stack(images)[..., None], np.stack(targets)

        return TrainingStream(generate_batches())

    def create_dataset(self, generate_batches: Callable[[], Iterator[Batch]]) -> tf.data.Dataset:
        signature = tuple(
            tf.TensorSpec((None, *array.shape[1:]), array.dtype) for array in self.create_placeholder_batch()
        )
        dataset = tf.data.Dataset.from_generator(generate_batches, output_signature=signature)
        return prefetch_batches(dataset, _PREFETCH_BATCHES)

    def create_placeholder_batch(self) -> Batch:
        size = self._settings.crop_size
        target_shape = 1, size // CELL_SIZE, size // CELL_SIZE, CHANNEL_COUNT + SCORE_CHANNEL_COUNT
        return np.zeros((1, size, size, 1), np.uint8), np.zeros(target_shape, np.float32)

    @cached_property
    def _synthesizers(self) -> list[tuple[PageSynthesizer, bool, float]]:
        """Each synthesizer, whether it renders scenes or else documents, and its weight."""
        synthesizers = []
        for source in self._sources:
            scene_fraction = SCENE_FRACTIONS[source.pages.kind]
            for is_scene, fraction in ((False, 1 - scene_fraction), (True, scene_fraction)):
                if source.synth and fraction:
                    synthesizer = PageSynthesizer(source.synth, self._backgrounds, float(is_scene))
                    synthesizers.append((synthesizer, is_scene, source.weight * fraction))
        return synthesizers

    def _create_backgrounds(self) -> list[GrayImage]:
        """Erase the text from training photos of the sources whose `pages.kind` is `scene`."""
        keys = [
            (key, index)
            for key, indices in self._splits.training_indices.items()
            if self._sources[key].pages.kind == "scene" and not self._sources[key].pages.partial_labels
            for index in indices
        ]
        return [
            erase_text(self._splits.datasets[key].load_page(index), PAGE_SIZE)
            for key, index in keys[:: 1 + len(keys) // _MAX_BACKGROUNDS]
        ]


def _repeat_and_shuffle(
    pages: Iterator[TrainingPage], repeat_count: int, rng: np.random.Generator
) -> Iterator[TrainingPage]:
    """Yield each of the infinite `pages` about `repeat_count` times, mixed with its neighbors."""
    buffer: list[TrainingPage] = []
    for page in pages:
        buffer = [*buffer[1 - _SHUFFLE_BUFFER_PAGES :], page]
        yield page
        sample_count = (repeat_count - 1) * len(buffer) // _SHUFFLE_BUFFER_PAGES
        yield from (buffer[index] for index in rng.integers(len(buffer), size=sample_count))
