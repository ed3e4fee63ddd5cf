"""Resuming a run: which stages remain, and whether its settings and data are unchanged."""

import logging
import zlib
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import asdict, replace

from crnn_tf.data.synth.settings import DEFAULT_STYLE_WEIGHTS
from crnn_tf.errors import CrnnError
from crnn_tf.model.checkpoint import Checkpoint
from crnn_training.compression.sparsity import adjust_settings_for_sparsity, compute_sparsity
from crnn_training.runs.directory import RunDirectory
from crnn_training.runs.recorder import read_resume_progress
from crnn_training.runs.state import STAGES, START, RunState, StageName
from crnn_training.runs.time_budget import STAGE_FRACTIONS
from crnn_training.settings import Settings

_logger = logging.getLogger(__name__)

_MUTABLE_SETTINGS = {"minutes", "recompute", "xla"}
# The default `styles` of the releases that stored formats 1 and 2.
_FORMAT_2_STYLE_WEIGHTS = {
    **{"sign": 47, "print": 17, "form": 18, "receipt": 6, "typewriter": 4, "handwriting": 2},
    **{"dot_matrix": 1.5, "segment": 0.5, "plate": 1.5, "clean": 2.5},
}


def select_pending_stages(
    state: RunState | None, requested: tuple[StageName, ...], directory: RunDirectory
) -> list[StageName]:
    """Return the `requested` stages that come after the last completed one."""
    completed = state.completed_stages if state else []
    # An early export does not prevent pruning or QAT from being added, and a deleted file is exported again.
    if "export" in completed and not ("export" in requested and directory.export_path.exists()):
        completed.remove("export")
    remaining = STAGES[STAGES.index(completed[-1]) + 1 :] if completed else STAGES
    if len(requested) == 1 and requested[0] not in (*completed, *remaining):
        raise CrnnError(
            f"{directory.path}: {requested[0]} must run before {completed[-1]}, which is complete"
        )
    return [stage for stage in requested if stage in remaining]


def has_more_minutes(state: RunState, settings: Settings) -> bool:
    """Return whether `settings` give a finished run a larger time budget than it has had."""
    # A run without a budget is compared with its duration, plus a margin for the time that was not recorded.
    previous_minutes = state.max_minutes or state.settings.minutes or 1.1 * state.progress.seconds / 60
    sample_counts = [point.lines for point in state.progress.history if point.stage == "train"]
    has_reached_limit = (
        settings.train.lines is not None and max(sample_counts, default=0) >= settings.train.lines
    )
    # Only a time budget can end a stage before its last epoch.
    has_finished_epochs = settings.train.epochs and not (state.max_minutes or state.settings.minutes)
    return (settings.minutes or 0) > previous_minutes and not (has_reached_limit or has_finished_epochs)


def extend_state(state: RunState, settings: Settings, requested: tuple[StageName, ...]) -> RunState:
    """Return the state from which a finished run trains further, and then repeats the later stages."""
    return replace(
        state,
        settings=settings,
        requested_stages=requested,
        budget_start_seconds=state.progress.seconds,
        progress=state.progress.start_next_stage(),
        summaries=tuple(summary for summary in state.summaries if summary.name == START),
        error_counts={},
        notes=(),
    )


def restore_stored_defaults(state: RunState, settings: Settings) -> Settings:
    """Return `settings` with the default synthetic styles of the release that began the run."""
    sources = list(settings.data)
    for index, (source, stored) in enumerate(zip(settings.data, state.settings.data, strict=False)):
        has_default = source.synth and source.synth.styles == DEFAULT_STYLE_WEIGHTS
        if source.synth and has_default and stored.synth and stored.synth.styles == _FORMAT_2_STYLE_WEIGHTS:
            sources[index] = replace(source, synth=replace(source.synth, styles=stored.synth.styles))
    return replace(settings, data=tuple(sources))


