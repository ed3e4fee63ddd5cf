"""Starts or resumes a run, and executes its stages in order."""

import hashlib
import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace as replace_fields
from pathlib import Path

# On import, wordfreq inspects every loaded module, which takes seconds once TensorFlow is loaded.
import wordfreq  # noqa: F401
from msgspec.structs import asdict, replace

from crnn_converters.subprocess_converter import SubprocessConverter
from crnn_tf.errors import CrnnError
from crnn_tf.evaluation.run_summary import StageSummary
from crnn_tf.model.checkpoint import Checkpoint
from crnn_tf.model.spec import ModelSpec
from crnn_tf.modelfile import FORMAT_VERSION
from crnn_tf.pretrained import is_pretrained, resolve_checkpoint_path
from crnn_training.detection.task import DetectionTask
from crnn_training.distributed.cluster import Cluster, describe_devices, join_cluster
from crnn_training.distributed.tf_config import Shard, get_local_shard
from crnn_training.engine.fit_request import FitRequest
from crnn_training.engine.trainer import fit
from crnn_training.recognition.task import RecognitionTask
from crnn_training.runs import resume
from crnn_training.runs.directory import RunDirectory, RunInUseError
from crnn_training.runs.recorder import RunRecorder
from crnn_training.runs.state import STAGES, START, TEACHER_DIGEST_KEY, RunPlan, RunState, StageName
from crnn_training.runs.time_budget import Clock, TimeBudget
from crnn_training.settings import Settings
from crnn_training.stages.base import Stage, StageContext
from crnn_training.stages.evaluation import BaselineStage
from crnn_training.stages.export import ExportStage
from crnn_training.stages.training import PruneStage, QatStage, TrainStage
from crnn_training.task import Task

_logger = logging.getLogger(__name__)


def create_task(settings: Settings, stored_plan: RunPlan | None = None) -> Task:
    """Create the task that `settings` name, and load its labels. `stored_plan` is None for a new run."""
    if settings.task == "detection":
        return DetectionTask(settings)
    return RecognitionTask(settings, stored_plan)


def run(
    settings: Settings,
    output_directory: str | Path,
    stages: Sequence[StageName] = STAGES,
    *,
    start_time: float | None = None,
) -> list[StageSummary]:
    """Train, prune, quantize and export a model, as `crnn run` does. An interrupted run is resumed.

    Args:
        settings: The data, the model and the hyperparameters.
        output_directory: The run directory: new, empty, or holding a run with the same settings.
        stages: The stages to run, in order. Those that are complete are skipped.
        start_time: The `time.monotonic()` value from which `settings.minutes` counts. The default is now.

    Returns:
        The summary of each completed stage. It is empty on every worker except the chief.

    Raises:
        CrnnError: The settings, the data or the directory cannot be used, or no export passed its checks.
        WorkerLost: Another worker of the cluster stopped.
    """
    if get_local_shard().worker_index:
        run_worker()
        return []
    startup_seconds = 0.0 if start_time is None else time.monotonic() - start_time
    with join_cluster() as cluster:
        # The wait for the other workers does not count toward the time budget.
        clock = Clock(time.monotonic() - startup_seconds)
        # The empty broadcasts release the workers.
        try:
            summaries = _run_chief(settings, RunDirectory(output_directory), tuple(stages), cluster, clock)
        except CrnnError:
            cluster.broadcast_bytes()
            raise
        cluster.broadcast_bytes()
        return list(summaries)


def run_worker() -> None:
    """Train on each request that the chief broadcasts, until it sends an empty one. No file is written."""
    task = data = None
    with join_cluster() as cluster:
        while message := cluster.broadcast_bytes():
            request = FitRequest.from_bytes(message)
            task = task or create_task(request.settings, request.run_plan)
            if task.labels_digest != request.labels_digest:
                raise CrnnError(
                    f"worker {cluster.shard.worker_index + 1}: its labels differ from the chief's"
                )
            data = data or task.build_data_module(request.student.spec, request.run_plan, cluster.shard)
            fit(request, task, data, cluster)


@contextmanager
def open_trained_run(settings: Settings, path: str | Path) -> Iterator[StageContext]:
    """Lock a trained run, to export more files from it. Its stored state is not changed."""
    directory = RunDirectory(path)
    state = replace(directory.read_trained_state(), settings=settings)
    task = _create_checked_task(settings, state, directory)
    spec = Checkpoint.read(directory.get_checkpoint_path("train")).spec
    data = task.build_data_module(spec, state.run_plan, Shard())
    with SubprocessConverter() as converter, directory.lock():
        yield StageContext(directory, state, task, data, converter, TimeBudget(Clock(time.monotonic())))


