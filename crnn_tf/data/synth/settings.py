"""Settings of the synthesizer: the `synth` section of a recipe."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from crnn_tf.utils.files import resolve_path

FontKind = Literal["any", "sans", "serif", "typewriter", "mono", "display", "script", "hand"]
StyleName = Literal[
    "sign",
    "print",
    "form",
    "receipt",
    "typewriter",
    "handwriting",
    "dot_matrix",
    "segment",
    "plate",
    "clean",
    "table",
    "passport",
]
Weight = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]

DEFAULT_STYLE_WEIGHTS: dict[StyleName, float] = {
    "sign": 45,
    "print": 16,
    "form": 17,
    "receipt": 6,
    "typewriter": 4,
    "handwriting": 2,
    "dot_matrix": 1.5,
    "segment": 1.5,
    "plate": 1.5,
    "clean": 3.5,
    "table": 1.5,
    "passport": 0.5,
}


class FontSource(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A font file, or a directory of font files in which each subdirectory is a family."""

    path: str
    kind: FontKind = "any"
    """Each style prefers some kinds (receipts are mostly `mono`), and every style uses `any`."""
    weight: Weight = 1.0
    """Sampling weight, relative to the other sources of the same kind."""


class SynthSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The fonts, text and styles of synthetic lines. docs/reference/synthesizer.md describes each field."""

    fonts: tuple[str | FontSource, ...] = ()
    """Replaces the default fonts, which are the installed fontpkg packages."""
    corpus: tuple[str, ...] = ()
    """Text files, from whose lines spans of whole words are sampled."""
    words: tuple[str, ...] = ()
    """Files with one entry per line. Each entry is rendered unchanged."""
    patterns: tuple[str, ...] = ()
    """Regular expressions, such as `[A-Z]{3}-\\d{4}`."""
    labels: tuple[str, ...] = ()
    """Label files or text files. New text is generated with the shape of their labels."""
    general: Fraction | None = None
    """Fraction of built-in text. The default is 0 if any text source above is set, and otherwise 1."""
    languages: dict[str, Weight] = msgspec.field(default_factory=lambda: {"en": 1.0})
    """Weights of the built-in text's languages, by wordfreq language code."""
    styles: dict[StyleName, Weight] = msgspec.field(default_factory=DEFAULT_STYLE_WEIGHTS.copy)
    blank: Fraction = 0.01
    """Fraction of samples that contain no text."""
    height: Annotated[int, msgspec.Meta(ge=16, le=128)] = 32
    max_length: Annotated[int, msgspec.Meta(ge=1, le=500)] = 100
    """Maximum number of characters per line."""
    encoding: str | None = None
    """Encoding of the `corpus`, `words` and `labels` files, if it is not UTF-8."""

    @property
    def font_sources(self) -> list[FontSource]:
        """`fonts`, with each plain path converted to a `FontSource`."""
        return [FontSource(font) if isinstance(font, str) else font for font in self.fonts]

    def relative_to(self, base_directory: str | Path) -> SynthSettings:
        """Return a copy whose relative paths are resolved against `base_directory`."""
        resolve = partial(resolve_path, base_directory=base_directory)
        return replace(
            self,
            fonts=tuple(replace(font, path=resolve(font.path)) for font in self.font_sources),
            corpus=tuple(map(resolve, self.corpus)),
            words=tuple(map(resolve, self.words)),
            labels=tuple(map(resolve, self.labels)),
        )
