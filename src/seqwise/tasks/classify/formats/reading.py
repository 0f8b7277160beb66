"""Read a classifier's data, in whichever format it is."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from seqwise.core.inputs import Inputs, read_paths
from seqwise.data.examples import Example
from seqwise.data.folders import entries_in, files_under
from seqwise.data.labels import ClassifyExample
from seqwise.data.splits import SPLITS, marked_test
from seqwise.errors import InputError
from seqwise.io.sources import is_path, name_of, pairs_in
from seqwise.io.tables.spreadsheets import SPREADSHEETS
from seqwise.io.tables.table import Table, is_table, parse_table, read_table, tables_in_memory
from seqwise.io.text import read_lines, read_text, suffix_of
from seqwise.tasks.classify.formats import lines, series
from seqwise.tasks.classify.formats.cells import MEDIA, labels_in, media_kind
from seqwise.tasks.classify.formats.tables import USUAL_NAMES, Columns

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


def read_examples(data: list[Any], columns: Columns, *, to_test: bool = False) -> list[ClassifyExample]:
    """With `to_test`, a source that marks some of its examples `test` gives only those."""
    sources = [_in_memory(data, columns)]
    sources += [_read(Path(path), columns) for path in filter(is_path, data)]
    examples = [example for found in sources for example in (marked_test(found, "examples") if to_test else found)]
    if not examples:
        raise InputError(f"{name_of(data)}: there are no examples here. Give some labelled inputs.")
    return examples


def read_inputs(path: Path, columns: Columns) -> Inputs:
    """What a file or folder holds, with or without labels."""
    settings = columns.settings
    if settings.kind in MEDIA:
        suffixes = (*MEDIA[settings.kind], *MEDIA["video"])
        column = settings.text_column or columns.named("path")
        return read_paths(path, settings.encoding, column, suffixes, f"{settings.kind} files")
    if path.is_dir():
        files = files_under(path)
        listing = Table.listing(str(path), "path", list(map(str, files)))
        return Inputs((read_text(file, settings.encoding) for file in files), listing)
    if is_table(path) or settings.text_column or settings.id_column:
        return columns.inputs(read_table(path, settings.encoding, columns.names(), USUAL_NAMES))
    if settings.kind == "text" and suffix_of(path) not in (".fa", ".fasta", ".faa"):
        return Inputs(map(lines.without_labels, read_lines(path, settings.encoding)))
    text = read_text(path, settings.encoding)
    if lines.is_fasta(text):
        return _listed(path, "id", lines.read_fasta(text, path))
    if series.is_ts(text):
        return _listed(path, "series", ((str(n), one) for n, one in enumerate(series.read_ts(text, path), 1)))
    if settings.kind == "series":
        return columns.inputs(parse_table(text, path, columns.names(), USUAL_NAMES))
    return Inputs(text.removesuffix("\n").split("\n") if text else [])


def _listed(path: Path, title: str, named: Iterable[tuple[str, ClassifyExample]]) -> Inputs:
    records = list(named)
    rows = [[name] for name, _ in records]
    places = [example.place for _, example in records]
    return Inputs([example.input for _, example in records], Table(str(path), [title], rows, places))


def _in_memory(data: list[Any], columns: Columns) -> list[ClassifyExample]:
    pairs = pairs_in(data, "an input and its label")
    separator = columns.settings.label_separator
    examples = [Example(item, labels_in(label, place, separator), place=place) for item, label, place in pairs]
    return examples + [example for table in tables_in_memory(data) for example in columns.examples(table)]


def _read(path: Path, columns: Columns) -> list[ClassifyExample]:
    settings = columns.settings
    if path.is_dir():
        return [
            Example(item, labels_in(label, str(file)), split=split, place=place)
            for file, label, split in labelled_files(path)
            for item, place in _inputs_in_class_file(file, settings.encoding)
        ]
    if suffix_of(path) in SPREADSHEETS:
        return columns.examples(read_table(path, settings.encoding, columns.names(), USUAL_NAMES))
    text = read_text(path, settings.encoding)
    if lines.is_fasta(text):
        return _labelled((example for _, example in lines.read_fasta(text, path)), settings.shuffled_negatives)
    if series.is_ts(text):
        return _labelled(series.read_ts(text, path), are_positives=False)
    if lines.is_fasttext(text):
        return list(lines.read_fasttext(text, path))
    if not (is_table(path) or settings.label_column) and lines.starts_with_labels(text):
        return list(lines.read_label_first(text, path))
    return columns.examples(parse_table(text, path, columns.names(), USUAL_NAMES))


def _inputs_in_class_file(file: Path, encoding: str | None) -> list[tuple[Any, str]]:
    if media_kind(file):
        return [(file, str(file))]
    text = read_text(file, encoding)
    if lines.is_fasta(text) and suffix_of(file) != ".txt":
        return [(example.input, example.place) for _, example in lines.read_fasta(text, file)]
    return [(text, str(file))]


def _labelled(examples: Iterable[ClassifyExample], are_positives: bool) -> list[ClassifyExample]:
    found = []
    for example in examples:
        if not example.target and not are_positives:
            remedy = "Add label=NAME to each header, or give --shuffled-negatives if all are positives."
            raise InputError(
                f"{example.place}: there is no label. {remedy if isinstance(example.input, str) else 'Add one.'}"
            )
        found.append(example._replace(target=example.target or ("1",)))
    return found
