import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Functions, assignment operators, grouped targets and directives that GNU Make added after 3.81.
NEWER_SYNTAX = re.compile(
    r"\$[({](?:file|let|intcmp|guile)\s|^\w+\s*(?:!|::+)=|^[^\t#].*&:|^(?:\.ONESHELL|\.SHELLFLAGS|undefine)\b",
    re.MULTILINE,
)


@pytest.mark.parametrize("name", ["Makefile", "android_demo/Makefile"])
def test_makefile_has_no_syntax_newer_than_the_make_of_macos(name):
    assert NEWER_SYNTAX.findall((ROOT / name).read_text(encoding="utf-8")) == []
