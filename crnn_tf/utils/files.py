"""Size-limited file reading and atomic file writing."""

import io
import os
import shutil
from pathlib import Path

from crnn_tf.errors import CrnnError, FileWriteError

PARTIAL_SUFFIX = ".partial"
_BLOCK_BYTES = 1 << 16


def read_bytes(path: str | Path, max_bytes: int) -> bytes:
    """Read a whole file or pipe. Raises `CrnnError` if that fails or it is larger than `max_bytes`."""
    try:
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size <= max_bytes:
                # A pipe has no size, so it is read until it ends or passes the limit.
                content = io.BytesIO()
                while content.tell() <= max_bytes and content.write(file.read(_BLOCK_BYTES)):
                    pass
                if content.tell() <= max_bytes:
                    return content.getvalue()
    except OSError as error:
        raise CrnnError(f"{path}: cannot be read: {error.strerror}") from error
    raise CrnnError(f"{path}: is too large; a file of this type may be at most {max_bytes >> 20:,} MB")


def write_atomically(path: str | Path, content: bytes | str) -> None:
    """Replace `path` with `content` atomically, creating its directory if needed. Text is UTF-8.

    An existing file keeps its permissions, and a symbolic link keeps pointing to the replaced file.
    """
    target = Path(os.path.realpath(path))
    temporary_path = target.with_name(f".{target.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        # The rename would replace a device or a pipe instead of writing to it.
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise FileWriteError(f"{path}: cannot be written: it is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary_path.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, temporary_path)
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise FileWriteError(f"{path}: cannot be written: {error.strerror}") from error


def resolve_path(path: str, base_directory: str | Path) -> str:
    """Return the canonical absolute form of a `path` from a settings file in `base_directory`."""
    return str(Path(base_directory, Path(path).expanduser()).resolve())
