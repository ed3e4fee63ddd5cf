"""Deterministic selection of a validation split that shares no image or code with the training split."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from crnn_tf.data.sample_checks import compute_image_digest
from crnn_tf.data.samples import Sample, subsample_evenly
from crnn_tf.errors import CrnnError

VALIDATION_FRACTION = 0.1
MAX_VALIDATION_SAMPLES = 1000
SPLIT_VERSION = 2
"""The current algorithm. A run stores its version, and resumes with it. Version 1 ignored duplicates."""

# Up to this size all images are compared. Beyond it, only images with the same label are decoded.
_MAX_EXHAUSTIVE_SAMPLES = 5000
_MIN_CODE_LENGTH = 4
_MIN_SENTENCE_LENGTH = 20
# Fewer distinct labels are the classes of a closed vocabulary, all of which must be trained on.
_MIN_DISTINCT_LABELS = 20
_MIN_CLUSTER_LIMIT = 10
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")


def select_validation_mask(
    samples: Sequence[Sample], max_count: int = MAX_VALIDATION_SAMPLES, *, version: int = SPLIT_VERSION
) -> NDArray[np.bool_]:
    """Select about a tenth of `samples` for validation, in the order of a hash of their groups.

    A page's lines stay together, unless there are too few pages to hold one out. From version 2, a selected
    sample takes its duplicates with it: samples with the same pixels, code or sentence. A smaller
    `max_count` then selects a subset of what a larger one does.

    Args:
        samples: The data set.
        max_count: Selection stops after the page or duplicates that reach this count.
        version: The algorithm: `SPLIT_VERSION`, or that of a stored run.

    Returns:
        A mask shaped (len(samples),), which is true for validation samples.
    """
    default_count = min(MAX_VALIDATION_SAMPLES, max(1, round(len(samples) * VALIDATION_FRACTION)))
    target_count = min(max_count, default_count)
    keys = _hash_names(sample.group for sample in samples)
    if version == 1:
        if (mask := _select_groups(keys, target_count)) is None:
            mask = np.zeros(len(samples), bool)
            mask[np.linspace(0, len(samples) - 1, target_count, dtype=int)] = True
        return mask
    if _select_groups(keys, default_count) is None:
        keys = _hash_names(f"{sample.name}\0{index}" for index, sample in enumerate(samples))
    return _select_clusters(samples, keys, target_count, default_count)


def find_shared_images(
    training: Sequence[Sample], validation: Sequence[Sample]
) -> Iterator[tuple[int, Sample]]:
    """Yield the index of each training sample that has a validation sample's pixels, and that sample.

    In a large training set, only samples whose label occurs in `validation` are decoded.
    """
    samples_by_digest = {_compute_digest(sample): sample for sample in validation}
    labels = {_fold_label(sample.text) for sample in validation}
    for index, sample in enumerate(training):
        is_candidate = len(training) <= _MAX_EXHAUSTIVE_SAMPLES or _fold_label(sample.text) in labels
        if is_candidate and (digest := _compute_digest(sample)) and digest in samples_by_digest:
            yield index, samples_by_digest[digest]


def _hash_names(names: Iterable[str]) -> NDArray[np.uint64]:
    digests = (hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


def _select_groups(keys: NDArray[np.uint64], target_count: int) -> NDArray[np.bool_] | None:
    """Select the groups with the lowest `keys`, or return None if they are far more than `target_count`."""
    mask = keys <= np.partition(keys, target_count - 1)[target_count - 1]
    return None if mask.sum() > min(3 * target_count, len(keys) - 1) else mask


def _select_clusters(
    samples: Sequence[Sample], keys: NDArray[np.uint64], target_count: int, default_count: int
) -> NDArray[np.bool_]:
    duplicates = _DuplicateIndex(samples)
    # A larger cluster, such as a shop's name on every receipt, would dominate the validation split.
    max_cluster_size = max(_MIN_CLUSTER_LIMIT, default_count // 10, 2 * duplicates.median_label_count)
    max_cluster_size = min(max_cluster_size, len(samples) // 2)
    mask = np.zeros(len(samples), bool)
    visited = np.zeros(len(samples), bool)
    selected_count = 0
    previous_key = None
    smallest_cluster = list(range(len(samples)))
    for index in np.argsort(keys, kind="stable"):
        if selected_count >= target_count and keys[index] != previous_key:
            break
        previous_key = keys[index]
        if visited[index]:
            continue
        cluster = duplicates.find_cluster(int(index))
        visited[cluster] = True
        smallest_cluster = min(smallest_cluster, cluster, key=len)
        if len(cluster) <= min(max_cluster_size, len(samples) - selected_count - 1):
            mask[cluster] = True
            selected_count += len(cluster)
    if not selected_count:
        if len(smallest_cluster) == len(samples):
            raise CrnnError(
                f"{samples[0].where}: every sample of the data set has this image, so none can be held out",
                parameter="val",
            )
        mask[smallest_cluster] = True
    return mask


class _DuplicateIndex:
    """Finds a sample's duplicates, decoding only the images that could be among them."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        # Labels are indexed by hash, because a dictionary of a million strings would triple the memory.
        keys = _hash_names(_fold_label(sample.text) for sample in samples)
        _, self._label_ids, counts = np.unique(keys, return_inverse=True, return_counts=True)
        self._indices_by_label = np.argsort(self._label_ids, kind="stable")
        self._label_offsets = np.append(0, counts.cumsum())
        self.median_label_count = int(np.median(counts))
        self._has_open_vocabulary = len(counts) >= _MIN_DISTINCT_LABELS
        # Among plates or serial numbers, a label without digits is a code too.
        subset = subsample_evenly(samples, _MAX_EXHAUSTIVE_SAMPLES)
        self._is_mostly_codes = 2 * sum(_is_code(sample.text) for sample in subset) > len(subset)
        self._digests: dict[int, bytes | None] = {}
        self._indices_by_digest: dict[bytes | None, list[int]] = defaultdict(list)
        if len(samples) <= _MAX_EXHAUSTIVE_SAMPLES:
            self._decode_images(range(len(samples)))

    def find_cluster(self, index: int) -> list[int]:
        """Return the indices that are linked to `index` through equal images or identifying labels."""
        cluster = {index}
        pending = [index]
        expanded: set[object] = set()
        while pending:
            index = pending.pop()
            label_id = int(self._label_ids[index])
            same_label = self._indices_by_label[
                self._label_offsets[label_id] : self._label_offsets[label_id + 1]
            ]
            neighbors: list[int] = []
            if self._is_identifying(self._samples[index].text):
                neighbors += [] if label_id in expanded else same_label.tolist()
                expanded.add(label_id)
            elif len(same_label) > 1 and index not in self._digests:
                self._decode_images(same_label.tolist())
            if (digest := self._digests.get(index)) and digest not in expanded:
                neighbors += self._indices_by_digest[digest]
                expanded.add(digest)
            pending += set(neighbors) - cluster
            cluster.update(neighbors)
        return list(cluster)

    def _is_identifying(self, text: str) -> bool:
        """Return whether two samples labeled `text` probably show the same object."""
        length = len(_fold_label(text))
        is_code = _is_code(text) or (self._is_mostly_codes and length >= _MIN_CODE_LENGTH)
        return self._has_open_vocabulary and (is_code or length >= _MIN_SENTENCE_LENGTH)

    def _decode_images(self, indices: Iterable[int]) -> None:
        for index in indices:
            self._digests[index] = _compute_digest(self._samples[index])
            self._indices_by_digest[self._digests[index]].append(index)


def _fold_label(text: str) -> str:
    """Remove case and separators, so that `AB-123` equals `ab 123` and `case` does not affect the split."""
    return _NON_ALPHANUMERIC.sub("", text.upper().casefold())


def _is_code(text: str) -> bool:
    return bool(re.search(r"\d", text)) and len(_fold_label(text)) >= _MIN_CODE_LENGTH


def _compute_digest(sample: Sample) -> bytes | None:
    try:
        return compute_image_digest(sample.load())
    except CrnnError:
        # Sample validation reports unreadable images, all at once.
        return None
