"""Read a classifier's data, in whichever format it is."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from seqwise.data import tables
from seqwise.data.sources import is_path, name_of
from seqwise.data.tables import Table, parse_table, read_table
from seqwise.data.text import read_lines, read_text, suffix_of
from seqwise.errors import InputError
from seqwise.tasks.classify import lines, series_files
from seqwise.tasks.classify.columns import Columns
from seqwise.tasks.classify.examples import Example, labels_in
from seqwise.tasks.classify.folders import files_under, labelled_files
from seqwise.training.inputs import Inputs

log = logging.getLogger(__name__)


def read_examples(data: list[Any], columns: Columns, *, to_test: bool = False) -> list[Example]:
    """With `to_test`, a source that marks some of its examples `test` gives only those."""
    examples = []
    for name, found in [
        ("The examples", _in_memory([item for item in data if not is_path(item)], columns)),
        *((path, _read(Path(path), columns)) for path in filter(is_path, data)),
    ]:
        if to_test and 0 < len(marked := [example for example in found if example.split == "test"]) < len(found):
            log.info("%s: scoring the %d examples marked `test`, out of %d.", name, len(marked), len(found))
            found = marked
        examples += found
    if not examples:
        raise InputError(f"{name_of(data)}: there are no examples here. Give some labelled inputs.")
    return examples


def read_inputs(path: Path, columns: Columns) -> Inputs:
    """What a file or folder holds, with or without labels."""
    flags = columns.flags
    if path.is_dir():
        files = files_under(path)
        listing = Table.listing(str(path), "path", list(map(str, files)))
        return Inputs((read_text(file, flags.encoding) for file in files), listing)
    if suffix_of(path) in tables.SUFFIXES or flags.text_column or flags.id_column:
        return columns.inputs(read_table(path, flags.encoding, columns.names()))
    if flags.kind == "series":
        text = read_text(path, flags.encoding)
        if series_files.is_ts(text):
            return Inputs([example.input for example in series_files.read_ts(text, path)])
        return columns.inputs(parse_table(text, path, columns.names()))
    if flags.kind == "dna" or suffix_of(path) in (".fa", ".fasta", ".faa", ".fna"):
        if lines.is_fasta(text := read_text(path, flags.encoding)):
            names, examples = zip(*lines.read_fasta(text, path), strict=True)
            return Inputs([example.input for example in examples], Table.listing(str(path), "id", list(names)))
        return Inputs(text.removesuffix("\n").split("\n") if text else [])
    return Inputs(read_lines(path, flags.encoding))


def _in_memory(items: list[Any], columns: Columns) -> list[Example]:
    places = [f"Example {number}" for number in range(1, len(items) + 1)]
    if items and isinstance(items[0], Mapping):
        return columns.examples(Table.of_records("The examples", zip(places, items, strict=True)))
    examples = []
    for place, item in zip(places, items, strict=True):
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise InputError(f"{place}: found {str(item)[:60]!r}. Give a pair of an input and its label.")
        examples.append(Example(item[0], labels_in(item[1], place, columns.flags.label_separator), place))
    return examples


def _read(path: Path, columns: Columns) -> list[Example]:
    flags = columns.flags
    if path.is_dir():
        return [
            Example(item, labels_in(label, str(file)), place, split)
            for file, label, split in labelled_files(path)
            for item, place in _inputs_in_class_file(file, flags.encoding)
        ]
    if suffix_of(path) in tables.SPREADSHEETS:
        return columns.examples(read_table(path, flags.encoding, columns.names()))
    text = read_text(path, flags.encoding)
    if lines.is_fasta(text):
        return _labelled((example for _, example in lines.read_fasta(text, path)), flags.shuffled_negatives)
    if series_files.is_ts(text):
        return _labelled(series_files.read_ts(text, path), are_positives=False)
    if lines.is_fasttext(text):
        return list(lines.read_fasttext(text, path))
    if not (suffix_of(path) in tables.SUFFIXES or flags.label_column) and lines.starts_with_labels(text):
        return list(lines.read_label_first(text, path))
    return columns.examples(parse_table(text, path, columns.names()))


def _inputs_in_class_file(file: Path, encoding: str | None) -> list[tuple[Any, str]]:
    text = read_text(file, encoding)
    if lines.is_fasta(text) and suffix_of(file) != ".txt":
        return [(example.input, example.place) for _, example in lines.read_fasta(text, file)]
    return [(text, str(file))]


def _labelled(examples: Iterable[Example], are_positives: bool) -> list[Example]:
    found = []
    for example in examples:
        if not example.labels and not are_positives:
            remedy = "Add label=NAME to each header, or give --shuffled-negatives if all are positives."
            raise InputError(
                f"{example.place}: there is no label. {remedy if isinstance(example.input, str) else 'Add one.'}"
            )
        found.append(example._replace(labels=example.labels or ("1",)))
    return found
