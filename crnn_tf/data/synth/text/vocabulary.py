"""The words of a language, with their frequencies from wordfreq."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import islice

import wordfreq

from crnn_tf.data.synth.sampling import RandomSource, WeightedSampler
from crnn_tf.data.synth.text.languages import LANGUAGES, Language, convert_to_lowercase
from crnn_tf.errors import CrnnError, format_choices
from crnn_tf.text.homoglyphs import get_script

_LARGE_WORD_COUNT = 60_000
_SMALL_WORD_COUNT = 12_000
_ALPHABET_WORD_COUNT = 5_000
"""The number of most frequent words whose letters define an alphabet that is not listed."""
_FLATTENING_EXPONENT = 0.6
_WEIGHT_FACTOR_PER_LETTER = 0.8
_BALANCED_PROBABILITY = 0.3
"""Probability of sampling a letter of the alphabet first, so that rare ones such as `ŕ` are trained on."""
_MIN_WORDS_PER_LETTER = 3

_FINAL_SIGMA = re.compile(r"(?<=\w)σ$")
# German stems that have ß, and not ss. The look-arounds exclude compounds such as "preis-senkung".
_SHARP_S_STEM = re.compile(
    r"(?:(?<!hin|aus|ver)(?<!be)(?<!nach)wei|(?<![pk])rei|hei|bei|flei|schmei|[äa]u(?=sser|ssen(?!d[eu]))|strau|preu"
    r"|(?<!d)(?<!tr)ie(?!sst[aeou][^nt]|ssp|ssch)|gr[oö]|stra(?=ss[eb])|spa|f[uü](?!ssel)|gr[uü]|bl[oö]|st[oö]|sü"
    r"|mä|gefä|(?:aus|mut|straf)ma|^ma(?=ss$)|ma(?=ss(?:nahm|st[aä]b|g[ae]b|los))|erma(?=ssen$)"
    r"|schlei|verga|^(?:be)?s?a(?=ss(?:en)?$)|^so(?=sse)|^bu(?=ssg))ss"
)
_REMOVE_STROKES = str.maketrans("łıđ", "lid")
_OFTEN_UNACCENTED_LANGUAGES = ("cs", "hu", "lt", "lv", "pl", "ro", "sh", "sk", "sl", "tr")


def _undo_case_folding(word: str, language: str) -> str:
    """Restore the `ß`, the final sigma and the precomposed accents that wordfreq's case folding changes."""
    if language == "de" and "ss" in word:
        word = _SHARP_S_STEM.sub(lambda stem: stem[0][:-2] + "ß", word)
    return word if word.isascii() else _FINAL_SIGMA.sub("ς", unicodedata.normalize("NFC", word))


def _iterate_entries(language: str, word_list: str) -> Iterator[tuple[str, float]]:
    """Yield (word, frequency) pairs, the most frequent first."""
    misspellings = set()
    # wordfreq groups words into bins, each one centibel less frequent than the previous one.
    for centibels, words in enumerate(wordfreq.get_frequency_list(language, word_list)):
        for word in words:
            # Web text often omits accents, so "bucuresti" follows "bucurești" in the list.
            if language in _OFTEN_UNACCENTED_LANGUAGES and not word.isascii():
                decomposed = unicodedata.normalize("NFD", word.translate(_REMOVE_STROKES))
                misspellings.add(decomposed.encode("ascii", "ignore").decode())
            if word not in misspellings:
                yield _undo_case_folding(word, language), 10 ** (-centibels / 100)


def _find_alphabet(language: str, entries: list[tuple[str, float]]) -> set[str]:
    """Return the lowercase letters of a language, all in one of the scripts that have look-alike letters."""
    if language in LANGUAGES:
        letters = set(LANGUAGES[language].letters)
        is_latin = all(get_script(letter) == "latin" for letter in letters)
        return letters.union(string.ascii_lowercase) if is_latin else letters
    text = "".join(word for word, _ in entries[:_ALPHABET_WORD_COUNT])
    main_script = Counter(map(get_script, text)).most_common(1)[0][0]
    return {c for c in set(text) if unicodedata.category(c)[0] in "LM" and get_script(c) == main_script}


@cache
def _load_profanity() -> frozenset[str]:
    word_list = files("better_profanity").joinpath("profanity_wordlist.txt")
    # The list has few plurals and possessives.
    words = word_list.read_text("utf-8").splitlines()
    return frozenset(word + suffix for word in words for suffix in ("", "s", "'s"))


class Vocabulary:
    """The most frequent words of a language, in lowercase.

    Args:
        language: A wordfreq language code.
        characters: If given, only words that these can spell in some letter case are kept.
        is_small: Load a fifth of the words, for a language that is sampled rarely.

    Attributes:
        letters: The lowercase letters that the words can contain.
        by_frequency: Samples words as they occur in running text.
    """

    def __init__(self, language: str, characters: frozenset[str] | None, is_small: bool = False) -> None:
        if language not in (available := wordfreq.available_languages()):
            raise CrnnError(
                f"there is no word list for {language!r}{format_choices(language, sorted(available))}"
            )
        word_list, word_count = ("small", _SMALL_WORD_COUNT) if is_small else ("best", _LARGE_WORD_COUNT)
        entries = list(islice(_iterate_entries(language, word_list), word_count))
        self.letters = _find_alphabet(language, entries)
        if characters:
            available_letters = {*characters, *(convert_to_lowercase(c, language) for c in characters)}
            # The frequent words of Chinese, say, lack letters that a charset can have.
            self.letters &= available_letters
            if language not in LANGUAGES:
                self.letters |= {c for c in characters if c.isalpha() and not get_script(c)}
        allowed = self.letters | {"'"}
        # Users see these lines in previews and reports.
        profanity = _load_profanity()
        entries = [entry for entry in entries if allowed.issuperset(entry[0]) and entry[0] not in profanity]
        self.by_frequency = WeightedSampler(entries)
        self._by_flattened_frequency = WeightedSampler(
            (word, frequency**_FLATTENING_EXPONENT * _WEIGHT_FACTOR_PER_LETTER ** max(len(word), 4))
            for word, frequency in entries
        )
        words_by_letter: dict[str, list[str]] = {c: [] for c in LANGUAGES.get(language, Language()).letters}
        for word, _ in entries if words_by_letter else ():
            for letter in words_by_letter.keys() & word:
                words_by_letter[letter].append(word)
        self._word_groups = [
            words for words in words_by_letter.values() if len(words) >= _MIN_WORDS_PER_LETTER
        ]

    def sample_varied_word(self, rng: RandomSource) -> str:
        """Sample a word for a sign or a heading: rare words, short words and rare letters are favored."""
        if self._word_groups and rng.sample_bernoulli(_BALANCED_PROBABILITY):
            return rng.sample_item(rng.sample_item(self._word_groups))
        return self._by_flattened_frequency.sample(rng)
