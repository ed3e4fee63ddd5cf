"""Everything that a recipe or a flag can set. The fields are the keys of docs/reference/recipes.md."""

import os
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import force_setattr, replace

from crnn_tf.architecture import BackboneKind, Channels, Depth, SequenceKind
from crnn_tf.data.synth.settings import Fraction, SynthSettings
from crnn_tf.detection_maps import SIZE_MULTIPLE
from crnn_tf.modelfile import DEFAULT_TASK, Task
from crnn_tf.preprocess import StretchPercent
from crnn_tf.text import Case, Direction
from crnn_training.recognition.data.augmentation_settings import AugmentSettings

OptimizerName = Literal["muon", "adam", "adamw", "rmsprop", "sgd"]
Schedule = Literal["constant", "cosine", "exponential", "step", "plateau"]
InitializerName = Literal[
    "glorot_uniform", "glorot_normal", "he_uniform", "he_normal", "lecun_normal", "orthogonal"
]

_NonEmptyText = Annotated[str, msgspec.Meta(min_length=1)]
_PositiveInt = Annotated[int, msgspec.Meta(ge=1)]
_PositiveFloat = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
_NonzeroFraction = Annotated[float, msgspec.Meta(gt=0, le=1)]
_FractionUpToHalf = Annotated[float, msgspec.Meta(ge=0, le=0.5)]

_DEFAULT_DETECTOR_SPARSITY = 0.25
_RECOGNITION_KEYS = (
    *("label_from_name", "preset", "charset", "direction", "label_synthesis", "network", "min_width"),
    *("stretch_percent", "batch_size", "dropout", "augment", "label_smoothing", "curriculum", "hard_share"),
    *("prune.width", "prune.max_size", "prune.max_latency", "distil.unlabelled", "distil.temperature"),
)
_DEFAULT_LEARNING_RATES = {"train": 0.004, "prune": 0.002, "qat": 0.00005}
_LEARNING_RATE_FACTORS: dict[OptimizerName, float] = {
    "muon": 1,
    "adam": 0.75,
    "adamw": 0.75,
    "rmsprop": 0.5,
    "sgd": 100,
}


def _to_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class PageSourceSettings(_Section, frozen=True):
    """What one source of a detector's pages holds. docs/reference/recipes.md explains the fields."""

    kind: Literal["document", "scene"] | None = None
    loose_boxes: bool = False
    partial_labels: bool = False


class DetectionSettings(_Section, frozen=True):
    """A detector's training crops. `augment` is the probability that a crop is distorted and degraded."""

    batch_size: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 8
    crop_size: Annotated[int, msgspec.Meta(ge=64, le=1024, multiple_of=SIZE_MULTIPLE)] = 320
    augment: Fraction = 1.0


class DataSource(_Section, frozen=True):
    """A labeled data set or a synthesizer. Samples are drawn from the sources in proportion to `weight`."""

    path: _NonEmptyText | None = None
    synth: SynthSettings | None = None
    weight: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 1.0
    handwritten: bool = False
    pages: PageSourceSettings = PageSourceSettings()

    def __post_init__(self) -> None:
        if (self.path is None) == (self.synth is None):
            raise ValueError("a source needs either `path` or `synth`")


class NetworkSettings(_Section, frozen=True):
    """Overrides of the preset. All but `height` are fields of `Architecture`."""

    body: BackboneKind | None = None
    spatial_attention: bool | None = None
    fusion: bool | None = None
    features: Channels | None = None
    sequence: SequenceKind | None = None
    depth: Depth | None = None
    units: Channels | None = None
    height: Annotated[int, msgspec.Meta(ge=16, le=128)] = 32


class CurriculumSettings(_Section, frozen=True):
    """Which kinds of easy samples come first, during the first `share` of the `train` stage."""

    short_to_long: bool = False
    clean_to_degraded: bool = False
    print_to_script: bool = False
    share: _NonzeroFraction = 0.3


class DistillationSettings(_Section, frozen=True):
    """The teacher model, and a directory of unlabeled images for it to label."""

    teacher: _NonEmptyText | None = None
    unlabelled: _NonEmptyText | None = None
    unlabelled_share: Annotated[float, msgspec.Meta(gt=0, le=0.99)] = 0.4
    temperature: Annotated[float, msgspec.Meta(ge=0.1, le=20)] = 2.0


class FitSettings(_Section, frozen=True):
    """The length, learning rate schedule and validation of one stage.

    The length is either `lines`, a sample count, or `epochs`, a number of passes over the real samples.
    """

    lines: Annotated[int, msgspec.Meta(ge=0)] | None = None
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=10)] | None = None
    weight_decay: Fraction = 0.05
    schedule: Schedule = "constant"
    warmup: Fraction = 0.03
    decay: Fraction = 0.4
    keep_zeros: bool = True
    distil: Fraction = 0.5
    validations: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 20
    patience: _PositiveInt | None = None
    keep_best: bool = False
    epochs: _PositiveFloat | None = None

    def __post_init__(self) -> None:
        if self.lines is not None and self.epochs:
            raise ValueError("`lines` and `epochs` cannot both be given")

    @property
    def restores_best_weights(self) -> bool:
        """Whether the stage ends with the weights that had the lowest validation error."""
        return self.keep_best or bool(self.patience)

    @property
    def depends_on_validation(self) -> bool:
        """Whether validation results can change the stage's weights."""
        return self.restores_best_weights or self.schedule == "plateau"


