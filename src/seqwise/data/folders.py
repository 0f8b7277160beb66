"""Find the files in a folder."""

import logging
from collections.abc import Collection
from pathlib import Path

from seqwise.data.splits import SPLITS
from seqwise.errors import InputError
from seqwise.io.text import suffix_of

_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}

log = logging.getLogger(__name__)


def entries_in(folder: Path) -> list[Path]:
    """In order, without hidden files and what operating systems leave about."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Check the path.") from None
    return [entry for entry in entries if not entry.name.startswith(".") and entry.name.lower() not in _LITTER]


def files_under(folder: Path) -> list[Path]:
    """At any depth. A link back to an enclosing folder is not followed."""
    inner = [e for e in entries_in(folder) if not (e.is_symlink() and folder.resolve().is_relative_to(e.resolve()))]
    return [file for entry in inner for file in (files_under(entry) if entry.is_dir() else [entry])]


def files_of_kind(folder: Path, suffixes: Collection[str], kind: str) -> list[tuple[Path, str]]:
    """Each file with one of these endings, and its split."""
    files = files_under(folder)
    if others := [file for file in files if suffix_of(file) not in suffixes]:
        if len(others) == len(files):
            raise InputError(f"{folder}: there are no {kind} here. Their names end in {', '.join(suffixes)}.")
        log.warning(
            "%s: %d files, such as %s, are not %s, and are not read.", folder, len(others), others[0].name, kind
        )
    found = [file for file in files if suffix_of(file) in suffixes]
    return [(file, split_of(file, folder)) for file in found]


def split_of(file: Path, folder: Path) -> str:
    """`train`, unless the file is in a subfolder that is named for another split."""
    return SPLITS.get(next(iter(file.relative_to(folder).parts[:-1]), "").lower(), "train")