def _run_chief(
    settings: Settings,
    directory: RunDirectory,
    requested: tuple[StageName, ...],
    cluster: Cluster,
    clock: Clock,
) -> Sequence[StageSummary]:
    stored = directory.read_state() if requested[0] == "train" else directory.read_trained_state()
    if stored:
        settings = resume.restore_stored_defaults(stored, settings)
        resume.check_settings_unchanged(stored, settings, requested, directory)
    pending = resume.select_pending_stages(stored, requested, directory)
    is_extension = (
        stored and not pending and "train" in requested and resume.has_more_minutes(stored, settings)
    )
    if is_extension:
        pending = list(requested)
    task = _create_checked_task(settings, stored, directory)
    start_path = directory.get_checkpoint_path(START)
    start = Checkpoint.read(start_path) if start_path.exists() else Checkpoint.from_model(task.build_model())
    state = stored or RunState(
        FORMAT_VERSION, settings, task.labels_digest, requested, **asdict(task.plan_run(start))
    )
    spec = task.adapt_spec(start.spec, state.run_plan)
    data = task.build_data_module(spec, state.run_plan, cluster.shard)

    # Every input is validated before anything is written. The converter's process starts up meanwhile.
    with SubprocessConverter() as converter:
        teacher = _load_teacher(task, settings, spec)
        digests = data.validate_and_hash_inputs() | _hash_teacher(settings)
        resume.check_digests_unchanged(state.digests, digests, directory)
        if not pending:
            _logger.info("%s: is finished already, and nothing was changed", directory.path)
            return state.summaries
        if "train" in pending:
            _logger.info("training on %s, using %s", task.describe_data(), describe_devices())
        pruned_spec = _select_pruned_spec(task, spec, directory, converter) if "prune" in pending else None
        if len(requested) > 1 and not (pruned_spec or settings.prune.target_sparsity):
            pending = [stage for stage in pending if stage != "prune"]

        with directory.lock():
            if directory.read_state() != stored:
                raise RunInUseError(directory.path)
            if is_extension:
                _logger.info(
                    "%s: training further, for %g minutes from now", directory.path, settings.minutes
                )
                state = resume.extend_state(state, settings, requested)
            elif stored:
                state = resume.build_resumed_state(stored, settings, requested, pending[0], directory)
            if "train" in requested and settings.minutes:
                state = replace(state, max_minutes=max(settings.minutes, state.max_minutes or 0))
            clock = Clock(clock.origin - state.progress.seconds)
            recorder = RunRecorder(directory, replace(state, digests=digests), clock)
            if is_extension:
                recorder.record_extension()
            recorder.record_start(start, pending[0])
            budget = TimeBudget(clock, state.budget_start_seconds + 60 * (settings.minutes or math.inf))
            context = StageContext(
                directory, recorder.state, task, data, converter, budget, pending, pruned_spec, teacher
            )
            _run_stages(context, recorder, cluster)
            return recorder.state.summaries


def _run_stages(context: StageContext, recorder: RunRecorder, cluster: Cluster) -> None:
    """Run `context.pending_stages`. After each, record its result and derive the next context."""
    stages: dict[str, Stage] = {
        START: BaselineStage(),
        "train": TrainStage(cluster, recorder.record_progress),
        "prune": PruneStage(cluster, recorder.record_progress),
        "qat": QatStage(cluster, recorder.record_progress),
        "export": ExportStage(),
    }
    names: list[str] = list(context.pending_stages)
    if "train" in names and not (context.settings.from_scratch or context.state.get_summary(START)):
        names.insert(0, START)
    for name in names:
        result = stages[name].run(context)
        recorder.record_result(result)
        pending = [stage for stage in context.pending_stages if stage != name]
        context = replace_fields(context, state=recorder.state, pending_stages=pending)
        if evaluation := result.evaluation:
            _logger.info("%s: validation %s", name, context.task.format_scores(evaluation.details.scores))
            context = replace_fields(
                context,
                budget=context.budget.with_measured_costs(result.setup_seconds, evaluation.seconds),
                evaluations={**context.evaluations, name: evaluation},
            )


def _create_checked_task(settings: Settings, stored: RunState | None, directory: RunDirectory) -> Task:
    task = create_task(settings, stored.run_plan if stored else None)
    if stored:
        resume.check_digests_unchanged(
            {"labels": stored.labels_digest}, {"labels": task.labels_digest}, directory
        )
    return task


def _load_teacher(task: Task, settings: Settings, student: ModelSpec) -> Checkpoint | None:
    if not (source := settings.distil.teacher):
        return None
    return Checkpoint.from_model(task.load_teacher(source, student))


def _hash_teacher(settings: Settings) -> dict[str, str]:
    # A release may replace a pretrained model's weights, and a stored run must still resume.
    if not (source := settings.distil.teacher) or is_pretrained(source):
        return {}
    digest = hashlib.sha256(resolve_checkpoint_path(source).read_bytes()).hexdigest()
    return {TEACHER_DIGEST_KEY.format(source=source): digest}


def _select_pruned_spec(
    task: Task, spec: ModelSpec, directory: RunDirectory, converter: SubprocessConverter
) -> ModelSpec | None:
    """Select the target of channel pruning before training, so that an unreachable limit fails early."""
    resume_path = directory.get_resume_path("prune")
    pruned_spec = (
        Checkpoint.read(resume_path).spec
        if resume_path.exists()
        else task.search_pruned_spec(spec, converter)
    )
    return None if pruned_spec == spec else pruned_spec
