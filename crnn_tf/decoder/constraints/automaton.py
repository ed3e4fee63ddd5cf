"""The compiled, serializable form of every constraint: a DFA in flat tables."""

from dataclasses import dataclass, field
from itertools import accumulate

import msgspec

from crnn_tf.decoder.constraints.dfa import Dfa
from crnn_tf.decoder.tables import (
    Int32Array,
    TransitionTable,
    check_table,
    deserialize_arrays,
    is_in_range,
    serialize_arrays,
    to_int32,
)

_MAGIC = b"CRNA"


@dataclass(frozen=True, eq=False)
class Automaton:
    """A DFA that starts in state 0. `accepting` holds 1 or 0 for each state."""

    table: TransitionTable
    accepting: Int32Array

    def __post_init__(self) -> None:
        check_table(
            len(self.accepting) == self.table.state_count and is_in_range(self.accepting, 0, 2),
            "accepting states",
        )

    @classmethod
    def from_dfa(cls, dfa: Dfa) -> Automaton:
        """Flatten `dfa` to tables."""
        characters = sorted(dfa.labels)
        table = TransitionTable(
            to_int32([ord(character) for character in characters]),
            to_int32([dfa.labels[character] for character in characters]),
            to_int32([0, *accumulate(map(len, dfa.edges))]),
            to_int32([label for transitions in dfa.edges for label in transitions]),
            to_int32([target for transitions in dfa.edges for target in transitions.values()]),
        )
        return cls(table, to_int32(dfa.accepting))

    @classmethod
    def from_bytes(cls, content: bytes) -> Automaton:
        """Parse and validate the result of `to_bytes`."""
        *table_arrays, accepting = deserialize_arrays(_MAGIC, content, 6)
        return cls(TransitionTable(*table_arrays), accepting)

    def to_bytes(self) -> bytes:
        """Serialize in the format of docs/reference/decoder-tables.md."""
        return serialize_arrays(_MAGIC, [*self.table.arrays, self.accepting])

    def accepts(self, text: str) -> bool:
        """Return whether the automaton accepts the whole of `text`."""
        state = self.table.follow_text(text, 0)
        return state is not None and bool(self.accepting[state])

    def uses_character(self, character: str) -> bool:
        """Return whether any state has a transition on `character`."""
        return self.table.get_labels(character)[0] in self.table.edge_labels


class ConstraintSource(msgspec.Struct, frozen=True, omit_defaults=True):
    """The options that a constraint was compiled from, for display. A word list is given as its size."""

    allowed: str | None = None
    pattern: str | None = None
    lexicon_entries: int | None = None
    words_entries: int | None = None
    ignore_case: bool = False


@dataclass(frozen=True)
class Constraint:
    """A compiled constraint.

    Attributes:
        automaton: Guides the search. It reads text in frame order.
        check: Must also accept a hypothesis, in logical order. Only a right-to-left pattern needs one.
        source: What it was compiled from.
    """

    automaton: Automaton
    check: Automaton | None = None
    source: ConstraintSource = field(default_factory=ConstraintSource)

    def accepts_logical(self, text: str) -> bool:
        """Return whether `text`, whose visual order `automaton` accepts, also passes `check`."""
        return self.check is None or self.check.accepts(text)
