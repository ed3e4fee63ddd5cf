"""A character n-gram language model, stored as a back-off automaton."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from crnn_tf.decoder.tables import (
    Float32Array,
    Int32Array,
    TransitionTable,
    check_table,
    deserialize_arrays,
    is_in_range,
    serialize_arrays,
    to_int32,
)
from crnn_tf.errors import CrnnError, prefix_errors
from crnn_tf.modelfile import MAX_MODEL_BYTES
from crnn_tf.text import Direction, to_visual
from crnn_tf.utils.files import read_bytes, write_atomically

LINE_BREAK = 0
"""The label of a line's end. As a context, it is a line's start."""
UNKNOWN = 1
"""The label of every character that the training text lacked."""

_MAGIC = b"CRNL"
_DIRECTIONS = get_args(Direction)


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """A back-off n-gram model over text in visual order, which is the order of a model's frames.

    Attributes:
        direction: The base direction with which the training text was reordered.
        start: The state at the start of a line.
        table: The n-grams. A state is a context, and state 0 is the empty context.
        edge_log_probs: The log-probability of each edge of `table`.
        backoff_states: For each state, the shorter context to use when it lacks an edge.
        backoff_log_probs: For each state, the log-weight of backing off.
    """

    direction: Direction
    start: int
    table: TransitionTable
    edge_log_probs: Float32Array
    backoff_states: Int32Array
    backoff_log_probs: Float32Array

    def __post_init__(self) -> None:
        table = self.table
        unigram_count = table.first_edges[1]
        check_table(0 <= self.start < table.state_count, "start state")
        check_table(len(self.edge_log_probs) == len(table.edge_labels), "sizes differ")
        check_table(
            len(self.backoff_states) == len(self.backoff_log_probs) == table.state_count, "sizes differ"
        )
        # Together, these three checks guarantee that every lookup terminates.
        check_table(
            is_in_range(self.backoff_states[1:], 0, np.arange(1, table.state_count)), "back-off states"
        )
        check_table(
            unigram_count > UNKNOWN and table.edge_labels[unigram_count - 1] == unigram_count - 1, "unigrams"
        )
        check_table(is_in_range(table.labels, 0, unigram_count), "labels")
        for log_probs in (self.edge_log_probs, self.backoff_log_probs):
            check_table(np.all((log_probs <= 0) & (log_probs > -np.inf)), "log-probabilities")

    def has_seen(self, text: str) -> bool:
        """Return whether every n-gram of `text` is stored, as is the case for the training text."""
        return self.table.follow_text(to_visual(text, self.direction), self.start) is not None

    @classmethod
    def from_bytes(cls, content: bytes) -> LanguageModel:
        """Parse and validate the result of `to_bytes`."""
        header, *table_arrays, edge_bits, backoff_states, backoff_bits = deserialize_arrays(
            _MAGIC, content, 9
        )
        check_table(len(header) == 2 and header[0] in (0, 1), "header")
        direction = _DIRECTIONS[header[0]]
        start = int(header[1])
        return cls(
            direction,
            start,
            TransitionTable(*table_arrays),
            edge_bits.view("f4"),
            backoff_states,
            backoff_bits.view("f4"),
        )

    def to_bytes(self) -> bytes:
        """Serialize in the format of docs/reference/decoder-tables.md."""
        header = to_int32([_DIRECTIONS.index(self.direction), self.start])
        weights = self.edge_log_probs, self.backoff_states, self.backoff_log_probs
        return serialize_arrays(_MAGIC, [header, *self.table.arrays, *weights])

    @classmethod
    def read(cls, path: str | Path) -> LanguageModel:
        """Read a file that `write` or `crnn lm` wrote."""
        content = read_bytes(path, MAX_MODEL_BYTES)
        with prefix_errors(path):
            if not content.startswith(_MAGIC):
                raise CrnnError("is not a language model; `crnn lm` builds one from text")
            return cls.from_bytes(content)

    def write(self, path: str | Path) -> None:
        """Write the model to `path` atomically."""
        write_atomically(path, self.to_bytes())
