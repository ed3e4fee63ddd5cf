"""The flat int32 tables that store automata and language models: docs/reference/decoder-tables.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crnn_tf.errors import ModelFileError

TABLES_VERSION = 1
NO_LABEL = -1

Int32Array = NDArray[np.int32]
Float32Array = NDArray[np.float32]


def to_int32(values: ArrayLike) -> Int32Array:
    """Copy `values` to a new int32 array."""
    return np.array(values, np.int32)


def check_table(condition: bool | np.bool_, part: str) -> None:
    """Raise `ModelFileError` naming `part` unless `condition` holds.

    The search does no bounds checking, so every table is validated once, on construction.
    """
    if not condition:
        raise ModelFileError(f"the table is corrupt ({part})")


def is_in_range(values: NDArray[Any], low: ArrayLike, high: ArrayLike) -> np.bool_:
    """Return whether `low <= values < high` holds for every element."""
    return np.all((values >= np.asarray(low)) & (values < np.asarray(high)))


def serialize_arrays(magic: bytes, arrays: Iterable[Int32Array | Float32Array]) -> bytes:
    """Serialize a table: `magic`, the version, then the length and elements of each array."""
    parts = [magic, TABLES_VERSION.to_bytes(4, "little")]
    for array in arrays:
        parts += [len(array).to_bytes(4, "little"), array.view(np.int32).astype("<i4").tobytes()]
    return b"".join(parts)


def deserialize_arrays(magic: bytes, content: bytes, array_count: int) -> list[Int32Array]:
    """Invert `serialize_arrays`. The caller views the arrays that hold floats as float32."""
    check_table(content[:4] == magic and len(content) >= 8 and len(content) % 4 == 0, "wrong magic or size")
    words = np.frombuffer(content, "<i4").astype(np.int32)
    if words[1] != TABLES_VERSION:
        raise ModelFileError(f"the table has format version {words[1]}; upgrade crnn-tf to open it")
    arrays = []
    offset = 2
    for _ in range(array_count):
        check_table(offset < len(words) and 0 <= words[offset] < len(words) - offset, "truncated")
        end = offset + 1 + int(words[offset])
        arrays.append(words[offset + 1 : end])
        offset = end
    check_table(offset == len(words), "trailing data")
    return arrays


@dataclass(frozen=True, eq=False)
class TransitionTable:
    """A deterministic transition function in compressed sparse row form.

    Attributes:
        code_points: The known characters, ascending.
        labels: The label of each of `code_points`. Characters with the same transitions share one.
        first_edges: State `s` has the edges from `first_edges[s]` up to `first_edges[s + 1]`.
        edge_labels: Each edge's label, ascending within a state.
        edge_targets: Each edge's target state.
    """

    code_points: Int32Array
    labels: Int32Array
    first_edges: Int32Array
    edge_labels: Int32Array
    edge_targets: Int32Array

    def __post_init__(self) -> None:
        code_points, labels, first_edges, edge_labels, edge_targets = self.arrays
        edge_count = len(edge_labels)
        check_table(len(labels) == len(code_points) and len(edge_targets) == edge_count, "sizes differ")
        check_table(is_in_range(code_points, 0, 0x110000) and np.all(np.diff(code_points) > 0), "characters")
        check_table(np.all(labels >= 0) and np.all(edge_labels >= 0), "labels")
        check_table(len(first_edges) > 1 and first_edges[0] == 0, "edge ranges")
        check_table(
            first_edges[-1] == edge_count and np.all(first_edges[1:] >= first_edges[:-1]), "edge ranges"
        )
        check_table(is_in_range(edge_targets, 0, self.state_count), "edge targets")
        is_ascending = np.ones(edge_count + 1, bool)
        is_ascending[1:-1] = np.diff(edge_labels) > 0
        is_ascending[first_edges] = True
        check_table(is_ascending.all(), "edges out of order")

    @property
    def state_count(self) -> int:
        return len(self.first_edges) - 1

    @property
    def arrays(self) -> Sequence[Int32Array]:
        """The attributes in their serialized order."""
        return self.code_points, self.labels, self.first_edges, self.edge_labels, self.edge_targets

    def get_labels(self, text: str, default: int = NO_LABEL) -> Int32Array:
        """Return the label of each character of `text`, or `default` for an unknown one."""
        return to_int32([self._labels_by_character.get(character, default) for character in text])

    def follow_text(self, text: str, state: int) -> int | None:
        """Return the state that `text` leads to from `state`, or None if a transition is missing."""
        for label in self.get_labels(text).tolist():
            first, end = self.first_edges[state : state + 2].tolist()
            labels = self.edge_labels[first:end].tolist()
            if label not in labels:
                return None
            state = int(self.edge_targets[first + labels.index(label)])
        return state

    @cached_property
    def _labels_by_character(self) -> dict[str, int]:
        return dict(zip(map(chr, self.code_points.tolist()), self.labels.tolist(), strict=True))
