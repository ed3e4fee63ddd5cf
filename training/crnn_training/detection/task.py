"""Connects text detection to the training pipeline."""

import math
from collections.abc import Iterable
from typing import Any, cast

from numpy.typing import NDArray

from crnn_converters.subprocess_converter import SubprocessConverter
from crnn_tf.detection.runtime import LiteRtDetectionModel
from crnn_tf.detection_maps import CHANNEL_COUNT, SCORE_CHANNEL_COUNT
from crnn_tf.errors import CrnnError
from crnn_tf.model import DetectionNetwork, KerasDetectionModel, keras, load_model, tf
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.model.detection.losses import compute_detection_loss
from crnn_tf.model.spec import ModelSpec
from crnn_tf.modelfile import DetectorInfo, ModelFile
from crnn_tf.pretrained import DEFAULT_DETECTOR, is_pretrained, resolve_model_path
from crnn_training.detection.data_module import DetectionDataModule
from crnn_training.detection.dataset_splits import PageSplits
from crnn_training.detection.evaluation import DetectionEvaluation, evaluate_detector
from crnn_training.distributed.tf_config import Shard
from crnn_training.runs.state import RunPlan
from crnn_training.settings import FitSettings, Settings
from crnn_training.task import ValidationScores

DEFAULT_REPLAY_FRACTION = 0.25
_MAX_PROBE_PAGES = 8


class DetectionTask:
    """Implements `crnn_training.task.Task`, which documents the methods, for the text detector."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._model_source = None if settings.from_scratch else settings.model or DEFAULT_DETECTOR
        self._replay_fraction = 0.0
        self._traced_model: tuple[DetectionNetwork, KerasDetectionModel] | None = None
        self.splits = PageSplits(settings)
        self.labels_digest = self.splits.labels_digest
        self._probe_pages = self.splits.validation[
            :: math.ceil(len(self.splits.validation) / _MAX_PROBE_PAGES)
        ]

    def describe_data(self) -> str:
        replay = f", with {self._replay_fraction:.0%} replay of synthetic pages"
        return self.splits.describe() + (replay if self._replay_fraction else "")

    def format_scores(self, scores: ValidationScores) -> str:
        return f"detection F1 {scores.accuracy:.1%}"

    def build_model(self) -> DetectionNetwork:
        if self._model_source:
            return load_model(self._model_source, DetectionNetwork)
        keras.utils.set_random_seed(self._settings.seed)
        return DetectionNetwork.from_architecture(initializer=self._settings.initialiser)

    def plan_run(self, start: Checkpoint) -> RunPlan:
        if not self._model_source:
            return RunPlan()
        file = self.load_pretrained_file()
        model = (
            LiteRtDetectionModel(file)
            if file
            else KerasDetectionModel(cast(DetectionNetwork, start.build_model()))
        )
        probe = evaluate_detector(model, self._probe_pages, "")
        replay = self._settings.replay
        if replay is None:
            replay = 0.0 if self.splits.has_synthetic_source else DEFAULT_REPLAY_FRACTION
        return RunPlan(initial_error_rate=probe.scores.error_rate, replay_fraction=replay)

    def adapt_spec(self, spec: ModelSpec, plan: RunPlan) -> ModelSpec:
        return spec

    def build_data_module(self, spec: ModelSpec, plan: RunPlan, shard: Shard) -> DetectionDataModule:
        self._replay_fraction = plan.replay_fraction
        return DetectionDataModule(self.splits, shard, plan.replay_fraction)

    def load_teacher(self, source: str, student: ModelSpec) -> DetectionNetwork:
        return load_model(source, DetectionNetwork)

    def compute_loss(
        self, targets: tf.Tensor, outputs: tf.Tensor, teacher_outputs: tf.Tensor | None, settings: FitSettings
    ) -> tuple[tf.Tensor, tf.Tensor]:
        loss = compute_detection_loss(targets, outputs)
        if teacher_outputs is not None:
            logits, geometry = tf.split(teacher_outputs, [SCORE_CHANNEL_COUNT, -1], axis=-1)
            teacher_targets = tf.concat([tf.sigmoid(logits), geometry, targets[..., CHANNEL_COUNT:]], axis=-1)
            loss += settings.distil * (compute_detection_loss(teacher_targets, outputs) - loss)
        # The geometry term is normalized over the whole batch, so every crop gets the batch's loss.
        losses = tf.fill(tf.shape(outputs)[:1], loss)
        return losses, losses

    def validate(self, model: Any) -> ValidationScores:
        # Tracing a graph is slow, so it is reused for as long as the model is the same.
        if not self._traced_model or self._traced_model[0] is not model:
            self._traced_model = model, KerasDetectionModel(model)
        # A page costs as much as a training step, so a validation that only reports progress takes a subset.
        stages = self._settings.train, self._settings.prune, self._settings.qat
        selects_weights = any(stage.depends_on_validation for stage in stages)
        pages = self.splits.validation if selects_weights else self._probe_pages
        return evaluate_detector(self._traced_model[1], pages, "").scores

    def search_pruned_spec(self, spec: ModelSpec, converter: SubprocessConverter) -> ModelSpec:
        return spec

    def prune_channels(self, model: Any, spec: ModelSpec, batches: Iterable[NDArray[Any]]) -> Any:
        raise CrnnError("a detector's channels cannot be pruned")

    def load_pretrained_file(self) -> ModelFile[Any] | None:
        if self._model_source and is_pretrained(self._model_source):
            return ModelFile.read(resolve_model_path(self._model_source), DetectorInfo)
        return None

    def finalize_file(
        self, file: ModelFile[Any], measured: Any
    ) -> tuple[ModelFile[Any], DetectionEvaluation]:
        return file, measured

    def copy_user_attachments(self, previous: ModelFile[Any], file: ModelFile[Any]) -> ModelFile[Any]:
        return file

    def find_label_errors(self, file: ModelFile[Any]) -> list[str]:
        # Boxes are not checked: data sets differ in what they count as one line, or as text at all.
        return []

    def evaluate_file(self, file: ModelFile[Any]) -> DetectionEvaluation:
        splits = self.splits
        return evaluate_detector(LiteRtDetectionModel(file), splits.validation, splits.validation_name)
