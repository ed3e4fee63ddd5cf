"""Builds the model that a new run starts from, and loads its teacher."""

import logging
import math
from collections.abc import Sequence
from itertools import chain

from msgspec.structs import asdict, replace

from crnn_tf.charset import Charset
from crnn_tf.data import Sample
from crnn_tf.data.samples import subsample_evenly
from crnn_tf.errors import CrnnError
from crnn_tf.model import CRNN, keras, load_model, with_charset
from crnn_tf.model.recognition.presets import DEFAULT_PRESET, get_preset
from crnn_tf.modelfile import ModelFile, ModelInfo
from crnn_tf.pretrained import DEFAULT_MODEL, list_pretrained_models, resolve_model_path
from crnn_tf.text import detect_text_direction, to_visual
from crnn_training.recognition.data.dataset_splits import DatasetSplits
from crnn_training.recognition.evaluation import score_file

_logger = logging.getLogger(__name__)

_MAX_DIRECTION_LABELS = 20_000
_SIZE_TOLERANCE = 0.25
# Another model must avoid this fraction and this number of the default one's errors. Less may be chance.
_MIN_ERROR_REDUCTION = 0.2
_MIN_AVOIDED_ERRORS = 10
# Above this CER, as for another script, a lower one means only that the model outputs fewer characters.
_MAX_ERROR_RATE = 0.6


def select_pretrained_model(samples: Sequence[Sample]) -> str:
    """Return the default model, or one of its size that has a clearly lower CER on `samples`."""
    default_size = resolve_model_path(DEFAULT_MODEL).stat().st_size
    # Size and latency are the user's choice, so a larger or smaller model is never selected.
    names = [
        name
        for name in list_pretrained_models()
        if name.startswith(DEFAULT_MODEL)
        and math.isclose(resolve_model_path(name).stat().st_size, default_size, rel_tol=_SIZE_TOLERANCE)
    ]
    if len(names) == 1:
        return DEFAULT_MODEL
    try:
        error_rates = {
            name: score_file(ModelFile.read(resolve_model_path(name)), samples).cer for name in names
        }
    except CrnnError:
        # No sample can be scored. `RecognitionDataModule.validate_and_hash_inputs` reports why.
        return DEFAULT_MODEL
    best_name = min(names, key=error_rates.__getitem__)
    reduction = error_rates[DEFAULT_MODEL] - error_rates[best_name]
    if (
        error_rates[best_name] > _MAX_ERROR_RATE
        or reduction < _MIN_ERROR_REDUCTION * error_rates[DEFAULT_MODEL]
        or reduction * sum(len(sample.text) for sample in samples) < _MIN_AVOIDED_ERRORS
    ):
        return DEFAULT_MODEL
    _logger.info(
        "starting from %s, the pretrained model with the lowest CER on %d samples of the data (%s)",
        best_name,
        len(samples),
        ", ".join(f"{name} {rate:.1%}" for name, rate in error_rates.items()),
    )
    return best_name


def build_initial_model(splits: DatasetSplits, source: str | None = None) -> CRNN:
    """Load the model `source`, or else initialize one, with the charset and direction that the data needs."""
    settings = splits.settings
    keras.utils.set_random_seed(settings.seed)
    labels = list(splits.iterate_labels())
    if not any(labels):
        raise CrnnError(f"{settings.data[0].path}: every label is empty")
    pretrained = load_model(source) if source else None
    # Labels without letters imply no direction.
    has_letters = any(map(str.isalpha, chain.from_iterable(labels)))
    direction = settings.direction or (
        pretrained.spec.info.direction
        if pretrained and not has_letters
        else detect_text_direction(subsample_evenly(labels, _MAX_DIRECTION_LABELS))
    )
    # A right-to-left line shows its brackets mirrored, and the model outputs the visible glyphs.
    label_texts = (to_visual(text, direction) + text for text in labels)
    synthetic_texts = [synthesizer.characters for synthesizer in splits.synthesizers.values()]
    charset = splits.explicit_charset or Charset.from_texts(chain(label_texts, synthetic_texts))
    if pretrained:
        if not settings.charset:
            charset = pretrained.spec.info.charset.extend_with(charset.characters)
        spec = pretrained.spec
        is_unchanged = (charset.characters, direction) == (spec.info.characters, spec.info.direction)
        return (
            pretrained if is_unchanged and not spec.ranges else with_charset(pretrained, charset, direction)
        )
    overrides = {key: value for key, value in asdict(settings.network).items() if value is not None}
    height = overrides.pop("height")
    architecture = replace(get_preset(settings.preset or DEFAULT_PRESET), **overrides)
    return CRNN.from_preset(
        charset, architecture, height=height, direction=direction, initializer=settings.initialiser
    )


def load_teacher(source: str, student: ModelInfo) -> CRNN:
    """Load the model `source`, with its classes reordered to match the student's charset."""
    teacher = load_model(source)
    info = teacher.spec.info
    if missing := info.charset.find_missing(student.characters):
        raise CrnnError(
            f"{source}: the teacher's charset lacks characters of the student's, such as {missing[:20]!r}",
            parameter="charset",
        )
    teacher_sizes, student_sizes = (
        f"height={geometry.height}, frame_width={geometry.frame_width}"
        for geometry in (info.geometry, student.geometry)
    )
    if teacher_sizes != student_sizes:
        raise CrnnError(
            f"{source}: the teacher has {teacher_sizes}, but the student has {student_sizes}; both must match"
        )
    return with_charset(teacher, student.charset)
