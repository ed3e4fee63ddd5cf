"""The pretrained models in the package, and resolving a model argument to a file."""

import logging
from functools import cache
from pathlib import Path

from crnn_tf.errors import CrnnError, suggest_name

DEFAULT_MODEL = "latin"
DEFAULT_DETECTOR = "detector"
CHECKPOINT_SUFFIX = ".safetensors"
EXPORT_NAME = "model.tflite"
_MODELS_DIRECTORY = Path(__file__).parent / "models"


def list_pretrained_models() -> list[str]:
    """Return the names of the pretrained models, sorted."""
    return sorted(path.stem for path in _MODELS_DIRECTORY.glob("*.tflite"))


def is_pretrained(model: str | Path) -> bool:
    """Return whether `model` is a pretrained model's name. Warns if it shadows a run directory."""
    is_model_name = model in list_pretrained_models()
    if is_model_name and Path(model, EXPORT_NAME).exists():
        _warn_shadowed_directory(str(model))
    return is_model_name


@cache
def _warn_shadowed_directory(name: str) -> None:
    logging.getLogger(__name__).warning(
        "%s is the pretrained model; write ./%s for the run directory of that name", name, name
    )


def resolve_model_path(model: str | Path) -> Path:
    """Return the `.tflite` of a pretrained model or a run directory, and any other path unchanged."""
    if is_pretrained(model):
        return _MODELS_DIRECTORY / f"{model}.tflite"
    return Path(model, EXPORT_NAME) if Path(model).is_dir() else _check_not_mistyped(Path(model))


def resolve_checkpoint_path(model: str | Path) -> Path:
    """Return the checkpoint of a pretrained model or a run directory, and any other path unchanged."""
    if is_pretrained(model):
        return _MODELS_DIRECTORY / f"{model}{CHECKPOINT_SUFFIX}"
    if Path(model).is_dir():
        paths = [Path(model, name + CHECKPOINT_SUFFIX) for name in ("model", "prune", "train")]
        return next((path for path in paths if path.exists()), paths[-1])
    return _check_not_mistyped(Path(model))


def _check_not_mistyped(path: Path) -> Path:
    """Return `path`, unless it does not exist and resembles the name of a pretrained model."""
    if not (path.suffix or path.exists()) and (
        suggestion := suggest_name(path.name, list_pretrained_models())
    ):
        raise CrnnError(f"{path}: there is no such file, run directory or pretrained model{suggestion}")
    return path
