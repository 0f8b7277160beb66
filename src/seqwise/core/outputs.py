"""The one rule for a file that the user names as an output: replace only what Seqwise wrote, unless forced.

A model is known by its content. Any other file could have been edited since, such as a table whose answers were
corrected. So its digest is noted in the cache folder, and it counts as Seqwise's only while it matches.
"""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from seqwise.core.bundle import is_bundle
from seqwise.errors import InputError
from seqwise.io.files import check_writable, replace_atomically
from seqwise.io.text import Source


def check_output(path: Source, inputs: Iterable[Source] = (), *, force: bool, is_model: bool = False) -> None:
    """Refuse now, before any slow work, a path that could not or should not be written. Only a model replaces one."""
    check_writable(path)
    target = Path(path)
    for source in map(Path, inputs):
        if target.exists() and source.exists() and target.samefile(source):
            raise InputError(f"{path}: this is also an input, and would be overwritten. Name another file to write.")
        if source.resolve() in target.resolve().parents:
            raise InputError(f"{path}: this is inside {source}, so it would be read as input. Write it elsewhere.")
    if force or not target.exists() or not target.stat().st_size:
        return
    if is_bundle(target):
        if not is_model:
            raise InputError(f"{path}: this is a model. Name another file to write, or give --force to replace it.")
    elif not is_as_written(target):
        raise InputError(
            f"{path}: this file exists, and Seqwise did not write it as it is now. "
            "Name another file to write, or give --force to replace it."
        )


@contextlib.contextmanager
def open_output(path: Source, *, force: bool) -> Iterator[BinaryIO]:
    """Open an output that is not a model, and record its digest once it is written."""
    check_output(path, force=force)
    with replace_atomically(path) as file:
        yield file
    with contextlib.suppress(OSError):  # Without a cache, replacing this file needs --force.
        digest_path = _digest_path(Path(path))
        digest_path.parent.mkdir(parents=True, exist_ok=True)
        digest_path.write_bytes(_digest(Path(path)))


def is_as_written(path: Path) -> bool:
    """Return whether Seqwise wrote this file and it has not changed since."""
    try:
        return _digest_path(path).read_bytes() == _digest(path)
    except OSError:
        return False


def _digest_path(path: Path) -> Path:
    import platformdirs

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return platformdirs.user_cache_path("seqwise") / "written" / name


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
