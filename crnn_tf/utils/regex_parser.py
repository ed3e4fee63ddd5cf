"""Regular expressions as typed syntax trees.

This is the only user of the private `re._parser`. The standard library has no public parser, and using its
own keeps the accepted syntax identical to that of `re.fullmatch`.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any, Literal, NamedTuple

from crnn_tf.errors import CrnnError


class CharacterRange(NamedTuple):
    """`first-last` in a character class. Both ends are included."""

    first: str
    last: str


class Category(NamedTuple):
    r"""A class escape: `escape` is one of `\d`, `\D`, `\s`, `\S`, `\w` and `\W`."""

    escape: str


class CharacterSet(NamedTuple):
    """One character: a literal, a class, a class escape or a dot.

    Attributes:
        members: In the order written. A `str` is one literal character.
        negated: Whether the set is every character but its members. A dot is a negated line feed.
        flags: `re.IGNORECASE` and `re.ASCII`, as they apply at this point of the pattern.
    """

    members: tuple[str | CharacterRange | Category, ...]
    negated: bool = False
    flags: int = 0

    def find_matches(self, alphabet: str) -> list[str]:
        """Return the characters of `alphabet` that match, in its order."""
        body = "".join(
            member.escape if isinstance(member, Category) else "-".join(map(re.escape, member))
            for member in self.members
        )
        return re.findall(f"[{'^' * self.negated}{body}]" if body else "(?s:.)", alphabet, self.flags)


class Alternation(NamedTuple):
    """`a|b`. The parser turns an alternation of single characters into a `CharacterSet`."""

    branches: tuple[Nodes, ...]


class Repeat(NamedTuple):
    """A greedy or lazy quantifier. `max_count` is None if it is unbounded."""

    min_count: int
    max_count: int | None
    body: Nodes


class Anchor(NamedTuple):
    r"""`^` or `\A`; `$` or `\Z`; `\b` or `\B`."""

    kind: Literal["start", "end", "word_boundary"]


type Node = CharacterSet | Alternation | Repeat | Anchor
type Nodes = tuple[Node, ...]
"""A concatenation. Groups are flattened into it."""

_CATEGORY_ESCAPES = {
    str(value[0][1]): escape for escape, (opcode, value) in _parser.CATEGORIES.items() if str(opcode) == "IN"
}


# The synthesizer compiles nearly the same patterns for each language.
@lru_cache(maxsize=1024)
def parse_regex(pattern: str, *, ignore_case: bool = False) -> Nodes:
    """Parse `pattern`, which has the syntax of the `re` module.

    Raises:
        CrnnError: `pattern` is invalid, or uses a feature that no finite automaton has.
    """
    try:
        tree = _parser.parse(pattern, re.IGNORECASE if ignore_case else 0)
        return tuple(_convert_nodes(tree, tree.state.flags & (re.IGNORECASE | re.ASCII | re.DOTALL)))
    except (re.error, OverflowError) as error:
        raise CrnnError(str(error)) from error
    except RecursionError:
        raise CrnnError("its groups are nested too deeply") from None


def compute_min_length(nodes: Nodes) -> int:
    """Return the length of the shortest text that matches `nodes`."""
    length = 0
    for node in nodes:
        match node:
            case CharacterSet():
                length += 1
            case Alternation(branches):
                length += min(map(compute_min_length, branches))
            case Repeat(min_count, _, body):
                length += min_count * compute_min_length(body)
    return length


def _convert_nodes(items: Iterable[tuple[Any, Any]], flags: int) -> Iterator[Node]:
    set_flags = int(flags & (re.IGNORECASE | re.ASCII))
    for opcode, value in items:
        match str(opcode):
            case "LITERAL" | "NOT_LITERAL" as name:
                yield CharacterSet((chr(value),), name == "NOT_LITERAL", set_flags)
            case "ANY":
                yield CharacterSet(() if flags & re.DOTALL else ("\n",), negated=True)
            case "IN":
                negated = str(value[0][0]) == "NEGATE"
                members = tuple(_convert_member(*member) for member in value[negated:])
                yield CharacterSet(members, negated, set_flags)
            case "SUBPATTERN":
                _, added_flags, removed_flags, body = value
                if added_flags & re.UNICODE:
                    removed_flags |= re.ASCII
                yield from _convert_nodes(body, (flags | added_flags) & ~int(removed_flags))
            case "BRANCH":
                yield Alternation(tuple(tuple(_convert_nodes(branch, flags)) for branch in value[1]))
            case "MAX_REPEAT" | "MIN_REPEAT":
                min_count, max_count, body = value
                max_count = None if max_count == _parser.MAXREPEAT else max_count
                yield Repeat(min_count, max_count, tuple(_convert_nodes(body, flags)))
            case "AT":
                code = str(value)
                yield Anchor("start" if "BEGINNING" in code else "end" if "END" in code else "word_boundary")
            case _:
                raise CrnnError("look-arounds, back-references and atomic groups are not supported")


def _convert_member(opcode: Any, value: Any) -> str | CharacterRange | Category:
    match str(opcode):
        case "RANGE":
            return CharacterRange(*map(chr, value))
        case "CATEGORY":
            return Category(_CATEGORY_ESCAPES[str(value)])
    return chr(value)
