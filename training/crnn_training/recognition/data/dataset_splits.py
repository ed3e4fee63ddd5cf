"""Loads the data sources that the settings name, and splits off the validation samples."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, islice

import numpy as np

from crnn_tf.charset import Charset
from crnn_tf.data import Sample, Samples, load_samples
from crnn_tf.data.samples import Record, subsample_evenly
from crnn_tf.data.synth import Synthesizer
from crnn_tf.data.validation_split import (
    MAX_VALIDATION_SAMPLES,
    SPLIT_VERSION,
    find_shared_images,
    select_validation_mask,
)
from crnn_tf.errors import CrnnError, TruncatedList
from crnn_tf.preprocess import GrayImage
from crnn_tf.utils.formatting import format_count
from crnn_training.recipe import check_data_paths
from crnn_training.settings import Settings

DATA_CHARSET = "data"
"""The value of the `charset` setting that selects exactly the labels' characters."""

_SYNTHETIC_VALIDATION_SAMPLES = 500
_PROBE_SAMPLE_COUNT = 100


class DatasetSplits:
    """A run's samples, independent of any model.

    Attributes:
        settings: The run's settings.
        split_version: The algorithm of the split. Version 1, of stored runs, ignores duplicate images.
        datasets: Each labeled source's samples, by path.
        training_indices: The indices into each of `datasets` that are trained on.
        synthesizers: Each synthetic source, by its index in `settings.data`.
        explicit_charset: The charset that the settings name or list, if any.
        validation: The validation samples, at most `max_validation_samples` of them.
        validation_name: Their description in the report.
    """

    def __init__(
        self,
        settings: Settings,
        split_version: int = SPLIT_VERSION,
        max_validation_samples: int | None = None,
    ) -> None:
        check_data_paths(settings)
        self.settings = settings
        self.split_version = split_version
        self.datasets = {
            source.path: self.load_samples(source.path) for source in settings.data if source.path
        }
        self.training_indices: dict[str, Sequence[int]] = {
            path: range(len(samples)) for path, samples in self.datasets.items()
        }
        self.explicit_charset = (
            Charset.parse(settings.charset) if settings.charset and settings.charset != DATA_CHARSET else None
        )
        self.synthesizers = {
            index: Synthesizer(source.synth, self.explicit_charset)
            for index, source in enumerate(settings.data)
            if source.synth
        }
        self.validation: Sequence[Sample]
        if settings.val:
            self.validation = [sample for path in settings.val for sample in self.load_samples(path)]
            self.validation_name = ", ".join(settings.val)
            if split_version > 1:
                self._check_no_shared_images()
        elif self.datasets:
            self.validation = self._split_off_validation()
            self.validation_name = f"the validation split of {', '.join(self.datasets)}"
        else:
            rng = np.random.default_rng(settings.seed)
            synthesizers = islice(cycle(self.synthesizers.values()), _SYNTHETIC_VALIDATION_SAMPLES)
            self.validation = create_in_memory_samples([source.render_line(rng) for source in synthesizers])
            self.validation_name = "synthetic samples"
        if max_validation_samples:
            self.validation = subsample_evenly(self.validation, max_validation_samples)

    @property
    def real_sample_count(self) -> int:
        """The number of training samples that come from files."""
        return sum(map(len, self.training_indices.values()))

    def select_probe_samples(self) -> list[Sample]:
        """Return up to 100 labeled samples from both splits, on which to measure a model before training."""
        sources: list[Sequence[Sample]] = [*self.datasets.values()] or [self.validation]
        count = max(1, _PROBE_SAMPLE_COUNT // len(sources))
        return [sample for samples in sources for sample in subsample_evenly(samples, count) if sample.text]

    def select_training_samples(self, max_count: int) -> list[Sample]:
        """Return up to `max_count` samples of the training split, shared equally among the data sets."""
        return [
            self.datasets[path][index]
            for path, indices in self.training_indices.items()
            for index in subsample_evenly(indices, max(1, max_count // len(self.datasets)))
        ]

    def describe(self) -> str:
        """Describe the sizes of the splits."""
        sources = [format_count(self.real_sample_count, "sample")] if self.datasets else []
        sources += ["synthetic samples"] if self.synthesizers else []
        return f"{' and '.join(sources)}, validating on {len(self.validation):,}"

    def compute_labels_digest(self) -> str:
        """Hash the names and labels of all samples from files. Runs store it, so it must not change."""
        digest = hashlib.sha256()
        for sample in chain(*self.datasets.values(), self.validation if self.settings.val else ()):
            digest.update(f"{sample.name}\t{sample.text}\n".encode(errors="surrogatepass"))
        return digest.hexdigest()

    def load_samples(self, path: str) -> Samples:
        """Load the data set at `path` with the settings' label options."""
        settings = self.settings
        return load_samples(
            path,
            settings.encoding,
            case=settings.case,
            text_column=settings.text_column,
            label_from_name=settings.label_from_name,
        )

    def list_training_labels(self) -> list[str]:
        """Return the labels of the training split."""
        return [
            self.datasets[path][index].text
            for path, indices in self.training_indices.items()
            for index in indices
        ]

    def iterate_labels(self) -> Iterator[str]:
        """Yield the label of every training and validation sample."""
        return (sample.text for sample in chain(*self.datasets.values(), self.validation))

    def _split_off_validation(self) -> list[Sample]:
        """Return a part of each data set, and remove it from `training_indices`."""
        validation: list[Sample] = []
        for path, samples in self.datasets.items():
            if len(samples) < 2:
                raise CrnnError(
                    f"{path}: has one sample, too few to split off a validation set", parameter="val"
                )
            mask = select_validation_mask(
                samples, MAX_VALIDATION_SAMPLES // len(self.datasets), version=self.split_version
            )
            validation += [samples[index] for index in np.flatnonzero(mask).tolist()]
            self.training_indices[path] = np.flatnonzero(~mask).tolist()
        # One data set may hold a copy of an image that was split off from another.
        if self.split_version > 1 and len(self.datasets) > 1:
            for path, samples in self.datasets.items():
                copies = {index for index, _ in find_shared_images(samples, validation)}
                self.training_indices[path] = [
                    index for index in self.training_indices[path] if index not in copies
                ]
        return validation

    def _check_no_shared_images(self) -> None:
        shared = TruncatedList(
            f"{validation_sample.where} is also {samples[index].where}"
            for samples in self.datasets.values()
            for index, validation_sample in find_shared_images(samples, self.validation)
        )
        if shared.count:
            raise CrnnError(
                f"{self.validation_name}: shares {format_count(shared.count, 'image')} with the training "
                f"data, which would inflate the validation scores; remove them from either:{shared}"
            )


@dataclass(frozen=True)
class _InMemorySource:
    images: list[GrayImage]

    def get_location(self, name: str, position: int) -> str:
        return name

    def load_image(self, name: str, position: int) -> GrayImage:
        return self.images[position]


def create_in_memory_samples(lines: Sequence[tuple[GrayImage, str]]) -> Samples:
    """Wrap rendered (image, label) pairs as a data set."""
    records = [Record(index, f"synthetic sample {index + 1}", text) for index, (_, text) in enumerate(lines)]
    return Samples([(_InMemorySource([image for image, _ in lines]), records)])
