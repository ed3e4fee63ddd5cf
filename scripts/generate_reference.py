"""Generates the CLI and Python API references in docs/reference/ from the code: `make reference`.

The API is parsed, not imported, so that this runs without TensorFlow.
"""

import argparse
import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from crnn_tf.cli.entry_point import COMMANDS, build_parsers
from crnn_tf.cli.examples import format_examples

ROOT = Path(__file__).parents[1]
PUBLIC_NAMES = {
    "crnn_tf": "Recognizer PageReader Charset CrnnError",
    "crnn_tf.recognition.result": "Reading Char",
    "crnn_tf.page.result": "Page Line Word",
    "crnn_tf.page.documents": "iterate_pages",
    "crnn_tf.data": "load_samples load_pages Sample Page TextRegion",
    "crnn_tf.data.synth": "Synthesizer",
    "crnn_tf.images": "load_grey",
    "crnn_tf.preprocess": "prepare_line",
    "crnn_tf.text": "to_logical to_visual",
    "crnn_tf.decoder": "Decoder Hypothesis LanguageModel build_language_model vote",
    "crnn_tf.runtime": "LineModel",
    "crnn_tf.evaluation": "evaluate",
    "crnn_tf.metrics": "score",
    "crnn_tf.report": "write_report",
    "crnn_tf.architecture": "Architecture",
    "crnn_tf.model": "CRNN load_model save_model with_charset quantise CTCLoss ctc_loss "
    "CharacterErrorRate LineAccuracy",
    "crnn_training": "run load_recipe line_batches Muon MagnitudePruning prune_channels WorkerLost",
    "crnn_converters": "export_tflite",
}
"""The documented names, by the module to import them from."""
INTERNAL_METHODS = {
    *("Reading.__init__", "Reading.set_rotation_and_origin", "Synthesizer.sample_glyph_run"),
    *("Decoder.create_lattice", "Decoder.get_logical_indices", "Architecture.require_plain_bilstm"),
}
SHARED_GROUPS = ("label files", "constraints", "beam search")
NOTICE = "Generated from the code by `make reference`."

CLI_INTRODUCTION = """\
`crnn COMMAND --help` prints the same text, and `crnn --version` the version. A flag without a value is off
unless it is given. Results go to standard output, as UTF-8, and messages to standard error.
The exit status is 1 after an error, 2 for invalid usage, and 130 after Ctrl-C."""
API_INTRODUCTION = """\
Names that the manual does not show may change in any release. `crnn_tf.model`, `crnn_tf.data.synth`,
`crnn_training` and `crnn_converters` need the `train` extra. The fields of `crnn_training.Settings` are the
[recipe keys](recipes.md), and the `**decoding` keywords are the [decoding options](decoding.md#options)."""

type Definition = ast.ClassDef | ast.FunctionDef


def format_arguments(actions: list[argparse.Action]) -> Iterator[str]:
    yield "| Argument | Description |\n|---|---|"
    for action in actions:
        if action.dest == "help":
            continue
        value = ",".join(action.choices or ()) if not action.metavar else ""
        value = f"{{{value}}}" if value else str(action.metavar or action.dest.upper())
        name = " ".join([*action.option_strings, *([value] if action.nargs != 0 else [])])
        name += " ..." if action.nargs == "+" else ""
        required = "Required. " if action.required and action.option_strings else ""
        description = re.sub(
            r"(?<![\w`-])--[a-z][\w-]*(=-\.)?", r"`\g<0>`", (action.help or "") % vars(action)
        )
        yield f"| `{name}` | {required}{description} |"


def generate_cli_reference() -> Iterator[str]:
    yield f"# Command line\n\n{NOTICE}\n\n{CLI_INTRODUCTION}\n\n| Command | Purpose |\n|---|---|"
    parsers = {name: build_parsers(name)[1] for name in COMMANDS}
    yield from (f"| [`{name}`](#crnn-{name}) | {parser.description} |" for name, parser in parsers.items())
    shared_groups = {}
    for name, parser in parsers.items():
        yield f"\n## crnn {name}\n\n{parser.description}\n"
        groups = {group.title: group for group in parser._action_groups}
        shared = {title: groups.pop(title) for title in SHARED_GROUPS if title in groups}
        shared_groups |= shared
        yield from format_arguments([action for group in groups.values() for action in group._group_actions])
        if shared:
            links = " and ".join(f"[{title}](#{title.replace(' ', '-')})" for title in shared)
            yield f"\nIt also takes the flags for {links}."
        yield "\n".join(["\n```shell", *map(str.strip, format_examples(name).splitlines()[1:]), "```"])
    for title in SHARED_GROUPS:
        group = shared_groups[title]
        yield f"\n## {title.capitalize()}\n" + (f"\n{group.description}\n" if group.description else "")
        yield from format_arguments(group._group_actions)


