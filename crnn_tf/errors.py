"""The errors that users see, and helpers for building their messages."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

_MIN_NAME_SIMILARITY = 0.7


class CrnnError(ValueError):
    """An error that the user can fix. The message names the file, the line and the cause.

    Attributes:
        parameter: The Python parameter or recipe key that can resolve the error, if there is one.
            Library messages name no command-line flag: the CLI appends the flag for this parameter.
    """

    def __init__(self, message: str, *, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter


class FileWriteError(CrnnError):
    """An output file cannot be written, for example because the disk is full."""


class ModelFileError(CrnnError):
    """A model file is corrupt, is not a crnn-tf model, or has a format version that is too new."""


class ImageError(CrnnError):
    """An image cannot be opened or decoded, or exceeds a size limit."""


class MultilineImageError(ImageError):
    """An image that must hold one text line holds a paragraph or a page."""


@contextmanager
def prefix_errors(location: object) -> Iterator[None]:
    """Prefix the message of any `CrnnError` raised in the block with `location`. Type and fields are kept."""
    try:
        yield
    except CrnnError as error:
        error.args = (f"{location}: {error}",)
        raise


class TruncatedList:
    """Counts any number of items and keeps the first `max_items`. `str()` gives them as an indented list."""

    def __init__(self, items: Iterable[object] = (), max_items: int = 10) -> None:
        self.count = 0
        self._items: list[str] = []
        self._max_items = max_items
        for item in items:
            self.add(item)

    def add(self, item: object) -> None:
        """Count `item`, and keep its text if fewer than `max_items` are kept."""
        self.count += 1
        if self.count <= self._max_items:
            self._items.append(str(item))

    def format_lines(self) -> list[str]:
        """Return the kept items, followed by the count of the omitted ones."""
        omitted_count = self.count - len(self._items)
        return [*self._items, f"and {omitted_count:,} more"] if omitted_count else [*self._items]

    def __str__(self) -> str:
        return "".join(f"\n  {line}" for line in self.format_lines())


def suggest_name(name: str, choices: Iterable[str]) -> str:
    """Return "; did you mean `CHOICE`?" for the choice nearest to `name`, or "" if none is near."""
    # Imported late, to keep start-up short.
    from difflib import get_close_matches

    matches = get_close_matches(name.lower(), sorted(choices), 1, _MIN_NAME_SIMILARITY)
    return f"; did you mean `{matches[0]}`?" if matches else ""


def format_choices(name: str, choices: Collection[str]) -> str:
    """Return the end of a message about the unknown `name`: all the `choices`, and the nearest one."""
    return f"; choose from {', '.join(choices)}{suggest_name(name, choices)}" if choices else ""


def check_positive(parameter: str, value: int) -> None:
    """Raise `CrnnError` unless the `value` of `parameter` is at least 1."""
    if value < 1:
        raise CrnnError(f"{parameter} must be at least 1, got {value}", parameter=parameter)
