"""Write files so that a crash or a full disk never leaves half of one."""

import contextlib
import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from seqwise.data.text import Source
from seqwise.errors import InputError


def check_output(path: Source, inputs: Iterable[Source] = ()) -> None:
    """Refuse now, before any slow work, a path that could not or should not be written."""
    target, inputs = Path(path), list(inputs)
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: this is a folder or a device. Name a file to write.")
        if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise InputError(f"{path}: this is also an input, and would be overwritten. Name another file to write.")
        if folder := next((source for source in inputs if Path(source).resolve() in target.resolve().parents), None):
            raise InputError(f"{path}: this is inside {folder}, so it would be read as input. Write it elsewhere.")
        tempfile.TemporaryFile(dir=target.resolve().parent).close()
    except OSError as error:
        raise InputError(f"{path}: cannot write here ({error.strerror}). Name a file in a writable folder.") from None


@contextlib.contextmanager
def replace_atomically(path: Source) -> Iterator[BinaryIO]:
    check_output(path)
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
