"""The characters that a model can read, and the index of the CTC blank."""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from crnn_tf.errors import CrnnError

BLANK = 0
"""The class index of the CTC blank in every model. Labels are padded with it too."""

_ASCII = " " + string.digits + string.ascii_letters + string.punctuation
_WESTERN_LETTERS = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖØÙÚÛÜÝÞßàáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿŒœŠšŽžŸ"
_SYMBOLS = "€£¥¢₹‘’“”„«»–—•·¡¿§°©®±×"
# Central European, Baltic, Turkish, Azerbaijani, Romanian, Maltese, Welsh and Vietnamese letters.
_EXTENDED_LETTERS = "ĀāĂăĄąĆćĊċČčĎďĐđĒēĖėĘęĚěĞğĠġĢģĦħĨĩĪīĮįİıĶķĹĺĻļĽľŁłŃńŅņŇňŐőŔŕ"
_EXTENDED_LETTERS += "ŘřŚśŞşŢţŤťŨũŪūŮůŰűŲųŴŵŶŷŹźŻżƏƠơƯưȘșȚțəẞ" + "".join(map(chr, range(0x1EA0, 0x1EFA)))
_RANGE_SYNTAX = re.compile("[0-9]-[0-9]|[a-z]-[a-z]|[A-Z]-[A-Z]")
NAMED_CHARSETS = {
    "digits": string.digits,
    "alnum": string.digits + string.ascii_letters,
    "ascii": _ASCII,
    "latin": _ASCII + _WESTERN_LETTERS + _SYMBOLS,
    "latin-extended": _ASCII + _WESTERN_LETTERS + _SYMBOLS + _EXTENDED_LETTERS + "₫₺₽№",
}
# Names that other tools use or that users guess, with the nearest of ours.
_NAME_SUGGESTIONS = {
    **dict.fromkeys(("num", "numbers", "numeric", "decimal"), "digits"),
    **dict.fromkeys(
        ("alpha", "alphanumeric", "letters", "hex", "upper", "uppercase", "lower", "lowercase"), "alnum"
    ),
    **dict.fromkeys(("english", "printable", "punctuation", "symbols"), "ascii"),
    **dict.fromkeys(("french", "german", "spanish", "cyrillic", "greek", "arabic", "hebrew", "utf"), "latin"),
}
_MIN_NAME_SIMILARITY = 0.8
_WORD = re.compile("(?<![A-Za-z])[A-Za-z]{3,20}(?![A-Za-z])")
_LOWERCASE_NAME = re.compile("([A-Za-z][a-z]{3,19})([ _+,-][a-z]+)*")


def resolve_characters(name_or_characters: str) -> str:
    """Return the characters of a key of `NAMED_CHARSETS`, and any other string unchanged.

    Raises:
        CrnnError: The string contains a range such as `A-Z`, which would be taken as three characters,
            or looks like a charset's name and is not one.
    """
    if name_or_characters in NAMED_CHARSETS:
        return NAMED_CHARSETS[name_or_characters]
    if _is_probable_charset_name(name_or_characters):
        raise CrnnError(
            f"{name_or_characters!r} is not a charset name; the nearest is "
            f"{_find_nearest_name(name_or_characters, 0)!r}, and the names are {', '.join(NAMED_CHARSETS)}. "
            "To give literal characters, list the letters in alphabetical order"
        )
    for match in _RANGE_SYNTAX.findall(name_or_characters):
        if ord(match[2]) - ord(match[0]) > 1:
            raise CrnnError(f"{match!r} looks like a range; list its characters, or put the hyphen first")
    return name_or_characters


def _is_probable_charset_name(text: str) -> bool:
    """A literal list of letters is usually sorted or unpronounceable, as `abcdef` and `ivxlcdm` are."""
    words = [word for word in _WORD.findall(text) if list(word.lower()) != sorted(word.lower())]
    if words and (match := _LOWERCASE_NAME.fullmatch(text)):
        letters = match[1].lower()
        if letters in map(str.lower, words) and 4 * sum(map("aeiouy".count, letters)) >= len(letters):
            return True
    return any(_find_nearest_name(word, _MIN_NAME_SIMILARITY) for word in words)


def _find_nearest_name(word: str, min_similarity: float) -> str | None:
    from difflib import get_close_matches

    names = {name: name for name in NAMED_CHARSETS} | _NAME_SUGGESTIONS
    matches = get_close_matches(word.lower(), names, 1, min_similarity)
    return names[matches[0]] if matches else None


@dataclass(frozen=True)
class Charset:
    """The mapping between characters and a model's class indices.

    Attributes:
        characters: One Unicode code point for each class after the blank, in class order.
    """

    characters: str

    def __post_init__(self) -> None:
        if not self.characters or len(set(self.characters)) != len(self.characters):
            raise CrnnError("a charset needs at least one character, and each only once")

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> Charset:
        """Create a charset of every character in `texts`, in code point order."""
        characters: set[str] = set()
        for text in texts:
            characters.update(text)
        return cls("".join(sorted(characters)))

    @classmethod
    def parse(cls, name_or_characters: str) -> Charset:
        """Create a charset from a key of `NAMED_CHARSETS` or from literal characters."""
        return cls.from_texts([resolve_characters(name_or_characters)])

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """The symbol of each class. The blank's is the empty string."""
        return ("", *self.characters)

    @cached_property
    def class_indices(self) -> dict[str, int]:
        """The class index of each character."""
        return {symbol: index for index, symbol in enumerate(self.symbols) if index != BLANK}

    def find_missing(self, text: str) -> str:
        """Return the distinct characters of `text` that are not in the charset, sorted."""
        return "".join(sorted(set(text).difference(self.class_indices)))

    def extend_with(self, text: str) -> Charset:
        """Return a charset with the missing characters of `text` appended, so that old indices are kept."""
        return Charset(self.characters + self.find_missing(text))

    def encode(self, text: str) -> list[int]:
        """Return the class index of each character of `text`. Raises `CrnnError` for an unknown one."""
        try:
            return [self.class_indices[character] for character in text]
        except KeyError:
            raise CrnnError(
                f"{text!r} has characters outside the charset: {self.find_missing(text)!r}"
            ) from None

    def decode(self, class_indices: Iterable[int]) -> str:
        """Return the text of `class_indices`. Blanks are dropped; repeats are not merged."""
        return "".join(self.symbols[index] for index in class_indices)
