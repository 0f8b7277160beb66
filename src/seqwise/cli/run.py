"""`seqwise run`: one result for each input, in order."""

import contextlib
import logging
import re
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqwise.cli.options import (
    Alpha,
    AsJson,
    Beam,
    Encoding,
    IdColumn,
    Lm,
    LmWeight,
    ModelPath,
    TextColumn,
    Threads,
    Threshold,
    accepted_by,
)
from seqwise.cli.output import to_json
from seqwise.data import table_writing
from seqwise.data.batches import chunks
from seqwise.data.tables import looks_like_header
from seqwise.data.text import read_lines
from seqwise.errors import InputError
from seqwise.runtime.files import check_output, replace_atomically
from seqwise.tasks import load
from seqwise.training.results import json_bytes

log = logging.getLogger(__name__)

Predict = Callable[[list[Any]], list[Any]]


def run(
    model: ModelPath,
    /,
    *files: Annotated[Path, Parameter(help="Tables, or text with an item a line. Standard input by default.")],
    text: Annotated[list[str] | None, Parameter(help="An item. May be repeated.", allow_leading_hyphen=True)] = None,
    output: Annotated[
        Path | None, Parameter(alias="-o", help="Write a table's results to this .xlsx, .csv or .tsv.")
    ] = None,
    text_column: Annotated[TextColumn, Parameter(alias=("--source-column", "--path-column"))] = None,
    id_column: IdColumn = None,
    tokenized: Annotated[bool, Parameter(help="Split tokens at white space only.")] = False,
    explain: Annotated[bool, Parameter(help="Classifiers: show which words counted.")] = False,
    rank: Annotated[
        bool, Parameter(help="Language models: order candidates, likeliest first. A blank line ends a set.")
    ] = False,
    beam: Beam = None,
    alpha: Alpha = None,
    alternatives: Annotated[int | None, Parameter(help="Give this many of the best outputs.")] = None,
    lm: Lm = None,
    lm_weight: LmWeight = None,
    threshold: Threshold = None,
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Apply a model. A table comes back as the same table, with the results added."""
    loaded = load(model, threads=threads)
    search = {"beam": beam, "alpha": alpha, "alternatives": alternatives, "lm": lm, "lm_weight": lm_weight}
    options = accepted_by(
        loaded.predict, loaded.task, tokenized=tokenized, explain=explain, threshold=threshold, **search
    )
    columns = accepted_by(loaded.read_inputs, loaded.task, text_column=text_column, id_column=id_column)

    def predict(items: list[Any]) -> list[Any]:
        return loaded.predict(items, **options)

    if output is not None:
        if text or as_json or len(files) != 1 or output.suffix.lower() not in table_writing.WRITTEN:
            raise InputError(
                "-o writes one table to an .xlsx, .csv or .tsv file. For other output, redirect it with >."
            )
        check_output(output, [model, *files])
    if re.search("[\ud800-\udfff]", "".join(text or ())):
        raise InputError("--text is not in this terminal's encoding. Give it in a file, with --encoding.")
    if columns and not files:
        raise InputError("Columns are read from a file. Name one; /dev/stdin is standard input.")
    if rank:
        if not hasattr(loaded, "rank") or output is not None:
            raise InputError("--rank orders the lines given to an `lm` model, and prints them. Leave it or -o out.")
        found = [loaded.read_inputs(path, encoding=encoding, **columns) for path in files]
        if any(table for _, table in found):
            raise InputError("--rank orders lines. For a table, leave it out, and sort the result by log_probability.")
        sources = [lines for lines, _ in found]
        _print_rankings([text, *sources] if text else sources or [read_lines(None, encoding)], loaded.rank, as_json)
        return
    if text:
        _print_lines([text], predict, as_json)
    elif not files:
        lines = _warning_of_header(read_lines(None, encoding), "Standard input")
        _print_lines(chunks(lines, is_urgent=_input_has_paused), predict, as_json)
    header = None  # of the first table that was printed
    for path in files:
        items, table = loaded.read_inputs(path, encoding=encoding, **columns)
        if output is not None:
            if table is None:
                raise InputError(f"{path}: -o writes a table, but this is not one. Redirect the output with > instead.")
            added = [result.cells() for result in _results(items, predict)]
            with replace_atomically(output) as file:
                file.write(table_writing.file_content(table, added, output.suffix.lower()))
        elif table is None:
            _print_lines(chunks(_warning_of_header(items, path)), predict, as_json)
        elif as_json or table.layout == "json":
            for row, result in zip(table.rows, _results(items, predict), strict=True):
                print(to_json(table_writing.record(table.header, row, result.as_dict())))
        else:
            if header not in (None, table.header):
                raise InputError(f"{path}: its columns differ from the first table's. Run it apart, or give --json.")
            shown = table if header is None else replace(table, has_header=False)
            print(table_writing.delimited(shown, [result.cells() for result in _results(items, predict)]), end="")
            header = table.header


def _results(items: Iterable[Any], predict: Predict) -> Iterator[Any]:
    return (result for batch in chunks(items) for result in predict(batch))


def _print_lines(batches: Iterable[list[Any]], predict: Predict, as_json: bool) -> None:
    for batch in batches:
        results = predict(batch)
        print(b"\n".join(map(json_bytes, results)).decode() if as_json else "\n".join(map(str, results)), flush=True)


def _print_rankings(sources: list[Iterable[str]], rank: Predict, as_json: bool) -> None:
    for lines in sources:
        for _, candidates in groupby(lines, lambda line: bool(line.strip())):
            _print_lines([list(candidates)], rank, as_json)


def _warning_of_header(lines: Iterable[str], name: object) -> Iterator[str]:
    for number, line in enumerate(lines):
        if not number and isinstance(line, str) and looks_like_header(line):
            log.warning(
                "%s: this looks like a table, but is read an item a line. Name a .csv file, or give --text-column.",
                name,
            )
        yield line


def _input_has_paused() -> bool:
    """A person, or a program that waits for each answer, should not have to fill a batch first."""
    with contextlib.suppress(OSError):  # Windows cannot poll a pipe.
        return not select.select([sys.stdin], [], [], 0)[0]
    return sys.stdin.isatty()