class PruneSettings(FitSettings, frozen=True):
    """The `prune` stage. `max_size` is in bytes, and `max_latency` in milliseconds."""

    decay: Fraction = 0.5
    sparsity: Annotated[float, msgspec.Meta(ge=0, le=0.99)] | None = None
    width: _NonzeroFraction | None = None
    max_size: _PositiveInt | None = None
    max_latency: _PositiveFloat | None = None

    @property
    def is_structured(self) -> bool:
        """Whether the settings ask for channel pruning."""
        return any((self.width, self.max_size, self.max_latency))

    @property
    def target_sparsity(self) -> float:
        """`sparsity`, or by default 0.5. With channel pruning 0, as sparsity saves no size or latency."""
        return self.sparsity if self.sparsity is not None else 0.0 if self.is_structured else 0.5


class QatSettings(FitSettings, frozen=True):
    """The quantization-aware training stage."""

    weight_decay: Fraction = 0.0
    decay: Fraction = 0.9


class ExportSettings(_Section, frozen=True):
    """`max_loss` is the accuracy drop that compression may cause, in percentage points."""

    max_loss: Annotated[float, msgspec.Meta(ge=0, le=100)] = 1.0


class Settings(_Section, frozen=True):
    """The settings of a run. `data` and `val` also accept a path, or a list of paths."""

    data: tuple[DataSource, ...] = ()
    val: tuple[_NonEmptyText, ...] = ()
    encoding: str | None = None
    text_column: str | None = None
    label_from_name: str | None = None
    case: Case = "keep"

    model: _NonEmptyText | None = None
    from_scratch: bool = False
    preset: str | None = None
    charset: _NonEmptyText | None = None
    direction: Direction | None = None
    replay: Annotated[float, msgspec.Meta(ge=0, le=0.95)] | None = None
    label_synthesis: Annotated[float, msgspec.Meta(ge=0, le=0.95)] | None = None

    minutes: _PositiveFloat | None = None
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 32
    dropout: Annotated[float, msgspec.Meta(ge=0, le=0.9)] = 0.1
    augment: AugmentSettings = msgspec.field(default_factory=AugmentSettings)

    train: FitSettings = FitSettings()
    prune: PruneSettings = PruneSettings()
    qat: QatSettings = QatSettings()
    export: ExportSettings = ExportSettings()

    network: NetworkSettings = NetworkSettings()
    initialiser: InitializerName = "glorot_uniform"
    min_width: Annotated[int, msgspec.Meta(ge=32, le=1024, multiple_of=32)] | None = None
    stretch_percent: StretchPercent | None = None
    optimiser: OptimizerName = "muon"
    momentum: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.9
    clip_norm: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 0.25
    label_smoothing: _FractionUpToHalf = 0.0
    curriculum: CurriculumSettings = CurriculumSettings()
    hard_share: _FractionUpToHalf = 0.0
    distil: DistillationSettings = DistillationSettings()
    precision: Literal["float32", "bfloat16", "float16"] = "float32"
    recompute: bool = False
    xla: bool = False

    task: Task = DEFAULT_TASK
    detection: DetectionSettings = DetectionSettings()

    def __post_init__(self) -> None:
        sources = (
            source if isinstance(source, DataSource) else DataSource(os.fspath(source))
            for source in _to_tuple(self.data)
        )
        force_setattr(self, "data", tuple(sources))
        force_setattr(self, "val", tuple(map(os.fspath, _to_tuple(self.val))))
        self._check_task_keys()
        if self.task == "detection" and self.prune.sparsity is None:
            force_setattr(self, "prune", replace(self.prune, sparsity=_DEFAULT_DETECTOR_SPARSITY))
        has_epochs = any(stage.epochs for stage in (self.train, self.prune, self.qat))
        if has_epochs and self.data and not any(source.path for source in self.data):
            raise ValueError("`epochs` needs a source with a `path`; set `lines` for synthetic data")
        if self.model and self.from_scratch:
            raise ValueError("`model` and `from_scratch` cannot both be given")
        if self.replay and self.from_scratch:
            raise ValueError("`replay` needs a model to fine-tune, so it cannot be used with `from_scratch`")
        for key, default in FROM_SCRATCH_ONLY.items():
            if not self.from_scratch and getattr(self, key) != default:
                raise ValueError(
                    f"`{key}` needs `from_scratch`: fine-tuning keeps the initial model's architecture"
                )

    def _check_task_keys(self) -> None:
        """Raise `ValueError` for a key that only the other task reads."""
        if self.task != "detection":
            has_pages = any(source.pages != PageSourceSettings() for source in self.data)
            if has_pages or self.detection != DetectionSettings():
                raise ValueError(f"`{'pages' if has_pages else 'detection'}` needs `task: detection`")
            return
        defaults = Settings()
        for key in _RECOGNITION_KEYS:
            if attrgetter(key)(self) != attrgetter(key)(defaults):
                advice = f"; set `detection.{key}` instead" if hasattr(self.detection, key) else ""
                raise ValueError(f"`{key}` applies only to recognizers, but `task` is detection{advice}")

    def get_fit_settings(self, stage: str) -> FitSettings:
        """Return the section of the stage `train`, `prune` or `qat`."""
        return getattr(self, stage)

    def get_learning_rate(self, stage: str) -> float:
        """Return a stage's peak learning rate: the configured one, or the optimizer's default."""
        return (
            self.get_fit_settings(stage).learning_rate
            or _DEFAULT_LEARNING_RATES[stage] * _LEARNING_RATE_FACTORS[self.optimiser]
        )


FROM_SCRATCH_ONLY = {"preset": None, "network": NetworkSettings(), "initialiser": "glorot_uniform"}
