"""The decoder's numeric settings, and the types of its keyword options."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypedDict

import msgspec

from crnn_tf.decoder.lm.language_model import LanguageModel
from crnn_tf.errors import CrnnError

DEFAULT_BEAM_WIDTH = 10
MAX_BEAM_WIDTH = 10_000
LM_SETTINGS = ("lm_weight", "insertion_bonus")
_MAX_TOLERANCE = 1e6  # Represents infinity, which JSON lacks.

WordList = str | Path | Iterable[str]
"""The entries themselves, or the path of a file with one entry per line."""


class ConstraintOptions(TypedDict, total=False):
    """The keywords that restrict the decoded text. docs/reference/decoding.md describes each."""

    allowed: Iterable[str] | None
    pattern: str | None
    lexicon: WordList | None
    words: WordList | None
    ignore_case: bool
    separators: str


class SearchOptions(TypedDict, total=False):
    """The fields of `DecoderSettings` as keywords, except `beam_width`, which is also positional."""

    merge_paths: bool
    length_penalty: float
    lm_weight: float
    insertion_bonus: float
    tolerance: float


class DecoderOptions(ConstraintOptions, SearchOptions, total=False):
    """The `**options` of `Decoder`."""


class DecodingOptions(DecoderOptions, total=False):
    """Overrides of a decoder that a model file stores."""

    beam_width: int | None
    lm: LanguageModel | str | Path | None
    compiled: bool | None
    stored: bool


class RecognitionOptions(DecodingOptions, total=False):
    """The `**decoding` of `Recognizer`. `decoder` names the stored decoder; None is the default one."""

    decoder: str | None


class DecoderSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The search settings that a model file stores. docs/reference/decoding.md describes each.

    `lm_weight` and `insertion_bonus` apply only with a language model, and `tolerance` with a constraint.
    """

    beam_width: Annotated[int, msgspec.Meta(ge=1, le=MAX_BEAM_WIDTH)] | None = None
    merge_paths: bool = True
    length_penalty: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.0
    lm_weight: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.4
    insertion_bonus: Annotated[float, msgspec.Meta(ge=-20, le=20)] = 1.0
    tolerance: Annotated[float, msgspec.Meta(ge=0, le=_MAX_TOLERANCE)] = 20.0

    def get_length_divisor(self, length: int) -> float:
        """Return the divisor of the score of a hypothesis with `length` symbols."""
        return max(1, length) ** self.length_penalty

    def with_values(self, **values: Any) -> DecoderSettings:
        """Return a validated copy with the fields in `values` replaced. NumPy scalars are accepted."""
        values = {name: value.item() if hasattr(value, "item") else value for name, value in values.items()}
        if values.get("tolerance") == math.inf:
            values["tolerance"] = _MAX_TOLERANCE
        try:
            return msgspec.convert(msgspec.structs.asdict(self) | values, DecoderSettings)
        except msgspec.ValidationError as error:
            raise CrnnError(f"invalid decoder setting: {str(error).replace('$.', '')}") from error
