"""The schema of `run.json`. `msgspec.field(name=...)` gives a field's stored key, which must never change."""

from typing import Literal

import msgspec
from msgspec import field

from crnn_tf.evaluation.run_summary import HistoryPoint, StageSummary
from crnn_training.settings import Settings

StageName = Literal["train", "prune", "qat", "export"]

START = "start"
"""The name of the initial model's checkpoint, and of its evaluation in a fine-tune."""

STAGE_INPUTS: dict[StageName, tuple[str, ...]] = {
    "train": (START,),
    "prune": ("train",),
    "qat": ("prune", "train"),
    "export": ("qat", "prune", "train"),
}
"""The stages in order. Each starts from the first of its listed checkpoints that exists."""

STAGES = tuple(STAGE_INPUTS)

# Keys of `RunState.digests`. Only keys that both a stored run and the current one have are compared,
# so changing one would silently disable its check for stored runs.
IMAGES_DIGEST_KEY = "images"
SYNTHETIC_DIGEST_KEY = "fonts or text files"
UNLABELED_DIGEST_KEY = "images in {directory}"
TEACHER_DIGEST_KEY = "weights of {source}"


class EarlyStoppingState(msgspec.Struct):
    """The validation history that early stopping and the plateau schedule need."""

    best_error_rate: float | None = field(default=None, name="cer")
    validations_since_best: int = field(default=0, name="stale")
    learning_rate_factor: float = field(default=1.0, name="rate_share")


class Progress(msgspec.Struct):
    """How far a run has advanced. A resume checkpoint stores its own copy, so that the two always agree.

    `samples_seen`, `seconds` and `history` cover the whole run. The other fields cover the current stage.
    """

    fraction: float = 0.0
    samples_seen: int = field(default=0, name="lines")
    seconds: float = 0.0
    history: list[HistoryPoint] = field(default_factory=list, name="curve")
    early_stopping: EarlyStoppingState = field(default_factory=EarlyStoppingState, name="standing")
    step_count: int = 0
    samples_before_stage: int = 0

    def start_next_stage(self) -> Progress:
        """Return a copy with the current stage's fields reset."""
        history = list(self.history)
        return Progress(0.0, self.samples_seen, self.seconds, history, samples_before_stage=self.samples_seen)


class RunPlan(msgspec.Struct, frozen=True, kw_only=True):
    """A task's data-dependent decisions, stored so that a run resumes as it was begun.

    Each default is the behavior of runs that were stored before the field existed.

    Attributes:
        min_width: The trained model's minimum input width, or None for the initial model's.
        stretch_percent: The trained model's horizontal stretch, or None for no stretch.
        split_version: The algorithm of the validation split. `crnn tune` reads this key too.
        pretrained_model: The pretrained model that was selected because the settings name no model.
        initial_error_rate: A fine-tune's error rate on a sample of all its data, before training.
        retained_characters: The characters of the general samples that are replayed and measure retention.
        replay_fraction: The fraction of the training samples that are replayed.
        label_synthesis_fraction: The fraction of the others that are rendered in the shape of the labels.
        isolate_text: Whether training images are trimmed and keep hue contrast. It changes their checksum.
        max_initial_checks: How many images of each data set are checked and hashed at the start; None is all.
        max_validation_samples: How many samples of an automatic validation split are scored; None is all.
    """

    min_width: int | None = None
    stretch_percent: int | None = None
    split_version: int = 1
    pretrained_model: str | None = None
    initial_error_rate: float | None = None
    retained_characters: str = ""
    replay_fraction: float = 0.0
    label_synthesis_fraction: float = 0.0
    isolate_text: bool = False
    max_initial_checks: int | None = None
    max_validation_samples: int | None = None


class RunState(RunPlan, frozen=True):
    """The content of `run.json`.

    Attributes:
        format_version: It must be the first key, by which data set discovery recognizes the file.
        settings: The settings of the latest command.
        labels_digest: See `Task.labels_digest`.
        requested_stages: The stages of the latest command, which share its time budget.
        budget_start_seconds: The run's elapsed time when that budget began.
        progress: The progress at the end of the last completed stage.
        summaries: The measurements of each completed stage, in order.
        error_counts: Per-sample validation errors after `train`, and after `prune` if it removed channels.
        notes: The warnings that the report repeats.
        max_minutes: The largest time budget of any command that included `train`.
        digests: Checksums of the inputs other than the labels.
    """

    format_version: int
    settings: Settings
    labels_digest: str = field(name="data_digest")
    requested_stages: tuple[StageName, ...] = field(name="job")
    budget_start_seconds: float = field(default=0.0, name="job_began")
    progress: Progress = field(default_factory=Progress)
    summaries: tuple[StageSummary, ...] = field(default=(), name="stages")
    error_counts: dict[str, list[int]] = field(default_factory=dict, name="edits")
    notes: tuple[str, ...] = ()
    max_minutes: float | None = None
    digests: dict[str, str] = {}

    @property
    def run_plan(self) -> RunPlan:
        """The fields that this state inherits from `RunPlan`."""
        return msgspec.convert(self, RunPlan, from_attributes=True)

    @property
    def reference_stage(self) -> StageName:
        """The stage whose float model an export is compared with."""
        return "prune" if "prune" in self.error_counts else "train"

    @property
    def completed_stages(self) -> list[StageName]:
        """The stages that have a summary, in order."""
        return [stage for stage in STAGES if self.get_summary(stage)]

    def get_summary(self, name: str) -> StageSummary | None:
        """Return the summary of the stage `name`, or None if it has not completed."""
        return next((summary for summary in self.summaries if summary.name == name), None)
