"""Infinite streams of training examples, from labeled files, unlabeled files or a synthesizer."""

import logging
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from crnn_tf.charset import Charset
from crnn_tf.data import Sample, Samples
from crnn_tf.data.sample_checks import ProblemKind, SampleCheck, SampleProblem, check_sample
from crnn_tf.data.samples import Record, subsample_evenly
from crnn_tf.data.synth import Synthesizer
from crnn_tf.errors import CrnnError, TruncatedList
from crnn_tf.images import find_images, load_grey
from crnn_tf.preprocess import Geometry, GrayImage
from crnn_tf.utils.parallel import count_usable_cores, map_in_order
from crnn_training.distributed.tf_config import Shard
from crnn_training.recognition.data.curriculum import Curriculum

_logger = logging.getLogger(__name__)

CACHE_BYTES = 1 << 30
"""The limit on cached decoded images, for all data sets together. The others are decoded at each use."""

_MAX_INITIAL_CHECKS = 10_000
# From this sample count, the checked subset detects only systematic errors, so a smaller one suffices.
_LARGE_RUN_SAMPLE_COUNT = 100_000
_LARGE_RUN_INITIAL_CHECKS = 2_000

_ARRAY_OVERHEAD_BYTES = 300
# Half of decoding a small image holds the GIL, so more threads would only contend for it.
_MAX_THREADS = 4


class Example(NamedTuple):
    """A decoded image and its label, which is None if only a teacher can supply it."""

    image: GrayImage
    text: str | None


class DatasetCheck(NamedTuple):
    """The sum of a data set's input widths, and the CRC-32 of its usable images."""

    total_width: int
    checksum: int


def select_initial_check_count(sample_count: int) -> int:
    """Return how many images of each data set a run opens at its start. Others are checked at first use."""
    return _MAX_INITIAL_CHECKS if sample_count < _LARGE_RUN_SAMPLE_COUNT else _LARGE_RUN_INITIAL_CHECKS


def generate_synthetic_examples(
    synthesizer: Synthesizer, rng: np.random.Generator, curriculum: Curriculum
) -> Iterator[Example]:
    """Yield synthetic examples forever, at the difficulty that `curriculum` allows."""
    while True:
        clean = curriculum.sample_clean_only()
        yield Example(*synthesizer.render_line(rng, clean=clean, printed=curriculum.sample_printed_only()))


