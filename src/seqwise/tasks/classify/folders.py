"""Read a folder for each class, with an input in each file."""

import logging
from collections.abc import Iterator
from pathlib import Path

from seqwise.data.folders import entries_in, files_under
from seqwise.data.splits import SPLITS
from seqwise.errors import InputError

log = logging.getLogger(__name__)


def labelled_files(folder: Path, split: str = "train") -> Iterator[tuple[Path, str, str]]:
    """Each file with its label and split. The layout is `[train/]LABEL/FILE`, or else `folder` is itself one class."""
    entries = entries_in(folder)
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
    splits = [
        entry for entry in subfolders if entry.name.lower() in SPLITS and any(map(Path.is_dir, entries_in(entry)))
    ]
    for subfolder in subfolders:
        if subfolder in splits:
            yield from labelled_files(subfolder, SPLITS[subfolder.name.lower()])
        elif splits:
            log.warning("%s: this is not a train, dev or test folder of classes, so it is not read.", subfolder)
        elif files := files_under(subfolder):
            yield from ((file, subfolder.name, split) for file in files)
        else:
            log.warning("%s: the folder is empty, so it is no class.", subfolder)
