"""The `augment` section of a recipe. It has a module of its own so that it loads without OpenCV."""

from typing import Annotated

import msgspec

from crnn_tf.data.synth.settings import Fraction

_UpToHalf = Annotated[float, msgspec.Meta(ge=0, le=0.5)]
_Pixels = Annotated[float, msgspec.Meta(ge=0, le=16)]


class AugmentSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Augmentation probabilities and magnitudes. A magnitude is a maximum, and 0 disables its transform."""

    real: Fraction = 0.85
    """Probability that a real sample is augmented."""
    synthetic: Fraction = 0.0
    """Probability that a synthetic sample, which is already degraded, is augmented."""
    each: Fraction = 0.35
    """Probability of each transform in an augmented sample."""
    rotation: Annotated[float, msgspec.Meta(ge=0, le=45)] = 5.0
    """Rotation in degrees."""
    shear: Fraction = 0.25
    """Horizontal shift in pixels per pixel of height."""
    perspective: _UpToHalf = 0.12
    """Fraction by which one end of the line grows and the other shrinks."""
    scale: _UpToHalf = 0.25
    """Relative change of the width."""
    crop: _UpToHalf = 0.15
    """Shift of each edge, as a fraction of the height. An edge moves inward only over empty margin."""
    ripple: _Pixels = 1.5
    """Displacement of the elastic distortion, in pixels."""
    stroke: Fraction = 0.7
    """Change of the stroke width, as a fraction of a pixel."""
    brightness: _UpToHalf = 0.2
    """Shift of the gray levels, as a fraction of their full range."""
    contrast: _UpToHalf = 0.5
    """Relative change of the contrast."""
    noise: _UpToHalf = 0.07
    """Standard deviation of Gaussian noise, as a fraction of the image's contrast."""
    salt_and_pepper: _UpToHalf = 0.01
    """Fraction of pixels set to the darkest or the lightest level."""
    blur: _Pixels = 1.2
    """Sigma of the Gaussian blur, in pixels."""
    motion_blur: _Pixels = 4.0
    """Length of the motion blur, in pixels."""
    join: Fraction = 0.1
    """Probability that a real sample is concatenated with another one."""
    keras_cv: bool = False
    """Apply rotation, shear, blur and contrast to whole batches with keras-cv (the `keras-cv` extra)."""
