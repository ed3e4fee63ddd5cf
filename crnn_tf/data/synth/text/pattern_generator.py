"""Generates random text that matches a regular expression."""

import re
import string
from collections.abc import Callable, Mapping
from functools import lru_cache

from crnn_tf.data.synth.sampling import RandomSource
from crnn_tf.errors import CrnnError, prefix_errors
from crnn_tf.utils.regex_parser import (
    Alternation,
    Anchor,
    Category,
    CharacterRange,
    CharacterSet,
    Nodes,
    Repeat,
    compute_min_length,
    parse_regex,
)

type TextGenerator = Callable[[RandomSource], str]

MAX_EXTRA_REPEATS = 8
"""How many times `*`, `+` and `{n,}` can repeat beyond their minimum."""
MAX_TOTAL_REPEATS = 1000

_PRINTABLE_ASCII = " " + string.digits + string.ascii_letters + string.punctuation
# Each placeholder is replaced by one private-use character before parsing.
_FIRST_PLACEHOLDER_CODE_POINT = 0xF0000


class PatternGenerator:
    """Compiles a regular expression into a text generator.

    Args:
        pattern: The regular expression. Anchors are ignored.
        placeholders: Generators by name. `{name}` in `pattern` is replaced by the output of that generator.

    Attributes:
        generate: Returns a random match.
        characters: Every character that `generate` can return, apart from those of placeholders.
        min_length: Length of the shortest match.
    """

    def __init__(self, pattern: str, placeholders: Mapping[str, TextGenerator] | None = None) -> None:
        self.characters: set[str] = set()
        self._placeholders: dict[object, TextGenerator] = {}
        with prefix_errors(f"pattern {pattern!r}"):
            for code_point, (name, generator) in enumerate(
                (placeholders or {}).items(), _FIRST_PLACEHOLDER_CODE_POINT
            ):
                pattern = pattern.replace(f"{{{name}}}", chr(code_point))
                self._placeholders[chr(code_point)] = generator
            nodes = parse_regex(pattern)
            self.min_length = compute_min_length(nodes)
            self.generate = self._compile_sequence(nodes, 1)

    def _compile_sequence(self, nodes: Nodes, repeat_count: int) -> TextGenerator:
        """`repeat_count` is the product of the maximum counts of the enclosing quantifiers."""
        parts = [self._compile_node(node, repeat_count) for node in nodes if not isinstance(node, Anchor)]
        if len(parts) == 1:
            return parts[0]
        return lambda rng: "".join([part(rng) for part in parts])

    def _compile_node(self, node: CharacterSet | Alternation | Repeat, repeat_count: int) -> TextGenerator:
        if isinstance(node, Alternation):
            branches = [self._compile_sequence(branch, repeat_count) for branch in node.branches]
            return lambda rng: rng.sample_item(branches)(rng)
        if isinstance(node, Repeat):
            min_count = node.min_count
            max_count = min_count + MAX_EXTRA_REPEATS if node.max_count is None else node.max_count
            if repeat_count * max_count > MAX_TOTAL_REPEATS:
                raise CrnnError(f"a part may repeat at most {MAX_TOTAL_REPEATS} times in total")
            body = self._compile_sequence(node.body, repeat_count * max_count)
            return lambda rng: "".join([body(rng) for _ in range(rng.sample_integer(min_count, max_count))])
        if any(member in self._placeholders for member in node.members):
            if len(node.members) == 1:
                return self._placeholders[node.members[0]]
            # The parser merged an alternation of single characters and placeholders into one set.
            return self._compile_node(
                Alternation(tuple((CharacterSet((m,)),) for m in node.members)), repeat_count
            )
        choices = _expand_character_set(node)
        if not choices:
            raise CrnnError("one of its character classes contains no printable character")
        self.characters.update(choices)
        return (lambda _: choices) if len(choices) == 1 else (lambda rng: rng.sample_item(choices))


@lru_cache(maxsize=1024)
def _expand_character_set(node: CharacterSet) -> str:
    """List the characters of a set. Class escapes and negated sets are limited to printable ASCII."""
    members = ""
    for member in node.members:
        match member:
            case CharacterRange(first, last):
                members += "".join(filter(str.isprintable, map(chr, range(ord(first), ord(last) + 1))))
            case Category(escape):
                members += "".join(re.findall(escape, _PRINTABLE_ASCII))
            case _:
                members += member
    return "".join(c for c in _PRINTABLE_ASCII if c not in members) if node.negated else members
