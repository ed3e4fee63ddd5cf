"""Named CRNN architectures."""

from msgspec.structs import replace

from crnn_tf.architecture import Architecture, Convolution
from crnn_tf.errors import CrnnError, format_choices


def _create_plain_architecture(
    stem: int, early: int, middle: int, late: int, *, features: int, units: int
) -> Architecture:
    """Return six convolutions that downsample by 16x4. The positional arguments are channel counts."""
    convolutions = (
        Convolution(stem, stride=(2, 2), kernel=(4, 4)),
        Convolution(early, stride=(2, 2)),
        Convolution(early),
        Convolution(middle, stride=(2, 1)),
        Convolution(middle),
        Convolution(late, stride=(2, 1)),
    )
    return Architecture(convolutions, features, units)


_SMALL = _create_plain_architecture(16, 32, 80, 128, features=160, units=96)
# Shi, Bai and Yao (2015), with half as many recurrent units.
_CLASSIC = Architecture(
    (
        Convolution(64, pool=(2, 2), norm=False),
        Convolution(128, pool=(2, 2), norm=False),
        Convolution(256, norm=False),
        Convolution(256, pool=(2, 1), norm=False),
        Convolution(512),
        Convolution(512, pool=(2, 1)),
    ),
    features=512,
    units=128,
    depth=2,
    features_width=2,
    features_norm=False,
)

PRESETS = {
    "tiny": _create_plain_architecture(12, 24, 48, 80, features=96, units=64),
    "small": _SMALL,
    "base": _create_plain_architecture(16, 48, 96, 160, features=192, units=128),
    "classic": _CLASSIC,
    "residual": replace(_SMALL, body="residual"),
    "dense": replace(_SMALL, body="dense"),
    "depthwise": replace(_SMALL, body="depthwise"),
    "fusion": replace(_SMALL, fusion=True, spatial_attention=True),
    "gru": replace(_SMALL, sequence="bigru"),
    "attention": replace(_SMALL, sequence="attention"),
    "convolution": replace(_SMALL, sequence="convolution"),
}
DEFAULT_PRESET = "small"


def get_preset(name: str) -> Architecture:
    """Return the architecture `PRESETS[name]`. Raises `CrnnError` if `name` is unknown."""
    if name not in PRESETS:
        raise CrnnError(f"there is no preset {name!r}{format_choices(name, PRESETS)}", parameter="preset")
    return PRESETS[name]
