"""Read a classifier's data, in whichever format it is."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from seqwise.core.inputs import Inputs, read_paths
from seqwise.data.examples import Example
from seqwise.data.folders import entries_in, files_under
from seqwise.data.labels import ClassifyExample
from seqwise.data.splits import SPLITS, marked_test
from seqwise.errors import InputError
from seqwise.io.sources import as_pair, is_path, name_of
from seqwise.io.tables.spreadsheets import SPREADSHEETS
from seqwise.io.tables.table import Table, is_table, parse_table, read_table, tables_in_memory
from seqwise.io.text import read_lines, read_text, suffix_of
from seqwise.tasks.classify.formats import lines, series
from seqwise.tasks.classify.formats.cells import MEDIA, checked_example, labels_in, media_kind
from seqwise.tasks.classify.formats.tables import USUAL_NAMES, Columns

_FASTA_SUFFIXES = (".fa", ".fasta", ".faa")

log = logging.getLogger(__name__)


def labelled_files(folder: Path, split: str = "train") -> Iterator[tuple[Path, str, str]]:
    """Yield each file with its label and split. The layout is `[train/]LABEL/FILE`, or else `folder` is one class."""
    entries = entries_in(folder)
    subfolders = [entry for entry in entries if entry.is_dir()]
    if not entries:
        raise InputError(f"{folder}: the folder is empty. Give it a folder of files for each class.")
    if not subfolders:
        for file in entries:
            yield file, folder.resolve().name, split
        return
    if loose := [entry.name for entry in entries if entry not in subfolders]:
        log.warning(
            "%s: %d files, such as %s, are in no class's folder, and are not read.", folder, len(loose), loose[0]
        )
    split_folders = list(filter(_is_split_folder, subfolders))
    for subfolder in subfolders:
        if subfolder in split_folders:
            yield from labelled_files(subfolder, SPLITS[subfolder.name.lower()])
        elif split_folders:
            log.warning("%s: this is not a train, dev or test folder of classes, so it is not read.", subfolder)
        elif files := files_under(subfolder):
            for file in files:
                yield file, subfolder.name, split
        else:
            log.warning("%s: the folder is empty, so it is no class.", subfolder)


def _is_split_folder(folder: Path) -> bool:
    """Return whether it is named for a split and holds folders. Without any, `test` is a class's name."""
    return folder.name.lower() in SPLITS and any(entry.is_dir() for entry in entries_in(folder))


def read_examples(data: list[Any], columns: Columns, *, to_test: bool = False) -> list[ClassifyExample]:
    """Return all the examples. With `to_test`, a source that marks some of its own `test` gives only those."""
    sources = [_in_memory(data, columns)]
    sources += [_read_path(Path(path), columns) for path in filter(is_path, data)]
    if to_test:
        sources = [marked_test(source, "examples") for source in sources]
    examples = [example for source in sources for example in source]
    if not examples:
        raise InputError(f"{name_of(data)}: there are no examples here. Give some labelled inputs.")
    return examples


def read_inputs(path: Path, columns: Columns) -> Inputs:
    """Return the inputs that a file or folder holds, with or without labels."""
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
    if settings.kind == "text" and suffix_of(path) not in _FASTA_SUFFIXES:
        return Inputs(map(lines.without_labels, read_lines(path, settings.encoding)))
    text = read_text(path, settings.encoding)
    if lines.is_fasta(text):
        return _listed(path, "id", lines.read_fasta(text, path))
    if series.is_ts(text):
        numbered = enumerate(series.read_ts(text, path), 1)
        return _listed(path, "series", ((str(number), example) for number, example in numbered))
    if settings.kind == "series":
        return columns.inputs(parse_table(text, path, columns.names(), USUAL_NAMES))
    return Inputs(text.removesuffix("\n").split("\n") if text else [])


def _listed(path: Path, title: str, named: Iterable[tuple[str, ClassifyExample]]) -> Inputs:
    """Return the inputs, with a table of their names for the results to be added to."""
    records = list(named)
    rows = [[name] for name, _ in records]
    places = [example.place for _, example in records]
    return Inputs([example.input for _, example in records], Table(str(path), [title], rows, places))


def _in_memory(data: list[Any], columns: Columns) -> list[ClassifyExample]:
    separator = columns.settings.label_separator
    examples: list[ClassifyExample] = []
    for number, item in enumerate(data, 1):
        place = f"Example {number}"
        if isinstance(item, Example):
            examples.append(checked_example(item, place, separator))
        elif not is_path(item) and not isinstance(item, Mapping):
            value, label = as_pair(item, place, "an input and its label")
            examples.append(Example(value, labels_in(label, place, separator), place=place))
    for table in tables_in_memory(data):
        examples += columns.examples(table)
    return examples


def _read_path(path: Path, columns: Columns) -> list[ClassifyExample]:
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
    """Return the examples with a label each. One that has none is a positive, or else an error."""
    labelled = []
    for example in examples:
        if example.target:
            labelled.append(example)
        elif are_positives:
            labelled.append(example._replace(target=("1",)))
        else:
            remedy = "Add one."
            if isinstance(example.input, str):
                remedy = "Add label=NAME to each header, or give --shuffled-negatives if all are positives."
            raise InputError(f"{example.place}: there is no label. {remedy}")
    return labelled
