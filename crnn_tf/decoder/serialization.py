"""Storing decoders in the attachments of a model file, and building them from those."""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import msgspec

from crnn_tf.decoder.calibration import Calibration
from crnn_tf.decoder.constraints.automaton import Automaton, Constraint, ConstraintSource
from crnn_tf.decoder.decoder import CONSTRAINT_NAMES, Decoder
from crnn_tf.decoder.lm.language_model import LanguageModel
from crnn_tf.decoder.settings import LM_SETTINGS, DecoderSettings, DecodingOptions
from crnn_tf.errors import CrnnError, ModelFileError, suggest_name
from crnn_tf.modelfile import SEPARATORS_ATTACHMENT as SEPARATORS
from crnn_tf.text import Direction

CALIBRATION = "decoder/calibration.json"
"""Belongs to the model. Each of the other attachments belongs to one decoder."""

SETTINGS = "decoder/settings.json"
CONSTRAINT = "decoder/constraint.bin"
CHECK = "decoder/check.bin"
CONSTRAINT_SOURCE = "decoder/constraint-source.json"
LM = "decoder/lm.bin"
LM_CALIBRATION = "decoder/lm-calibration.json"

_PARTS = (SETTINGS, CONSTRAINT, CHECK, CONSTRAINT_SOURCE, SEPARATORS, LM, LM_CALIBRATION)
_NAME = "[A-Za-z0-9_-]{1,64}"
_NAMED_SETTINGS = re.compile(rf"decoder/named/({_NAME})/settings\.json")


class _StoredSource(msgspec.Struct):
    # Earlier releases replace a constraint without removing its description, which the checksum detects.
    constraint_crc32: int
    source: ConstraintSource


class DecoderSummary(msgspec.Struct, frozen=True):
    """What a stored decoder does. The field names are JSON keys.

    Attributes:
        name: None for the default decoder.
        constraint: None without a constraint. It has no fields set if the file does not record its source.
        separators: The characters that may be dropped, in addition to whitespace.
        lm: Whether it has a language model.
    """

    name: str | None
    constraint: ConstraintSource | None
    separators: str
    lm: bool


def list_decoder_names(attachments: Mapping[str, bytes]) -> list[str]:
    """Return the sorted names of the named decoders in a model file's `attachments`."""
    return sorted(match[1] for match in map(_NAMED_SETTINGS.fullmatch, attachments) if match)


def summarize_decoders(attachments: Mapping[str, bytes], location: str) -> list[DecoderSummary]:
    """Describe the default decoder and then each named one. Errors start with `location`."""
    names = (None, *list_decoder_names(attachments))
    return [StoredDecoder(attachments, location, name).summarize() for name in names]


