"""Set a dev split aside from a corpus that is read as a stream, and may not fit in memory."""

import zlib
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from seqwise.data.documents import TextRows
from seqwise.data.learned import SeenExamples, hashes_of
from seqwise.data.splits import DEV_SHARE, LEAST_DEV, SAME_AS_TRAIN, choose_dev, dev_part, is_representative, unlearned
from seqwise.errors import InputError
from seqwise.io.sources import name_of
from seqwise.io.tables.table import is_given
from seqwise.tasks.lm.formats import Corpus, cell_text

_DEV_CHARACTERS = 50_000
_LEAST_DEV_CHARACTERS = 400
_VARIED_CHARACTERS = 5000  # This much distinct text is varied enough, however few lines it has.
_LEAST_DISTINCTIVE = 20  # characters. Shorter lines, such as headings, recur in text that is new.
_HASHES = 2**32


def training_chunks(corpus: Corpus, characters: int, dev: list[str], learned: SeenExamples) -> Iterator[list[str]]:
    """Yield the training lines, and add the others to `dev`.

    Those are the rows of whole groups; or without groups, the end of running text, or lines chosen by their hash.
    """
    share = min(DEV_SHARE, _DEV_CHARACTERS / characters)
    dev_groups = _choose_dev_groups(corpus, share)
    if dev_groups:
        regrouped = replace(corpus, dev_groups=dev_groups)
        yield from regrouped.chunks("train")
        dev += regrouped.lines("dev")
    else:
        yield from _split_lines(corpus, characters, share, dev)
    yield from _return_unusable(dev, characters, corpus.is_running, learned)


def given_dev_lines(given: Corpus) -> list[str]:
    """Return the lines of --dev that are marked `dev`, or all of them if it is not split."""
    splits = {split for split in ("train", "dev", "test") if any(map(any, given.chunks(split)))}
    if not splits:
        raise InputError(f"{name_of(given.data)}: there is no text here. Give some, or leave out --dev.")
    return given.lines(dev_part(splits))


def unlearned_lines(dev: list[str], train_hashes: np.ndarray, learned: SeenExamples) -> list[str]:
    """Return the lines of a dev split that the user gave, less those that the --from model learned."""
    hashes = hashes_of(dev)
    if np.array_equal(hashes, train_hashes):
        raise InputError(SAME_AS_TRAIN)
    is_checked = np.array([len(line) >= _LEAST_DISTINCTIVE for line in dev])
    if not is_checked.any():
        is_checked[:] = True
    is_kept = np.ones(len(dev), bool)
    is_kept[is_checked] = unlearned(hashes[is_checked], learned)
    return list(compress(dev, is_kept)) if is_kept[is_checked].any() else []


def _choose_dev_groups(corpus: Corpus, share: float) -> frozenset[str]:
    """Return the groups whose rows are the dev split. There are none if the tables have too few, or no groups."""
    keys: list[Hashable] = []
    groups: list[str] = []
    has_table = False
    for document in corpus.documents("train"):
        if not isinstance(document, TextRows):
            continue
        has_table = True
        for cell, group in zip(document.cells(), document.groups(corpus.group_column), strict=True):
            if group is not None:
                text = cell_text(cell).strip()
                # Equal texts tie their groups to one side, but a "Yes." would tie them all.
                keys.append(hash(text) if len(text) >= _LEAST_DISTINCTIVE else (group, hash(text)))
                groups.append(group)
    if not has_table and is_given(corpus.group_column) and corpus.group_column != "none":
        raise InputError(f"{name_of(corpus.data)}: --group-column is for tables, but this is plain text. Leave it out.")
    if not groups:
        return frozenset()
    in_dev = choose_dev(keys, groups=groups, least=1, most=max(1, round(share * len(groups))))
    dev_groups = frozenset(compress(groups, in_dev))
    are_whole = dev_groups.isdisjoint(compress(groups, ~in_dev))  # With too few groups, `choose_dev` ignores them.
    return dev_groups if are_whole else frozenset()


def _split_lines(corpus: Corpus, characters: int, share: float, dev: list[str]) -> Iterator[list[str]]:
    """Yield the training lines of a corpus without groups, and add the others to `dev`."""
    dev_start = (1 - share) * characters
    characters_read = 0
    for chunk in corpus.chunks():
        train = []
        for line in chunk:
            if corpus.is_running:
                is_dev = characters_read + 1 > dev_start
                characters_read += len(line) + 1
            else:
                is_dev = zlib.crc32(line.strip().encode(errors="replace")) < share * _HASHES
            if is_dev:
                dev.append(line)
            else:
                train.append(line)
        yield train


def _return_unusable(dev: list[str], characters: int, is_running: bool, learned: SeenExamples) -> Iterator[list[str]]:
    """Take from `dev`, and yield to be trained on, the lines that cannot give an honest score."""
    size = sum(map(len, dev))
    is_new = ~learned.has(hashes_of(dev))
    new_size = sum(map(len, compress(dev, is_new)))
    is_new_enough = is_representative(new_size, size)
    if is_new_enough and not is_running:  # Running text repeats its short lines, and must stay whole.
        yield list(compress(dev, ~is_new))
        dev[:] = compress(dev, is_new)
    distinct = set(dev)
    is_varied = len(distinct) >= LEAST_DEV or sum(map(len, distinct)) > _VARIED_CHARACTERS
    has_fitting_size = _LEAST_DEV_CHARACTERS <= size <= characters / 2
    if not (is_new_enough and is_varied and has_fitting_size):
        yield dev.copy()
        dev.clear()
