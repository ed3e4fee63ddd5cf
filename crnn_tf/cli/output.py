"""Printing of results to standard output, and of errors to standard error."""

import errno
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from crnn_tf.errors import FileWriteError

_WRITE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def print_json(value: object, *, indent: int | None = None) -> None:
    """Print `value`, which may hold msgspec structs and paths, as UTF-8 JSON and a newline."""
    text = json.dumps(msgspec.to_builtins(value, enc_hook=str), ensure_ascii=False, indent=indent)
    # A file name that is not UTF-8 holds lone surrogates, which JSON can represent only as escapes.
    print(text.encode(errors="backslashreplace").decode())


def print_error(message: object) -> None:
    """Print `message` to standard error with the program's error prefix."""
    logging.getLogger(__name__).error("%s", message)


@contextmanager
def name_write_errors(output_path: Path) -> Iterator[None]:
    """Name the destination in an error from a full disk or quota: `output_path`, if the OS gives no path."""
    try:
        yield
    except OSError as error:
        if error.errno not in _WRITE_ERRNOS:
            raise
        # For a failed copy, `filename` is the source.
        path = error.filename2 or error.filename or output_path
        raise FileWriteError(f"{path}: cannot be written: {error.strerror}") from error
