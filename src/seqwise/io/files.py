"""Write files so that a crash or a full disk never leaves half of one."""

import contextlib
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from seqwise.errors import InputError
from seqwise.io.text import Source


def check_writable(path: Source) -> None:
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: this is a folder or a device. Name a file to write.")
        tempfile.TemporaryFile(dir=target.resolve().parent).close()
    except OSError as error:
        raise InputError(f"{path}: cannot write here ({error.strerror}). Name a file in a writable folder.") from None


@contextlib.contextmanager
def replace_atomically(path: Source) -> Iterator[BinaryIO]:
    check_writable(path)
    target = Path(path).resolve()
    partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if target.exists():  # A private file stays private.
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Delete what a killed process left of its attempts to write `path`."""
    target = path.resolve()
    for partial in target.parent.glob(f"{glob.escape(target.name)}.[0-9]*.partial"):
        partial.unlink(missing_ok=True)
