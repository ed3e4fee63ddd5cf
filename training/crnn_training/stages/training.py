"""The three stages that train: `train`, `prune` and `qat`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from crnn_converters.subprocess_converter import ConversionError
from crnn_tf.errors import CrnnError
from crnn_tf.model import save_model
from crnn_tf.model.base import TaskModel
from crnn_tf.model.checkpoint import Checkpoint
from crnn_training.compression.sparsity import (
    adjust_settings_for_sparsity,
    compute_sparsity,
    should_preserve_sparsity,
)
from crnn_training.distributed.cluster import Cluster
from crnn_training.engine.callbacks import DivergenceError
from crnn_training.engine.chief import FitResult, FitSchedule, train_model
from crnn_training.engine.fit_request import FitRequest
from crnn_training.engine.lr_schedule import get_fine_tuning_factor
from crnn_training.engine.weight_interpolation import interpolate_toward_initial_weights
from crnn_training.runs.recorder import StageEvaluation, StageResult
from crnn_training.runs.state import START, Progress, StageName
from crnn_training.runs.time_budget import (
    CHANNEL_PRUNING_STAGE_FRACTIONS,
    STAGE_FRACTIONS,
    compute_default_sample_count,
)
from crnn_training.settings import Settings
from crnn_training.stages.base import SaveCheckpoint, StageContext
from crnn_training.stages.evaluation import evaluate_stage

# The lowest scale of the time and the learning rate of `prune`, for a model that is near its target sparsity.
_MIN_PRUNING_SCALE = 0.1
_SPARSITY_TOLERANCE = 0.005
# A default length below this is not worth the time to build a training graph.
_MIN_DEFAULT_SAMPLE_COUNT = 16


@dataclass(frozen=True)
class StagePlan:
    """The values that depend on the sparsity of a stage's input model.

    Attributes:
        input_sparsity: The fraction of the model's weights that are zero.
        settings: The run's settings, adjusted for that sparsity.
        fractions: Each training stage's relative length.
        pruning_scale: From 0.1 to 1, in proportion to the weights that pruning has yet to remove.
        sample_limit: The stage's length in samples, or None if only wall time limits it.
    """

    input_sparsity: float
    settings: Settings
    fractions: Mapping[StageName, float]
    pruning_scale: float
    sample_limit: int | None


def _compute_sample_limit(context: StageContext, stage: StageName) -> int | None:
    """Return the length in samples that `lines` or `epochs` give `stage`, or None if neither is set."""
    settings, plan = context.settings, context.state
    fit_settings = settings.get_fit_settings(stage)
    if not fit_settings.epochs:
        return fit_settings.lines
    # An epoch is one pass over the real samples, together with everything that is mixed in with them.
    real_fraction = sum(source.weight for source in settings.data if source.path)
    real_fraction /= sum(source.weight for source in settings.data)
    real_fraction *= (1 - plan.replay_fraction) * (1 - plan.label_synthesis_fraction)
    has_teacher = fit_settings.distil and (settings.distil.teacher or stage != "train")
    if has_teacher and settings.distil.unlabelled:
        real_fraction *= 1 - settings.distil.unlabelled_share
    return max(1, round(fit_settings.epochs * context.data.real_sample_count / real_fraction))


@dataclass(frozen=True)
class FitStage:
    """Loads or resumes a model, trains it, saves it and evaluates it. Subclasses override the hooks."""

    name: ClassVar[StageName]
    cluster: Cluster
    save_checkpoint: SaveCheckpoint

    def run(self, context: StageContext) -> StageResult:
        """See `Stage.run`."""
        start_seconds = context.budget.clock.seconds
        model = context.load_model(context.directory.find_input(self.name))
        plan = self._create_plan(context, compute_sparsity(model.get_named_weights()))
        resume_path = context.directory.get_resume_path(self.name)
        if resume_path.exists():
            student = Checkpoint.read(resume_path)
            model = student.build_model()
        else:
            model = self.prepare_model(context, model)
            student = Checkpoint.from_model(model)
        progress = setup_seconds = None
        notes: tuple[str, ...] = ()
        is_out_of_time = self._is_out_of_time(context, plan)
        if self.requires_steps(plan) or not (plan.sample_limit == 0 or is_out_of_time):
            progress, first_step_seconds, is_out_of_time = self._fit(
                context, plan, model, student, start_seconds
            )
            setup_seconds = first_step_seconds - start_seconds
            self.finalize_model(context, model)
        if is_out_of_time and plan.sample_limit != 0:
            outcome = "took only a few steps" if progress else "took no training steps"
            notes = (f"No time was left for {self.name}, which {outcome}. Give more minutes to continue.",)
        save_model(model, context.directory.get_checkpoint_path(self.name))
        is_unchanged = not (progress or resume_path.exists())
        evaluation = (is_unchanged and self.reuse_evaluation(context)) or self._evaluate(context, model)
        return StageResult(evaluation, progress, self.is_reference(context), notes, setup_seconds)

    def prepare_model(self, context: StageContext, model: TaskModel) -> TaskModel:
        """Turn the stage's input model into the model to train."""
        raise NotImplementedError

    def finalize_model(self, context: StageContext, model: TaskModel) -> None:
        """Adjust the weights of `model` after its last step."""

    def reuse_evaluation(self, context: StageContext) -> StageEvaluation | None:
        """Return the evaluation of a stage that took no steps, if this process has measured that model."""
        return None

    def requires_steps(self, plan: StagePlan) -> bool:
        """Return whether the stage must call `fit` even with no time or no samples allotted."""
        return False

    def get_peak_rate(self, context: StageContext, plan: StagePlan, progress: Progress) -> float:
        """Return the learning rate before warmup and decay."""
        return plan.settings.get_learning_rate(self.name)

    def get_default_teacher(self, context: StageContext) -> Checkpoint | None:
        """Return the model to distill from when the settings name none."""
        return Checkpoint.read(context.directory.get_checkpoint_path("train"))

    def is_reference(self, context: StageContext) -> bool:
        """Return whether exports are compared with this stage's model."""
        return False

    def has_fallback(self, context: StageContext) -> bool:
        """Return whether the run can continue if this stage's model cannot be converted."""
        return False

    def _create_plan(self, context: StageContext, input_sparsity: float) -> StagePlan:
        settings = adjust_settings_for_sparsity(context.settings, self.name, input_sparsity)
        if context.pruned_spec or context.state.reference_stage == "prune":
            fractions = CHANNEL_PRUNING_STAGE_FRACTIONS
            pruning_scale = 1.0
        else:
            kept_sparsity = input_sparsity if should_preserve_sparsity(settings, self.name) else 0.0
            pruning_scale = min(
                1.0, max(_MIN_PRUNING_SCALE, 2 * (settings.prune.target_sparsity - kept_sparsity))
            )
            is_pruned = abs(settings.prune.target_sparsity - input_sparsity) <= _SPARSITY_TOLERANCE
            is_skipped = is_pruned and kept_sparsity and _compute_sample_limit(context, "prune") is None
            prune_fraction = 0.0 if is_skipped else STAGE_FRACTIONS["prune"] * pruning_scale
            fractions = {**STAGE_FRACTIONS, "prune": prune_fraction}
        sample_limit = _compute_sample_limit(context, self.name)
        if sample_limit is None and not (settings.minutes and fractions[self.name]):
            real_sample_count = round(context.data.real_sample_count / (1 - context.state.replay_fraction))
            train_sample_count = _compute_sample_limit(context, "train") or 0
            run_sample_count = train_sample_count / fractions["train"] or compute_default_sample_count(
                real_sample_count, context.data.has_synthetic_source, settings.from_scratch
            )
            sample_limit = round(run_sample_count * fractions[self.name])
            if sample_limit < _MIN_DEFAULT_SAMPLE_COUNT:
                sample_limit = 0
        return StagePlan(input_sparsity, settings, fractions, pruning_scale, sample_limit)

    def _is_out_of_time(self, context: StageContext, plan: StagePlan) -> bool:
        """Return whether building the graph would use up this stage's time. `train` always gets to try."""
        budget = replace(context.budget, deadline=context.budget.deadline - context.budget.setup_seconds)
        seconds = budget.get_training_seconds(
            context.pending_stages, plan.fractions, 0.0, budget.setup_seconds
        )
        return self.name != "train" and not context.state.progress.fraction and seconds <= 0

    def _fit(
        self,
        context: StageContext,
        plan: StagePlan,
        model: TaskModel,
        student: Checkpoint,
        start_seconds: float,
    ) -> FitResult:
        progress = context.state.progress
        budget = context.budget
        request = FitRequest(
            stage=self.name,
            settings=plan.settings,
            student=student,
            teacher=self._select_teacher(context),
            run_plan=context.state.run_plan,
            labels_digest=context.task.labels_digest,
            completed_fraction=progress.fraction,
            samples_seen=progress.samples_seen,
            stage_sample_count=None if plan.settings.minutes else plan.sample_limit,
        )

        def get_time_limit() -> float:
            setup_seconds = budget.clock.seconds - start_seconds
            return budget.get_training_seconds(
                context.pending_stages, plan.fractions, progress.fraction, setup_seconds
            )

        sample_limit = None if plan.sample_limit is None else max(1, plan.sample_limit)
        schedule = FitSchedule(
            budget.clock, partial(self.get_peak_rate, context, plan), sample_limit, get_time_limit
        )
        try:
            return train_model(
                model,
                request,
                schedule,
                progress,
                task=context.task,
                data=context.data,
                cluster=self.cluster,
                save_checkpoint=partial(self.save_checkpoint, self.name),
            )
        except DivergenceError as error:
            resume_path = context.directory.get_resume_path(self.name)
            raise DivergenceError(
                f"{self.name} diverged ({error}); try a lower {self.name}.learning_rate in a new directory"
                + (f"; the last finite weights are in {resume_path}" if resume_path.exists() else "")
            ) from error

    def _select_teacher(self, context: StageContext) -> Checkpoint | None:
        if not context.settings.get_fit_settings(self.name).distil:
            return None
        return context.teacher or self.get_default_teacher(context)

    def _evaluate(self, context: StageContext, model: TaskModel) -> StageEvaluation | None:
        try:
            return evaluate_stage(context, self.name, model)
        except ConversionError as error:
            if self.has_fallback(context):
                return None
            checkpoint_path = context.directory.get_checkpoint_path(self.name)
            raise CrnnError(f"{error}; the trained model is in {checkpoint_path}") from error


