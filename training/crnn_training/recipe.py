"""Builds `Settings` from a YAML recipe or from overrides, with every path made absolute."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from crnn_tf.data.synth import SynthSettings
from crnn_tf.errors import CrnnError, format_choices
from crnn_tf.pretrained import is_pretrained
from crnn_tf.text.yaml_loader import convert_settings, read_yaml_mapping
from crnn_tf.utils.files import resolve_path
from crnn_training.settings import DataSource, Settings


def load_recipe(path: str | Path) -> Settings:
    """Load the YAML recipe at `path`. Its relative paths are resolved against its directory."""
    path = Path(path)
    return _parse_settings(read_yaml_mapping(path), path, path.parent)


def apply_overrides(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """Return `settings` with new values for dotted keys, such as `prune.sparsity`.

    Relative paths are resolved against the working directory.
    """
    mapping = msgspec.to_builtins(settings)
    for dotted_key, value in overrides.items():
        *section_names, key = dotted_key.split(".")
        section = mapping
        for name in section_names:
            if not isinstance(section.get(name), dict):
                choices = [key for key, value in section.items() if isinstance(value, dict)]
                suffix = format_choices(name, choices)
                raise CrnnError(f"{dotted_key}: the settings have no section `{name}`{suffix}")
            section = section[name]
        section[key] = value
    return _parse_settings(mapping, "settings", Path.cwd())


def check_data_paths(settings: Settings) -> None:
    """Raise `CrnnError` if `settings` name no data, or a path that does not exist. No file is read."""
    if not settings.data:
        raise CrnnError("there is nothing to train on: give DATA, or a recipe with `data`")
    for path in (*(source.path for source in settings.data), *settings.val, settings.distil.unlabelled):
        if path and not Path(path).exists():
            raise CrnnError(f"{path}: no such file or directory")


def _parse_settings(mapping: dict[str, Any], location: object, base_directory: Path) -> Settings:
    _check_key_sections(mapping, location)
    # A single path is shorthand for a list of one.
    for key in ("data", "val"):
        if isinstance(mapping.get(key), str):
            mapping[key] = [mapping[key]]
    if isinstance(mapping.get("data"), list | tuple):
        mapping["data"] = [_expand_source(source, base_directory) for source in mapping["data"]]
    return _resolve_paths(convert_settings(mapping, Settings, location), base_directory)


def _list_dotted_keys(mapping: Mapping[str, Any]) -> list[str]:
    """Return the keys of `mapping` and of its sections, such as `train` and `train.lines`."""
    sections = {name: section for name, section in mapping.items() if isinstance(section, dict)}
    return [*map(str, mapping), *(f"{name}.{key}" for name, section in sections.items() for key in section)]


def _check_key_sections(mapping: Mapping[str, Any], location: object) -> None:
    """Raise `CrnnError` for a key that exists, but in another section: `epochs` for `train.epochs`."""
    valid_keys = _list_dotted_keys(msgspec.to_builtins(Settings()))
    for key in _list_dotted_keys(mapping):
        matches = [valid for valid in valid_keys if valid.rpartition(".")[2] == key.rpartition(".")[2]]
        if matches and key not in matches:
            raise CrnnError(f"{location}: there is no key `{key}`; did you mean `{matches[0]}`?")


def _expand_source(source: Any, base_directory: Path) -> Any:
    """Expand the two shorthands: a path for a whole source, and a YAML file's path for `synth`."""
    if isinstance(source, str):
        return {"path": source}
    if isinstance(source, dict) and isinstance(source.get("synth"), str):
        path = Path(resolve_path(source["synth"], base_directory))
        synth = convert_settings(read_yaml_mapping(path), SynthSettings, path).relative_to(path.parent)
        return {**source, "synth": msgspec.to_builtins(synth)}
    return source


def _resolve_paths(settings: Settings, base_directory: Path) -> Settings:
    """Make the paths absolute, so that a run can be resumed from any working directory."""

    def resolve_source(source: DataSource) -> DataSource:
        path = source.path and resolve_path(source.path, base_directory)
        return replace(source, path=path, synth=source.synth and source.synth.relative_to(base_directory))

    def resolve_model(model: str | None) -> str | None:
        return model if model is None or is_pretrained(model) else resolve_path(model, base_directory)

    distil = settings.distil
    unlabeled_directory = distil.unlabelled and resolve_path(distil.unlabelled, base_directory)
    return replace(
        settings,
        data=tuple(map(resolve_source, settings.data)),
        val=tuple(resolve_path(path, base_directory) for path in settings.val),
        model=resolve_model(settings.model),
        distil=replace(distil, teacher=resolve_model(distil.teacher), unlabelled=unlabeled_directory),
    )