def check_settings_unchanged(
    state: RunState, settings: Settings, requested: tuple[StageName, ...], directory: RunDirectory
) -> None:
    """Raise `CrnnError` if `settings` differ from the stored ones in a key that affects work already done."""
    started = {"train", *state.completed_stages}
    started.update(stage for stage in STAGES if directory.get_resume_path(stage).exists())
    mutable_keys = _MUTABLE_SETTINGS | (set(STAGES) - started)
    if requested[0] not in started:
        mutable_keys.add("distil")
    trained_path = directory.get_checkpoint_path("train")
    sparsity = compute_sparsity(dict(Checkpoint.read(trained_path).arrays)) if trained_path.exists() else 0.0
    stored = _normalize_settings(state.settings, sparsity)
    current = _normalize_settings(settings, sparsity)
    if changed_keys := [key for key in stored if key not in mutable_keys and stored[key] != current[key]]:
        raise CrnnError(
            f"{directory.path}: holds a run with other settings ({', '.join(changed_keys)}); "
            "pass the same ones, or choose another directory"
        )


def _normalize_settings(settings: Settings, sparsity: float) -> dict[str, object]:
    """Resolve the computed defaults. Data paths are dropped, because digests cover their content."""
    prune = adjust_settings_for_sparsity(settings, "prune", sparsity).prune
    resolved = replace(settings, prune=replace(prune, sparsity=prune.target_sparsity))
    stages: dict[str, object] = {
        stage: replace(resolved.get_fit_settings(stage), learning_rate=settings.get_learning_rate(stage))
        for stage in STAGE_FRACTIONS
    }
    sources = [
        replace(source, path=source.path and ".", synth=source.synth and source.synth.relative_to("."))
        for source in settings.data
    ]
    return {**asdict(settings), **stages, "data": sources, "val": len(settings.val)}


def compute_synthetic_checksum(settings: Settings) -> int:
    """Hash only the sizes of the font and text files, because a font directory may hold gigabytes."""
    sizes = []
    for synth in (source.synth for source in settings.data if source.synth):
        font_paths = (font.path for font in synth.font_sources)
        for root in map(Path, (*font_paths, *synth.corpus, *synth.words, *synth.labels)):
            sizes += sorted(path.stat().st_size for path in (root, *root.rglob("[!.]*")) if path.is_file())
    return zlib.crc32(repr(sizes).encode())


def check_digests_unchanged(
    stored: Mapping[str, str], current: Mapping[str, str], directory: RunDirectory
) -> None:
    """Raise `CrnnError` if a key of both mappings has two different digests."""
    for key in stored.keys() & current.keys():
        if stored[key] != current[key]:
            raise CrnnError(
                f"{directory.path}: the {key} have changed since this run began; choose another directory"
            )


def build_resumed_state(
    state: RunState,
    settings: Settings,
    requested: tuple[StageName, ...],
    stage: StageName,
    directory: RunDirectory,
) -> RunState:
    """Return the state from which a stored run continues at `stage`. Nothing is written."""
    for earlier_stage in STAGES[: STAGES.index(stage)]:
        if earlier_stage not in state.completed_stages and directory.get_resume_path(earlier_stage).exists():
            raise CrnnError(
                f"{directory.path}: {earlier_stage} was interrupted; "
                f"finish it first, or delete {directory.get_resume_path(earlier_stage).name}"
            )
    resume_path = directory.get_resume_path(stage)
    if resume_path.exists():
        progress = read_resume_progress(resume_path)
    else:
        progress = state.progress.start_next_stage()
    is_same_budget = (requested, settings.minutes) == (state.requested_stages, state.settings.minutes)
    budget_start = state.budget_start_seconds if is_same_budget else progress.seconds
    if resume_path.exists() or requested == state.requested_stages:
        minutes_left = max(0, (settings.minutes or 0) - (progress.seconds - budget_start) / 60)
        suffix = f", with {minutes_left:.1f} minutes left" if settings.minutes else ""
        _logger.info("%s: resuming at %.0f%% of %s%s", directory.path, 100 * progress.fraction, stage, suffix)
    return replace(
        state,
        settings=settings,
        requested_stages=requested,
        budget_start_seconds=budget_start,
        progress=progress,
        summaries=tuple(summary for summary in state.summaries if summary.name != "export"),
    )