class LabeledDataset:
    """The samples whose labels `charset` covers, decoded on demand. The others are logged and skipped.

    Args:
        samples: A data set.
        charset: The model's characters.
        geometry: The model's input sizes.
        indices: The subset of `samples` to use. The default is all of them.
        cache_bytes: The limit on cached decoded images.
        isolate_text: See `check_sample`.
        max_initial_checks: `check` opens only this many images, evenly spaced. Of the others, a bad one is
            logged and skipped when it is first loaded, because an error would end a long run.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        charset: Charset,
        geometry: Geometry,
        indices: Sequence[int] | None = None,
        cache_bytes: int = CACHE_BYTES,
        isolate_text: bool = True,
        max_initial_checks: int | None = None,
    ) -> None:
        self._isolate_text = isolate_text
        self._samples = samples
        self._geometry = geometry
        self._cache: dict[int, GrayImage] = {}
        self._free_cache_bytes = cache_bytes
        self._indices = array("Q")
        self._skipped: set[int] = set()
        skipped = TruncatedList()
        for index in range(len(samples)) if indices is None else indices:
            sample = samples[index]
            if missing := charset.find_missing(sample.text):
                skipped.add(f"{sample.where}: {missing!r}")
            elif sample.text:
                self._indices.append(index)
        if not self._indices:
            raise CrnnError(f"no sample has a label that the charset covers{skipped}")
        if skipped.count:
            _logger.warning(
                "skipping samples with characters outside the charset (%d):%s", skipped.count, skipped
            )
        self._checked_indices = subsample_evenly(self._indices, max_initial_checks or len(self))
        self._is_unchecked = np.ones(len(samples), bool)
        self._is_unchecked[self._checked_indices] = False

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Example]:
        return self._load_examples(self._indices)

    def stream(self, rng: np.random.Generator, shard: Shard | None = None) -> Iterator[Example]:
        """Yield the examples of `shard` forever, reshuffled for each epoch."""
        indices = self._indices[shard.worker_index :: shard.worker_count] if shard else self._indices
        # A shard of a very small data set may hold no usable sample.
        if not any(self._load_examples(indices)):
            indices = self._indices
        while True:
            yield from self._load_examples(map(int, rng.permutation(indices)))

    def check(self) -> DatasetCheck:
        """Validate the samples, so that a bad one stops a run at its start. Lesser problems are logged."""
        indices = self._checked_indices
        if len(indices) < len(self):
            _logger.info(
                "checking %s of %s images now, and the others as they are used; crnn check opens them all",
                f"{len(indices):,}",
                f"{len(self):,}",
            )
        messages: defaultdict[str, TruncatedList] = defaultdict(TruncatedList)
        total_width = checksum = 0
        checks = map_in_order(self._check_sample, indices, min(count_usable_cores(), _MAX_THREADS))
        for check in tqdm(
            checks, "checking images", len(indices), leave=False, unit=" samples", delay=1, disable=None
        ):
            if problem := check.problem:
                outcome = "widened" if problem.kind is ProblemKind.LABEL_NEEDS_WIDENING else "skipped"
                messages["fatal" if problem.is_fatal else outcome].add(problem.message)
            if check.training_image is not None:
                total_width += check.input_width
                checksum = zlib.crc32(check.training_image.tobytes(), checksum)
        fatal, skipped, widened = messages["fatal"], messages["skipped"], messages["widened"]
        if fatal.count:
            raise CrnnError(f"cannot use {fatal.count:,} of the {len(indices):,} samples:{fatal}")
        if skipped.count == len(indices):
            raise CrnnError(f"no image shows a line of text:{skipped}")
        if skipped.count:
            _logger.warning("skipping images that show no line of text (%d):%s", skipped.count, skipped)
        if widened.count:
            _logger.warning(
                "widening images that are too narrow for their labels (%d):%s", widened.count, widened
            )
        return DatasetCheck(total_width, checksum)

    def _check_sample(self, index: int) -> SampleCheck:
        check = check_sample(self._samples[index], self._geometry, isolate_text=self._isolate_text)
        if (image := check.training_image) is not None and index not in self._cache:
            size = image.nbytes + _ARRAY_OVERHEAD_BYTES
            if size <= self._free_cache_bytes:
                self._cache[index] = image
                self._free_cache_bytes -= size
        return check

    def _load_examples(self, indices: Iterable[int]) -> Iterator[Example]:
        for index in indices:
            image = self._cache.get(index)
            if image is None:
                check = self._check_sample(index)
                image = check.training_image
                if check.problem and image is None:
                    self._skip_sample(index, check.problem)
            if image is not None:
                yield Example(image, self._samples[index].text)

    def _skip_sample(self, index: int, problem: SampleProblem) -> None:
        if index in self._skipped:
            return
        if self._is_unchecked[index]:
            _logger.warning("skipping a sample: %s", problem.message)
        elif problem.is_fatal:
            raise CrnnError(problem.message)
        self._skipped.add(index)


class _ImageFileSource:
    def get_location(self, name: str, position: int) -> str:
        return name

    def load_image(self, name: str, position: int) -> GrayImage:
        return load_grey(name)


class UnlabeledDataset(LabeledDataset):
    """The images in a directory. Each has a placeholder label, which `stream` replaces with None."""

    def __init__(
        self,
        directory: str,
        geometry: Geometry,
        cache_bytes: int,
        isolate_text: bool,
        max_initial_checks: int | None,
    ) -> None:
        records = (Record(index, str(path), "?") for index, path in enumerate(find_images([directory])))
        samples = Samples([(_ImageFileSource(), records)])
        super().__init__(samples, Charset("?"), geometry, None, cache_bytes, isolate_text, max_initial_checks)

    def stream(self, rng: np.random.Generator, shard: Shard | None = None) -> Iterator[Example]:
        return (Example(image, None) for image, _ in super().stream(rng, shard))
