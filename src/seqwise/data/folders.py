"""Find the files in a folder."""

import logging
from collections.abc import Collection
from pathlib import Path

from seqwise.data.splits import SPLITS
from seqwise.errors import InputError
from seqwise.io.text import suffix_of

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}

log = logging.getLogger(__name__)


def entries_in(folder: Path) -> list[Path]:
    """Return the folder's entries in order, without hidden files and those that operating systems add."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Check the path.") from None
    return [entry for entry in entries if not entry.name.startswith(".") and entry.name.lower() not in _SYSTEM_FILES]


def files_under(folder: Path) -> list[Path]:
    """Return the files at any depth. A link back to an enclosing folder is not followed."""
    files = []
    for entry in entries_in(folder):
        if entry.is_symlink() and folder.resolve().is_relative_to(entry.resolve()):
            continue
        if entry.is_dir():
            files += files_under(entry)
        else:
            files.append(entry)
    return files


def files_of_kind(folder: Path, suffixes: Collection[str], kind: str) -> list[tuple[Path, str]]:
    """Return each file with one of these endings, and its split."""
    files = files_under(folder)
    wanted = [file for file in files if suffix_of(file) in suffixes]
    others = [file for file in files if suffix_of(file) not in suffixes]
    if others and not wanted:
        raise InputError(f"{folder}: there are no {kind} here. Their names end in {', '.join(suffixes)}.")
    if others:
        log.warning(
            "%s: %d files, such as %s, are not %s, and are not read.", folder, len(others), others[0].name, kind
        )
    return [(file, split_of(file, folder)) for file in wanted]


def split_of(file: Path, folder: Path) -> str:
    """Return `train`, unless the file is in a subfolder that is named for another split."""
    subfolders = file.relative_to(folder).parts[:-1]
    return SPLITS.get(subfolders[0].lower(), "train") if subfolders else "train"
