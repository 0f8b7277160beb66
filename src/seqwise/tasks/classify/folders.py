"""Read a folder for each class, with an input in each file."""

import logging
from collections.abc import Iterator
from pathlib import Path

from seqwise.data.splits import SPLITS
from seqwise.errors import InputError

_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}

log = logging.getLogger(__name__)


def labelled_files(folder: Path, split: str = "train") -> Iterator[tuple[Path, str, str]]:
    """Each file with its label and split. The layout is `[train/]LABEL/FILE`, or else `folder` is itself one class."""
    entries = _entries(folder)
    subfolders = [entry for entry in entries if entry.is_dir()]
    if not entries:
        raise InputError(f"{folder}: the folder is empty. Give it a folder of files for each class.")
    if not subfolders:
        yield from ((file, folder.resolve().name, split) for file in entries)
        return
    if loose := [entry.name for entry in entries if entry not in subfolders]:
        log.warning(
            "%s: %d files, such as %s, are in no class's folder, and are not read.", folder, len(loose), loose[0]
        )
    are_splits = all(entry.name.lower() in SPLITS and any(map(Path.is_dir, _entries(entry))) for entry in subfolders)
    for subfolder in subfolders:
        if are_splits:
            yield from labelled_files(subfolder, SPLITS[subfolder.name.lower()])
        elif files := files_under(subfolder):
            yield from ((file, subfolder.name, split) for file in files)
        else:
            log.warning("%s: the folder is empty, so it is no class.", subfolder)


def files_under(folder: Path) -> list[Path]:
    return [file for entry in _entries(folder) for file in (files_under(entry) if entry.is_dir() else [entry])]


def _entries(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Check the path.") from None
    return [entry for entry in entries if not entry.name.startswith(".") and entry.name.lower() not in _LITTER]