class TrainStage(FitStage):
    """Trains or fine-tunes the float model."""

    name = "train"

    def prepare_model(self, context: StageContext, model: TaskModel) -> TaskModel:
        model.spec = context.task.adapt_spec(model.spec, context.state.run_plan)
        return model

    def finalize_model(self, context: StageContext, model: TaskModel) -> None:
        baseline = context.state.get_summary(START)
        if baseline and context.state.replay_fraction:
            initial_weights = Checkpoint.read(context.directory.get_checkpoint_path(START)).arrays
            interpolate_toward_initial_weights(model, initial_weights, baseline.cer, context.task.validate)

    def get_peak_rate(self, context: StageContext, plan: StagePlan, progress: Progress) -> float:
        """Lower a fine-tune's default rate if it will take few steps, or many epochs."""
        rate = super().get_peak_rate(context, plan, progress)
        baseline = context.state.get_summary(START)
        if not baseline or plan.settings.train.learning_rate:
            return rate
        real_sample_count = None if context.data.has_synthetic_source else context.data.real_sample_count
        return rate * get_fine_tuning_factor(
            progress, context.state.run_plan, baseline.cer, real_sample_count
        )

    def get_default_teacher(self, context: StageContext) -> Checkpoint | None:
        return None

    def is_reference(self, context: StageContext) -> bool:
        return True


