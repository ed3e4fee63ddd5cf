"""Compiling allowed characters, a pattern and word lists to one automaton."""

import unicodedata
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any

from crnn_tf.charset import resolve_characters
from crnn_tf.decoder.constraints.automaton import Automaton, Constraint, ConstraintSource
from crnn_tf.decoder.constraints.dfa import Dfa, create_universal_dfa, intersect_dfas
from crnn_tf.decoder.constraints.lexicon import compile_lexicon, compile_words, fold_case
from crnn_tf.decoder.constraints.pattern import compile_pattern
from crnn_tf.decoder.constraints.right_to_left import convert_to_visual_dfa, mirror_character
from crnn_tf.decoder.settings import WordList
from crnn_tf.errors import CrnnError, prefix_errors
from crnn_tf.text import Direction, normalize_text, to_visual
from crnn_tf.text.word_list import read_word_list


def compile_constraint(
    alphabet: str,
    direction: Direction | None,
    *,
    allowed: Iterable[str] | None = None,
    pattern: str | None = None,
    lexicon: WordList | None = None,
    words: WordList | None = None,
    ignore_case: bool = False,
) -> Constraint:
    """Compile the intersection of the given constraints, which docs/reference/decoding.md describes.

    Args:
        alphabet: The characters that the model can emit.
        direction: The model's base direction, if it emits visual order. The automaton then reads that order.
    """
    source: dict[str, Any] = {"pattern": pattern, "ignore_case": ignore_case}
    # A single-case model cannot distinguish "PARIS" from "paris", so its constraints must not either.
    ignore_case = ignore_case or alphabet.islower() or alphabet.isupper()
    alphabet = "".join(sorted(set(alphabet)))
    dfas = []
    check = None
    if allowed is not None:
        items = [allowed] if isinstance(allowed, str) else list(allowed)
        source["allowed"] = "".join(items)
        characters = "".join(map(resolve_characters, items))
        alphabet = _restrict_alphabet(alphabet, characters, direction, ignore_case)
    if lexicon is not None:
        entries = _load_visual_entries(lexicon, direction)
        source["lexicon_entries"] = len(entries)
        with prefix_errors(_get_source_name(lexicon)):
            dfas.append(compile_lexicon(entries, alphabet, ignore_case=ignore_case))
    if words is not None:
        entries = _load_visual_entries(words, direction)
        source["words_entries"] = len(entries)
        with prefix_errors(_get_source_name(words)):
            dfas.append(compile_words(entries, alphabet))
    if pattern is not None:
        with prefix_errors(f"the pattern {pattern[:80]} cannot be used"):
            mirrored = "".join(map(mirror_character, alphabet)) if direction else ""
            pattern = unicodedata.normalize("NFC", pattern)
            logical_dfa = compile_pattern(pattern, alphabet + mirrored, ignore_case=ignore_case)
            if _is_empty(logical_dfa):
                raise CrnnError("it needs characters that the model lacks or that are not allowed")
            dfas.append(convert_to_visual_dfa(logical_dfa, alphabet) if direction else logical_dfa)
            check = Automaton.from_dfa(logical_dfa) if direction else None
    dfa = reduce(intersect_dfas, dfas or [create_universal_dfa(alphabet)])
    if _is_empty(dfa):
        raise CrnnError("no text satisfies all the constraints together")
    return Constraint(Automaton.from_dfa(dfa), check, ConstraintSource(**source))


def _restrict_alphabet(alphabet: str, allowed: str, direction: Direction | None, ignore_case: bool) -> str:
    fold = fold_case if ignore_case else str
    allowed_set = set(map(fold, unicodedata.normalize("NFC", allowed)))
    if direction:
        allowed_set |= set(map(mirror_character, allowed_set))
    restricted = "".join(character for character in alphabet if fold(character) in allowed_set)
    if not restricted:
        raise CrnnError(f"the model reads none of the allowed characters {allowed!r}")
    return restricted


def _load_visual_entries(source: WordList, direction: Direction | None) -> set[str]:
    raw_entries = read_word_list(source) if isinstance(source, str | Path) else list(source)
    if not all(isinstance(entry, str) for entry in raw_entries):
        raise CrnnError("the lexicon's entries must be strings")
    entries = set(map(normalize_text, raw_entries)) - {""}
    if not entries:
        raise CrnnError(f"{_get_source_name(source)}: has no entries")
    return {to_visual(entry, direction) for entry in entries} if direction else entries


def _is_empty(dfa: Dfa) -> bool:
    return not any(dfa.accepting)


def _get_source_name(source: WordList) -> str:
    return str(source) if isinstance(source, str | Path) else "the lexicon"
