import os

import pytest

from crnn_tf import CrnnError
from crnn_tf.errors import FileWriteError
from crnn_tf.utils.files import read_bytes, write_atomically


def test_read_bytes_unbounded_source_raises_at_limit():
    with pytest.raises(CrnnError, match="at most 1 MB"):
        read_bytes("/dev/zero", 1 << 20)


def test_write_atomically_failure_keeps_old_file_and_no_temporary(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "file", "old")
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(FileWriteError, match="file: cannot be written: No space"):
        write_atomically(tmp_path / "file", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_write_atomically_keeps_permissions_and_symlink(tmp_path):
    target = tmp_path / "model.tflite"
    target.write_text("old")
    target.chmod(0o600)
    link = tmp_path / "link.tflite"
    link.symlink_to(target)
    write_atomically(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_write_atomically_named_pipe_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(FileWriteError, match="pipe: cannot be written: it is not a regular file"):
        write_atomically(pipe, "new")
    assert pipe.is_fifo()