class PruneStage(FitStage):
    """Removes channels if the settings ask for it, then prunes by magnitude while training."""

    name = "prune"

    def prepare_model(self, context: StageContext, model: TaskModel) -> TaskModel:
        if not context.pruned_spec:
            return model
        return context.task.prune_channels(model, context.pruned_spec, context.generate_calibration_inputs())

    def reuse_evaluation(self, context: StageContext) -> StageEvaluation | None:
        evaluation = context.evaluations.get("train")
        return evaluation.with_name(self.name) if evaluation and not context.pruned_spec else None

    def requires_steps(self, plan: StagePlan) -> bool:
        # The pruning masks are applied only during steps.
        return plan.settings.prune.target_sparsity > plan.input_sparsity + _SPARSITY_TOLERANCE

    def get_peak_rate(self, context: StageContext, plan: StagePlan, progress: Progress) -> float:
        return super().get_peak_rate(context, plan, progress) * plan.pruning_scale

    def is_reference(self, context: StageContext) -> bool:
        # The user accepted the cost of channel pruning, so it does not count toward `export.max_loss`.
        return context.pruned_spec is not None


class QatStage(FitStage):
    """Quantization-aware training: calibrates the model, and trains it with fake quantization."""

    name = "qat"

    def prepare_model(self, context: StageContext, model: TaskModel) -> TaskModel:
        return context.quantize(model)

    def has_fallback(self, context: StageContext) -> bool:
        return "export" in context.pending_stages
