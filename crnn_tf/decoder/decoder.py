"""The CTC decoder: validates a model's output, selects the search, and converts class indices to text."""

import math
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from crnn_tf.decoder.alignment import Lattice, Position
from crnn_tf.decoder.beam_search.search import BeamSearch
from crnn_tf.decoder.constraints.automaton import Constraint
from crnn_tf.decoder.constraints.frame_filter import FrameFilter, create_frame_filter, merge_separators
from crnn_tf.decoder.lm.language_model import LanguageModel
from crnn_tf.decoder.settings import DEFAULT_BEAM_WIDTH, LM_SETTINGS, DecoderOptions, DecoderSettings
from crnn_tf.errors import CrnnError
from crnn_tf.text import Direction, get_logical_order, to_logical, to_visual

CONSTRAINT_NAMES = ("allowed", "pattern", "lexicon", "words")
"""The keyword arguments of `Decoder` that define a constraint."""

_MIN_PRUNING_MARGIN = 10.0
# A narrow beam can fill with prefixes that never reach an accepting state, so a rejection is confirmed wider.
_FALLBACK_BEAM_WIDTH = 300
# How far rounding, as in a quantized model, may take a log-probability out of its valid range.
_ROUNDING_TOLERANCE = 0.05


class Hypothesis(NamedTuple):
    """One decoded text.

    Attributes:
        text: The text, in logical order.
        log_prob: The log-probability of the text, summed over the paths that the search kept.
        score: `log_prob` with the language model, insertion bonus and length penalty applied.
        class_indices: The class of each symbol, in frame order.
    """

    text: str
    log_prob: float
    score: float
    class_indices: Sequence[int]