@cache
def parse_module(module: str) -> ast.Module:
    paths = (
        ROOT / directory / (module.replace(".", "/") + suffix)
        for directory in (".", "training", "converters")
        for suffix in (".py", "/__init__.py")
    )
    return ast.parse(next(path for path in paths if path.exists()).read_text(encoding="utf-8"))


def find_definition(module: str, name: str) -> Definition:
    """Return the class or function `name` of `module`, following its import if it is re-exported."""
    # The last definition is the one in effect: earlier ones are overloads.
    for node in reversed(list(ast.walk(parse_module(module)))):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name and not node.col_offset:
            return node
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return find_definition(str(node.module), name)
    raise LookupError(f"{module} has no class or function {name}")


def format_signature(name: str, function: ast.FunctionDef) -> str:
    parameters = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(function.args))
    returns = f" -> {ast.unparse(function.returns)}" if function.returns and name == function.name else ""
    return f"```py\n{name}({parameters}){returns}\n```\n"


def format_docstring(node: Definition) -> str:
    """Convert a Google-style docstring's sections to Markdown lists."""
    if not (docstring := ast.get_docstring(node)):
        raise LookupError(f"{node.name} is public, but has no docstring")
    text = re.sub(r"\n {8,}", " ", docstring)
    text = re.sub(r"^    (\*{0,2}\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    text = re.sub(r"\n    ", " ", text)
    return re.sub(r"^(Args|Attributes|Raises|Returns|Yields):", r"**\1:**", text, flags=re.MULTILINE) + "\n"


def format_class(node: ast.ClassDef) -> Iterator[str]:
    methods = [
        member
        for member in node.body
        if isinstance(member, ast.FunctionDef) and f"{node.name}.{member.name}" not in INTERNAL_METHODS
    ]
    docstring = format_docstring(node)
    # A constructor is public if the class's docstring describes its arguments, or it has only defaults.
    for method in methods:
        is_optional = len(method.args.args) - 1 == len(method.args.defaults)
        if method.name == "__init__" and ("**Args:**" in docstring or is_optional):
            yield format_signature(node.name, method)
    yield docstring
    fields = [ast.unparse(member) for member in node.body if isinstance(member, ast.AnnAssign)]
    fields = [f"`{field}`" for field in fields if not field.startswith("_")]
    if fields and "**Attributes:**" not in docstring:
        yield f"**Fields:** {', '.join(fields)}\n"
    for method in methods:
        if method.name.startswith("_") or not ast.get_docstring(method):
            continue
        yield f"#### {node.name}.{method.name}\n"
        if not any("property" in ast.unparse(decorator) for decorator in method.decorator_list):
            yield format_signature(method.name, method)
        yield format_docstring(method)


def generate_api_reference() -> Iterator[str]:
    yield f"# Python API\n\n{NOTICE}\n\n{API_INTRODUCTION}\n\n| Module | Names |\n|---|---|"
    for module, names in PUBLIC_NAMES.items():
        yield f"| [`{module}`](#{module.replace('.', '')}) | {', '.join(f'`{n}`' for n in names.split())} |"
    yield ""
    for module, names in PUBLIC_NAMES.items():
        yield f"## {module}\n"
        for name in names.split():
            node = find_definition(module, name)
            yield f"### {name}\n"
            if isinstance(node, ast.ClassDef):
                yield from format_class(node)
            else:
                yield from (format_signature(name, node), format_docstring(node))


def generate_pages() -> dict[Path, str]:
    """Return the content of each generated page, by its path."""
    pages = {"cli.md": generate_cli_reference(), "python-api.md": generate_api_reference()}
    return {ROOT / "docs/reference" / name: "\n".join(lines).rstrip() + "\n" for name, lines in pages.items()}


if __name__ == "__main__":
    for page_path, content in generate_pages().items():
        page_path.write_text(content, encoding="utf-8")
