"""`crnn check`: find problems in a data set."""

import argparse
import json
import sys
import textwrap
from collections.abc import Iterator

from crnn_tf.charset import NAMED_CHARSETS, Charset
from crnn_tf.cli.arguments.data import DATA_HELP, add_data_arguments, load_samples_from_args
from crnn_tf.cli.output import print_json
from crnn_tf.data import Samples
from crnn_tf.data.audit import (
    RARE_CHARACTER_COUNT,
    AuditResult,
    Distribution,
    audit_dataset,
    describe_character,
)

_MAX_EXAMPLES = 10
_MAX_CHARACTERS = 150
_MAX_RARE_CHARACTERS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("data", metavar="DATA", help=DATA_HELP)
    add(
        "--val",
        metavar="DATA",
        help="Also check this validation set, and compare it with DATA (default: none).",
    )
    add(
        "--charset",
        help=f"Report labels outside this charset: {', '.join(NAMED_CHARSETS)}, or its characters "
        "(default: none).",
    )
    add("--list", action="store_true", help="Only print image<TAB>text for each sample.")
    add("--all", action="store_true", help="Show every problem and every character.")
    add("--json", action="store_true", help="Print JSON; with --list, one object per line.")
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Print the audit or the list of samples. Return 1 if the audit found an error, else 0."""
    samples = load_samples_from_args(args, args.data)
    if args.list:
        sys.stdout.writelines(_format_samples(samples, args.json))
        return 0
    result = audit_dataset(
        samples,
        load_samples_from_args(args, args.val) if args.val else None,
        charset=Charset.parse(args.charset) if args.charset else None,
        max_examples=sys.maxsize if args.all else _MAX_EXAMPLES,
    )
    if args.json:
        print_json(result, indent=2)
    else:
        print(
            *_format_summary(result),
            *_format_characters(result, args.all),
            *_format_problems(result),
            sep="\n",
        )
    return int(any(problem.severity == "error" for problem in result.problems.values()))


def _format_samples(samples: Samples, as_json: bool) -> Iterator[str]:
    for sample in samples:
        if as_json:
            record = {"image": sample.name, "text": sample.text, "group": sample.group, "where": sample.where}
            yield json.dumps(record, ensure_ascii=False) + "\n"
        else:
            yield f"{sample.name}\t{sample.text}\n"


def _format_summary(result: AuditResult) -> Iterator[str]:
    groups = f", from {result.groups:,} distinct images" if result.groups < result.samples else ""
    direction = "right to left" if result.direction == "rtl" else "left to right"
    yield f"Samples        {result.samples:,}{groups}"
    yield f"Labels         {result.distinct_labels:,} distinct, {direction}"
    if result.normalised_labels:
        yield f"Normalized     {result.normalised_labels:,} labels changed in spacing, Unicode form or case"
    yield f"Label length   {_format_distribution(result.label_lengths)}"
    yield f"Image height   {_format_distribution(result.heights)}"
    yield f"Image width    {_format_distribution(result.widths)}"
    yield f"Input width    {_format_distribution(result.input_widths)}"
    if overlap := result.validation:
        same_page = f", {overlap.same_page:,} from the same page" if overlap.same_page else ""
        yield (
            f"Validation     {overlap.samples:,} samples; overlap with the training data: "
            f"{overlap.same_image:,} with the same image, {overlap.same_text:,} with the same text{same_page}"
        )


def _format_distribution(values: Distribution | None) -> str:
    if values is None:
        return "unknown"
    return (
        f"{values.minimum:,} to {values.maximum:,}; "
        f"median {values.median:,}, 95th percentile {values.percentile_95:,}"
    )


def _format_characters(result: AuditResult, show_all: bool) -> Iterator[str]:
    yield f"\nCharacters: {len(result.characters):,} distinct, {sum(result.characters.values()):,} in total"
    # A no-break space keeps each character on the same line as its count.
    entries = [f"{character!r}\xa0{count:,}" for character, count in result.characters.items()]
    shown = entries if show_all else entries[:_MAX_CHARACTERS]
    for line in textwrap.wrap("  ".join(shown), 100, break_on_hyphens=False):
        yield "  " + line.replace("\xa0", " ")
    yield from _format_omitted_count(len(entries) - len(shown))
    if rare := result.rare_characters:
        yield f"\nRare characters, seen fewer than {RARE_CHARACTER_COUNT} times: {len(rare):,}"
        shown = rare if show_all else rare[:_MAX_RARE_CHARACTERS]
        for character in shown:
            yield f"  {result.characters[character]}  {describe_character(character)}"
        yield from _format_omitted_count(len(rare) - len(shown))


def _format_problems(result: AuditResult) -> Iterator[str]:
    for problem in result.problems.values():
        yield f"\n{problem.severity.capitalize()}: {problem.title}: {problem.count:,}"
        yield from (f"  {example}" for example in problem.examples)
        yield from _format_omitted_count(problem.count - len(problem.examples))
    if not result.problems:
        yield "\nNo problems found."


def _format_omitted_count(count: int) -> Iterator[str]:
    if count:
        yield f"  and {count:,} more (--all shows them)"