class Decoder:
    """Converts log-probabilities shaped (frames, classes) to text. Safe to share between threads.

    Args:
        symbols: One string for each class. The blank's is ignored.
        blank: The class index of the CTC blank. It may be negative.
        beam_width: 1 is greedy. None is 10 with a constraint or a language model, and greedy without.
        lm: A character language model, or its path.
        direction: The base direction, if frames are in visual order. All text is then in logical order.
        constraint: An already compiled constraint. Constraint keywords in `options` replace it.
        compiled: True searches with Numba. False searches in plain Python, with the same results, no load
            time, and far lower throughput. None switches to Numba after enough work to repay loading it.
        **options: Constraints and search settings; see docs/reference/decoding.md.
    """

    def __init__(
        self,
        symbols: Sequence[str],
        blank: int = 0,
        beam_width: int | None = DEFAULT_BEAM_WIDTH,
        *,
        lm: LanguageModel | str | Path | None = None,
        direction: Direction | None = None,
        constraint: Constraint | None = None,
        compiled: bool | None = True,
        **options: Unpack[DecoderOptions],
    ) -> None:
        if not -len(symbols) <= blank < len(symbols):
            raise CrnnError(f"blank must be an index into the {len(symbols)} symbols, got {blank}")
        self.blank = int(blank) % len(symbols)
        self.symbols = tuple("" if index == self.blank else symbol for index, symbol in enumerate(symbols))
        self._class_indices = {symbol: index for index, symbol in enumerate(self.symbols)}
        if len(self._class_indices) < len(symbols) or not all(isinstance(item, str) for item in self.symbols):
            raise CrnnError("symbols other than the blank must be distinct strings, and not empty")
        alphabet = "".join(self.symbols)
        self.direction = direction if direction == "rtl" or _has_rtl_characters(alphabet) else None

        values: dict[str, Any] = dict(options)
        rules = {name: rule for name in CONSTRAINT_NAMES if (rule := values.pop(name, None)) is not None}
        ignore_case = bool(values.pop("ignore_case", False))
        self.separators: str = "".join(values.pop("separators", None) or "")
        self.settings = DecoderSettings().with_values(beam_width=beam_width, **values)
        self.lm = LanguageModel.read(lm) if isinstance(lm, str | Path) else lm
        if self.lm is None and values.keys() & LM_SETTINGS:
            raise CrnnError("the language model's weight and insertion bonus need a language model")
        if ignore_case and not rules:
            raise CrnnError("ignoring case needs allowed characters, a pattern or a lexicon")
        if self.lm and self.lm.direction != (direction or "ltr"):
            raise CrnnError(
                f"the language model has direction {self.lm.direction}, but the model has "
                f"{direction or 'ltr'}; build the language model with the model's direction"
            )
        if rules:
            from crnn_tf.decoder.constraints.compiler import compile_constraint

            constraint = compile_constraint(alphabet, self.direction, ignore_case=ignore_case, **rules)
        self.constraint = constraint
        if self.separators and not constraint:
            raise CrnnError(
                "separators need allowed characters, a pattern or a lexicon", parameter="separators"
            )
        is_guided = bool(self.constraint or self.lm)
        self.beam_width = self.settings.beam_width or (DEFAULT_BEAM_WIDTH if is_guided else 1)
        self._is_greedy = self.beam_width == 1 and not is_guided
        self._compiled = compiled

    def with_settings(self, **values: Any) -> Decoder:
        """Return a decoder that shares this one's tables, with `values` replacing fields of `settings`."""
        fields = msgspec.structs.asdict(self.settings)
        options = {name: value for name, value in fields.items() if self.lm or name not in LM_SETTINGS}
        options |= {"lm": self.lm, "constraint": self.constraint, "direction": self.direction}
        options["separators"] = self.separators
        return Decoder(self.symbols, self.blank, compiled=self._compiled, **(options | values))

    def decode(self, log_probs: ArrayLike, n_best: int | None = None) -> list[Hypothesis]:
        """Decode one line.

        Args:
            log_probs: Natural logarithms shaped (frames, classes).
            n_best: The maximum number of hypotheses. None returns the whole beam.

        Returns:
            The hypotheses, best first. Empty if nothing fits the constraint.
        """
        if n_best is not None and n_best < 1:
            raise CrnnError(f"n_best must be at least 1, got {n_best}")
        frames, argmax_indices, best_path_log_prob = self._validate_output(log_probs)
        if self._is_greedy:
            blank = self.blank
            path = argmax_indices.tolist()
            class_indices = [
                index
                for previous, index in zip([blank, *path], path, strict=False)
                if previous != index != blank
            ]
            score = best_path_log_prob / self.settings.get_length_divisor(len(class_indices))
            return [Hypothesis(self._get_text(class_indices), best_path_log_prob, score, class_indices)]

        # A wider beam also keeps less likely prefixes, so a very wide one is exact.
        width = self.beam_width
        margin = max(_MIN_PRUNING_MARGIN, float(width))
        hypotheses = self._search(frames, argmax_indices, width, margin, n_best)
        if not self.constraint:
            return hypotheses
        tolerance = self.settings.tolerance
        if tolerance > margin and not _has_log_prob(hypotheses, best_path_log_prob - margin):
            hypotheses = self._search(frames, argmax_indices, width, tolerance, n_best)
        if width < _FALLBACK_BEAM_WIDTH and not _has_log_prob(hypotheses, best_path_log_prob - tolerance):
            hypotheses = self._search(
                frames, argmax_indices, _FALLBACK_BEAM_WIDTH, max(margin, tolerance), n_best
            )
        return hypotheses if _has_log_prob(hypotheses, best_path_log_prob - tolerance) else []

    def log_prob(self, log_probs: ArrayLike, text: str) -> float:
        """Return the exact log-probability of `text`, summed over all paths; -inf if no path produces it."""
        frames = self._validate_output(log_probs)[0]
        class_indices = self.encode(text)
        if class_indices is None:
            return -math.inf
        return self.create_lattice(frames, class_indices).compute_log_prob()

    def align(self, log_probs: ArrayLike, text: str) -> list[Position]:
        """Return the frame and confidence of each symbol of `text`, in logical order."""
        if self.log_prob(log_probs, text) == -math.inf:
            raise CrnnError(f"{text!r} cannot be aligned: no path through these frames produces it")
        class_indices = self.encode(text) or []
        positions = self.create_lattice(np.asarray(log_probs), class_indices).compute_positions()
        return [positions[index] for index in self.get_logical_indices(class_indices)]

    def create_lattice(self, log_probs: NDArray[Any], class_indices: Sequence[int]) -> Lattice:
        """Return the paths that produce `class_indices`. With a constraint, absent separators are blanks."""
        if self.constraint:
            log_probs = merge_separators(log_probs, self._frame_filter, self.blank, class_indices)
        return Lattice(log_probs, class_indices, self.blank)

    def allows(self, text: str) -> bool:
        """Return whether `text` can be encoded and satisfies the constraint."""
        class_indices = self.encode(text)
        if class_indices is None or self.constraint is None:
            return class_indices is not None
        visual_text = "".join(self.symbols[index] for index in class_indices)
        return self.constraint.automaton.accepts(visual_text) and self.constraint.accepts_logical(text)

    def encode(self, text: str) -> list[int] | None:
        """Return the class indices of `text` in frame order, by longest match; None if it has none."""
        remainder = to_visual(text, self.direction) if self.direction else text
        class_indices = []
        while remainder:
            prefixes = (remainder[:length] for length in range(self._max_symbol_length, 0, -1))
            symbol = next((prefix for prefix in prefixes if prefix in self._class_indices), None)
            if symbol is None:
                return None
            class_indices.append(self._class_indices[symbol])
            remainder = remainder[len(symbol) :]
        return class_indices

    def get_logical_indices(self, class_indices: Sequence[int]) -> Sequence[int]:
        """Return, for each symbol of the logical text, its index in `class_indices`."""
        if not self.direction:
            return range(len(class_indices))
        return get_logical_order("".join(self.symbols[index][0] for index in class_indices), self.direction)

    @cached_property
    def _max_symbol_length(self) -> int:
        return max(map(len, self.symbols))

    @cached_property
    def _frame_filter(self) -> FrameFilter:
        automaton = self.constraint.automaton if self.constraint else None
        return create_frame_filter(self.symbols, automaton, self.separators, self.settings.tolerance)

    @cached_property
    def _beam_search(self) -> BeamSearch:
        automaton = self.constraint.automaton if self.constraint else None
        return BeamSearch(
            self.symbols, self.blank, self.settings, automaton, self._frame_filter, self.lm, self._compiled
        )

    def _search(
        self,
        frames: NDArray[Any],
        argmax_indices: NDArray[np.int64],
        width: int,
        margin: float,
        n_best: int | None,
    ) -> list[Hypothesis]:
        hypotheses = []
        for score, log_prob, class_indices in self._beam_search.run(frames, argmax_indices, width, margin):
            text = self._get_text(class_indices)
            if self.constraint is None or self.constraint.accepts_logical(text):
                hypotheses.append(Hypothesis(text, log_prob, score, class_indices))
                if len(hypotheses) == n_best:
                    break
        return hypotheses

    def _get_text(self, class_indices: Sequence[int]) -> str:
        symbols = self.symbols
        text = "".join([symbols[index] for index in class_indices])
        return to_logical(text, self.direction) if self.direction else text

    def _validate_output(self, log_probs: ArrayLike) -> tuple[NDArray[Any], NDArray[np.int64], float]:
        """Return `log_probs` as an array, each frame's argmax, and the log-probability of that best path."""
        frames = np.asarray(log_probs)
        class_count = len(self.symbols)
        if frames.ndim != 2 or frames.shape[1] != class_count or frames.dtype.kind != "f":
            raise CrnnError(
                f"log_probs must be floats shaped (frames, {class_count}), with one class for each symbol; "
                f"got {frames.dtype} shaped {frames.shape}"
            )
        # argmax treats NaN as the greatest value, so checking the maxima checks every value.
        argmax_indices = frames.argmax(axis=1)
        maxima = list(map(frames.item, range(len(frames)), argmax_indices.tolist(), strict=True))
        best_path_log_prob = sum(maxima, 0.0)
        if math.isnan(best_path_log_prob) and any(map(math.isnan, maxima)):
            raise CrnnError(f"log_probs contains NaN, first in frame {np.isnan(maxima).argmax()}")
        min_maximum = -math.log(class_count) - _ROUNDING_TOLERANCE
        if maxima and (max(maxima) > _ROUNDING_TOLERANCE or min(maxima) < min_maximum):
            raise CrnnError(
                "log_probs are not log-probabilities; apply log_softmax to logits, or log to probabilities"
            )
        return frames, argmax_indices, best_path_log_prob


def _has_log_prob(hypotheses: Sequence[Hypothesis], min_log_prob: float) -> bool:
    return bool(hypotheses) and hypotheses[0].log_prob >= min_log_prob


def _has_rtl_characters(alphabet: str) -> bool:
    return any(unicodedata.bidirectional(character) in ("R", "AL", "AN") for character in alphabet)
