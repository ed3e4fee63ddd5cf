"""Loading YAML settings: recipes, synthesis settings and `--set` values."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import yaml

from crnn_tf.errors import CrnnError, suggest_name
from crnn_tf.text import read_text

MAX_YAML_BYTES = 1 << 20


class _StringLoader(yaml.SafeLoader):
    """Loads every scalar but null as a string, for msgspec to convert: `charset: 0123` keeps its zero."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        # A few nested aliases can expand to gigabytes.
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases (*name) are not supported")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            [(key, _)] = Counter(str(key.value) for key, _ in node.value).most_common(1)
            raise yaml.YAMLError(f"`{key}` is given twice")
        return mapping


for _tag in ("bool", "int", "float", "timestamp"):
    _StringLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def parse_yaml(text: str, location: object) -> Any:
    """Parse `text`, with scalars as strings. Errors start with `location`."""
    try:
        return yaml.load(text, _StringLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise CrnnError(f"{location}{line}: is not valid YAML: {getattr(error, 'problem', error)}") from error


def read_yaml_mapping(path: Path) -> dict[str, Any]:
    """Read a YAML file whose top level is a mapping."""
    values = parse_yaml(read_text(path, max_bytes=MAX_YAML_BYTES), path)
    if not isinstance(values, dict):
        raise CrnnError(f"{path}: a settings file is a YAML mapping, with lines of `key: value`")
    return values


def convert_settings[Settings](
    values: dict[str, Any], settings_type: type[Settings], location: object
) -> Settings:
    """Convert parsed YAML to the msgspec struct `settings_type`. Errors start with `location`."""
    try:
        return msgspec.convert(values, settings_type, strict=False)
    except msgspec.ValidationError as error:
        message = str(error).replace("`$.", "`")
        raise CrnnError(f"{location}: {message}{_suggest_setting(message, settings_type)}") from error


def _suggest_setting(message: str, settings_type: type) -> str:
    """If `message` is about an unknown key or choice, name the nearest one in `settings_type`."""
    if not (match := re.search(r"unknown field `(.{1,80}?)`|enum value '(.{1,80}?)'", message)):
        return ""
    names: set[str] = set()
    stack: list[Any] = [msgspec.json.schema(settings_type)]
    while stack:
        node = stack.pop()
        if isinstance(node, dict):
            names.update(map(str, node.get("properties" if match[1] else "enum", ())))
            stack.extend(node.values())
        elif isinstance(node, list):
            stack.extend(node)
    name = match[1] or match[2]
    return suggest_name(name, names - {name})