@dataclass(frozen=True)
class StoredDecoder:
    """One decoder in a model file, parsed on demand.

    Attributes:
        attachments: All attachments of the file.
        location: The prefix of error messages.
        name: The decoder's name, or None for the default decoder. It need not exist yet.
    """

    attachments: Mapping[str, bytes] = field(default_factory=dict)
    location: str = "the model"
    name: str | None = None

    def __post_init__(self) -> None:
        if self.name is not None and not (isinstance(self.name, str) and re.fullmatch(_NAME, self.name)):
            message = f"a decoder name must be 1 to 64 ASCII letters, digits, _ or -, got {self.name!r}"
            raise CrnnError(message, parameter="decoder")

    def check_exists(self) -> None:
        """Raise `CrnnError` if the file has no decoder of this name. The default one always exists."""
        if self.name is not None and not self._has_part(SETTINGS):
            names = list_decoder_names(self.attachments)
            raise CrnnError(
                f"{self.location}: has no decoder named {self.name!r}; its named decoders: "
                f"{', '.join(names) or 'none'}{suggest_name(self.name, names)}",
                parameter="decoder",
            )

    def build(
        self, symbols: Sequence[str], blank: int, direction: Direction, **options: Unpack[DecodingOptions]
    ) -> Decoder:
        """Build the stored decoder, overridden by `options`. `stored=False` ignores the stored one.

        Any constraint keyword, even None, replaces the stored constraint and its separators. `lm` replaces
        the stored language model.
        """
        values: dict[str, Any] = {"beam_width": None}
        if options.pop("stored", True):
            values = msgspec.structs.asdict(self._parse_json(SETTINGS, DecoderSettings) or DecoderSettings())
            if options.keys().isdisjoint(CONSTRAINT_NAMES) and self._has_part(CONSTRAINT):
                automaton = self._parse_part(CONSTRAINT, Automaton.from_bytes)
                check = self._parse_part(CHECK, Automaton.from_bytes) if self._has_part(CHECK) else None
                values["constraint"] = Constraint(automaton, check, self._parse_source())
                values["separators"] = self._parse_separators()
            if "lm" not in options and self._has_part(LM):
                values["lm"] = self._parse_part(LM, LanguageModel.from_bytes)
            else:
                values = {name: value for name, value in values.items() if name not in LM_SETTINGS}
        values |= options
        return Decoder(symbols, blank, direction=direction, **values)

    def get_calibration(self, decoder: Decoder | None = None) -> Calibration:
        """Return the language model's calibration if `decoder` is the tuned one, else the model's."""
        tuned = self._parse_json(LM_CALIBRATION, Calibration) if decoder and self._is_tuned(decoder) else None
        return tuned or self._parse_json(CALIBRATION, Calibration) or Calibration()

    def summarize(self) -> DecoderSummary:
        """Describe the decoder without parsing its tables."""
        source = self._parse_source() if self._has_part(CONSTRAINT) else None
        return DecoderSummary(self.name, source, self._parse_separators(), self._has_part(LM))

    def replace_decoder(self, decoder: Decoder) -> dict[str, bytes]:
        """Return the attachments with `decoder` stored under this name. The other decoders are kept."""
        parts = {SETTINGS: msgspec.json.encode(decoder.settings)}
        if constraint := decoder.constraint:
            parts[CONSTRAINT] = constraint.automaton.to_bytes()
            source = _StoredSource(zlib.crc32(parts[CONSTRAINT]), constraint.source)
            parts[CONSTRAINT_SOURCE] = msgspec.json.encode(source)
            if constraint.check:
                parts[CHECK] = constraint.check.to_bytes()
        if decoder.separators:
            parts[SEPARATORS] = decoder.separators.encode()
        if decoder.lm:
            parts[LM] = decoder.lm.to_bytes()
        if self._is_tuned(decoder):
            parts[LM_CALIBRATION] = self.attachments[self.get_key(LM_CALIBRATION)]
        return self.remove_decoder() | {self.get_key(part): content for part, content in parts.items()}

    def remove_decoder(self) -> dict[str, bytes]:
        """Return the attachments without this decoder's."""
        keys = set(map(self.get_key, _PARTS))
        return {key: content for key, content in self.attachments.items() if key not in keys}

    def copy_decoder(self, source: Mapping[str, bytes]) -> dict[str, bytes]:
        """Return the attachments with this decoder replaced by the one of the same name in `source`."""
        return self.remove_decoder() | {
            key: source[key] for key in map(self.get_key, _PARTS) if key in source
        }

    def get_key(self, part: str) -> str:
        """Return this decoder's attachment name for `part`, one of the constants above."""
        if self.name is None or part == CALIBRATION:
            return part
        return part.replace("/", f"/named/{self.name}/")

    def _has_part(self, part: str) -> bool:
        return self.get_key(part) in self.attachments

    def _is_tuned(self, decoder: Decoder) -> bool:
        # A constraint or a narrower beam removes competing hypotheses, which would inflate confidence.
        if not self._has_part(LM_CALIBRATION) or decoder.lm is None or decoder.constraint:
            return False
        same_settings = decoder.settings == self._parse_json(SETTINGS, DecoderSettings)
        return same_settings and decoder.lm.to_bytes() == self.attachments.get(self.get_key(LM))

    def _parse_source(self) -> ConstraintSource:
        stored = self._parse_json(CONSTRAINT_SOURCE, _StoredSource)
        if stored and stored.constraint_crc32 == zlib.crc32(self.attachments[self.get_key(CONSTRAINT)]):
            return stored.source
        return ConstraintSource()

    def _parse_separators(self) -> str:
        return self._parse_part(SEPARATORS, bytes.decode) if self._has_part(SEPARATORS) else ""

    def _parse_json[Part](self, part: str, part_type: type[Part]) -> Part | None:
        if not self._has_part(part):
            return None
        return self._parse_part(part, lambda content: msgspec.json.decode(content, type=part_type))

    def _parse_part[Part](self, part: str, parse: Callable[[bytes], Part]) -> Part:
        key = self.get_key(part)
        try:
            return parse(self.attachments[key])
        except (CrnnError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise ModelFileError(f"{self.location}: {key}: {error}") from error
