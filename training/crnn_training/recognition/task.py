"""Connects text recognition to the training pipeline."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any

from msgspec.structs import replace
from numpy.typing import NDArray

from crnn_converters.subprocess_converter import SubprocessConverter
from crnn_tf.data.validation_split import SPLIT_VERSION
from crnn_tf.evaluation.file_calibration import calibrate_evaluated_file
from crnn_tf.model import CRNN, tf
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.modelfile import ModelFile
from crnn_tf.pretrained import DEFAULT_MODEL, is_pretrained, resolve_checkpoint_path, resolve_model_path
from crnn_training.compression.channel_pruning import prune_channels
from crnn_training.compression.width_search import search_architecture
from crnn_training.distributed.tf_config import Shard
from crnn_training.recognition.data.data_module import RecognitionDataModule
from crnn_training.recognition.data.dataset_splits import DatasetSplits
from crnn_training.recognition.data.datasets import select_initial_check_count
from crnn_training.recognition.data.replay import (
    ReplaySource,
    select_label_synthesis_fraction,
    select_replay_fraction,
    select_retained_characters,
)
from crnn_training.recognition.evaluation import (
    RecognitionEvaluation,
    copy_packed_decoder,
    evaluate_file,
    measure_latency_ms,
    score_file,
)
from crnn_training.recognition.initialization import (
    build_initial_model,
    load_teacher,
    select_pretrained_model,
)
from crnn_training.recognition.input_geometry import select_input_geometry
from crnn_training.recognition.label_errors import MAX_CHECKED_SAMPLES, find_label_errors
from crnn_training.recognition.loss import RecognitionLoss
from crnn_training.recognition.validation import Validator, measure_error_rate
from crnn_training.runs.state import RunPlan
from crnn_training.settings import FitSettings, Settings
from crnn_training.task import ValidationScores

_MAX_GENERAL_ERROR_RATE = 0.3
_VALIDATION_SAMPLES_PER_MINUTE = 50
_MIN_VALIDATION_SAMPLES = 200


def _limit_validation_samples(settings: Settings) -> int | None:
    """Return how many validation samples every stage can score, without using up a short time budget."""
    if settings.val or not settings.minutes:
        return None
    return max(_MIN_VALIDATION_SAMPLES, round(_VALIDATION_SAMPLES_PER_MINUTE * settings.minutes))


class RecognitionTask:
    """Implements `crnn_training.task.Task`, which documents the methods, for the CRNN."""

    def __init__(self, settings: Settings, stored_plan: RunPlan | None = None) -> None:
        self._settings = settings
        self._stored_plan = stored_plan
        self._validator: Validator | None = None
        self._replay: ReplaySource | None = None
        self._replay_fraction = 0.0
        self._max_validation_samples = (
            stored_plan.max_validation_samples if stored_plan else _limit_validation_samples(settings)
        )
        split_version = stored_plan.split_version if stored_plan else SPLIT_VERSION
        self.splits = DatasetSplits(settings, split_version, self._max_validation_samples)
        self.labels_digest = self.splits.compute_labels_digest()

    def describe_data(self) -> str:
        replay = f", with {self._replay_fraction:.0%} replay of general text" if self._replay_fraction else ""
        return self.splits.describe() + replay

    def format_scores(self, scores: ValidationScores) -> str:
        return f"line accuracy {scores.accuracy:.1%}, CER {scores.error_rate:.2%}"

    def build_model(self) -> CRNN:
        return build_initial_model(self.splits, self._model_source)

    def plan_run(self, start: Checkpoint) -> RunPlan:
        geometry = select_input_geometry(self.splits, start)
        plan = RunPlan(
            min_width=geometry.min_width,
            stretch_percent=geometry.stretch_percent or None,
            split_version=self.splits.split_version,
            label_synthesis_fraction=select_label_synthesis_fraction(self.splits),
            isolate_text=True,
            max_initial_checks=select_initial_check_count(self.splits.real_sample_count),
            max_validation_samples=self._max_validation_samples,
        )
        if not (source := self._model_source):
            return plan
        original_info = Checkpoint.read(resolve_checkpoint_path(source)).spec.info
        characters = select_retained_characters(self._settings, original_info, start.spec.info)
        model = start.build_model()
        # A user's own model may never have read general text, and then it has none to forget.
        if characters and not (is_pretrained(source) or self._settings.replay):
            samples = ReplaySource(characters, start.spec.info.direction).retention_samples
            if measure_error_rate(model, samples) > _MAX_GENERAL_ERROR_RATE:
                characters = ""
        return replace(
            plan,
            pretrained_model=None if self._settings.model else source,
            initial_error_rate=measure_error_rate(model, self.splits.select_probe_samples()),
            retained_characters=characters,
            replay_fraction=select_replay_fraction(self.splits) if characters else 0.0,
        )

    def adapt_spec(self, spec: Any, plan: RunPlan) -> Any:
        geometry = replace(spec.info.geometry, min_width=plan.min_width or spec.info.geometry.min_width)
        return replace(
            spec, info=replace(spec.info, geometry=geometry.with_stretch(plan.stretch_percent or 100))
        )

    def build_data_module(self, spec: Any, plan: RunPlan, shard: Shard) -> RecognitionDataModule:
        if plan.retained_characters:
            self._replay = ReplaySource(plan.retained_characters, spec.info.direction)
            self._replay_fraction = plan.replay_fraction
        return RecognitionDataModule(self.splits, spec.info, shard, plan, self._replay)

    def load_teacher(self, source: str, student: Any) -> CRNN:
        return load_teacher(source, student.info)

    def compute_loss(
        self, targets: tf.Tensor, outputs: tf.Tensor, teacher_outputs: tf.Tensor | None, settings: FitSettings
    ) -> tuple[tf.Tensor, tf.Tensor]:
        loss = RecognitionLoss(
            self._settings.label_smoothing, settings.distil, self._settings.distil.temperature
        )
        return loss(targets, outputs, teacher_outputs)

    def validate(self, model: Any) -> ValidationScores:
        # A validator traces a graph, so it is reused for as long as the model is the same.
        if not self._validator or self._validator.model is not model:
            self._validator = Validator(model, self.splits.validation, self._settings.batch_size)
        return self._validator.compute_scores()

    def search_pruned_spec(self, spec: Any, converter: SubprocessConverter) -> Any:
        measure_latency = partial(measure_latency_ms, samples=self.splits.validation)
        return replace(
            spec, architecture=search_architecture(spec, self._settings.prune, converter, measure_latency)
        )

    def prune_channels(self, model: Any, spec: Any, batches: Iterable[NDArray[Any]]) -> CRNN:
        return prune_channels(model, spec.architecture, batches)

    def load_pretrained_file(self) -> ModelFile | None:
        source = self._model_source
        if source and is_pretrained(source) and not self._settings.charset:
            return ModelFile.read(resolve_model_path(source))
        return None

    def finalize_file(self, file: ModelFile, measured: Any) -> tuple[ModelFile, RecognitionEvaluation]:
        evaluation = measured.evaluation
        if not file.attachments:
            file, evaluation = calibrate_evaluated_file(file, evaluation)
        retention = score_file(file, self._replay.retention_samples).accuracy if self._replay else None
        return file, RecognitionEvaluation(evaluation, measured.latency_ms, retention)

    def copy_user_attachments(self, previous: ModelFile, file: ModelFile) -> ModelFile | None:
        return copy_packed_decoder(previous, file)

    def find_label_errors(self, file: ModelFile) -> list[str]:
        sample_count = min(MAX_CHECKED_SAMPLES, 2 * (self._max_validation_samples or MAX_CHECKED_SAMPLES))
        samples = self.splits.select_training_samples(sample_count)
        return find_label_errors(samples, file, self.load_pretrained_file())

    def evaluate_file(self, file: ModelFile) -> RecognitionEvaluation:
        return evaluate_file(file, self.splits.validation, self.splits.validation_name)

    @cached_property
    def _model_source(self) -> str | None:
        """The checkpoint or pretrained model that the run fine-tunes, or None if it starts from scratch."""
        if self._settings.model or self._settings.from_scratch:
            return self._settings.model
        if self._stored_plan:
            return self._stored_plan.pretrained_model or DEFAULT_MODEL
        return select_pretrained_model(self.splits.select_probe_samples())
