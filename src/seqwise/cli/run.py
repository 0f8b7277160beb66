"""`seqwise run`: one result for each input, in order."""

import contextlib
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqwise.cli.options import AsJson, Encoding, IdColumn, ModelPath, TextColumn, Threads, accepted_by
from seqwise.cli.output import to_json
from seqwise.data import table_writing
from seqwise.data.batches import chunks
from seqwise.data.tables import Table
from seqwise.data.text import read_lines
from seqwise.errors import InputError
from seqwise.runtime.files import check_output, replace_atomically
from seqwise.tasks import load

_SEPARATORS = {".csv": ",", ".tsv": "\t"}

Predict = Callable[[list[Any]], list[Any]]


def run(
    model: ModelPath,
    /,
    *files: Annotated[Path, Parameter(help="Tables, or text with an item a line. Standard input by default.")],
    text: Annotated[list[str] | None, Parameter(help="An item. May be repeated.", allow_leading_hyphen=True)] = None,
    output: Annotated[
        Path | None, Parameter(alias="-o", help="Write a table's results to this .xlsx, .csv or .tsv.")
    ] = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    tokenized: Annotated[bool, Parameter(help="Split tokens at white space only.")] = False,
    explain: Annotated[bool, Parameter(help="Classifiers: show which words counted.")] = False,
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Apply a model. A table comes back as the same table, with the results added."""
    loaded = load(model, threads=threads)
    options = accepted_by(loaded.predict, loaded.task, tokenized=tokenized, explain=explain)
    columns = accepted_by(loaded.read_inputs, loaded.task, text_column=text_column, id_column=id_column)

    def predict(items: list[Any]) -> list[Any]:
        return loaded.predict(items, **options)

    if output is not None:
        if text or as_json or len(files) != 1 or output.suffix.lower() not in (".xlsx", *_SEPARATORS):
            raise InputError(
                "-o writes one table to an .xlsx, .csv or .tsv file. For other output, redirect it with >."
            )
        check_output(output, [model, *files])
    if columns and not files:
        raise InputError("Columns are read from a file. Name one; /dev/stdin is standard input.")
    if text:
        _print_lines([text], predict, as_json)
    elif not files:
        _print_lines(chunks(read_lines(None, encoding), is_urgent=_input_has_paused), predict, as_json)
    for path in files:
        items, table = loaded.read_inputs(path, encoding=encoding, **columns)
        if output is not None:
            if table is None:
                raise InputError(f"{path}: -o writes a table, but this is not one. Redirect the output with > instead.")
            _write_table(table, _results(items, predict), output)
        elif table is None:
            _print_lines(chunks(items), predict, as_json)
        elif as_json or table.layout == "json":
            _print_records(table, _results(items, predict))
        else:
            print(table_writing.delimited(table, [result.cells() for result in _results(items, predict)]), end="")


def _results(items: Iterable[Any], predict: Predict) -> Iterator[Any]:
    return (result for batch in chunks(items) for result in predict(batch))


def _print_lines(batches: Iterable[list[Any]], predict: Predict, as_json: bool) -> None:
    for batch in batches:
        print("\n".join(map(to_json if as_json else str, predict(batch))), flush=True)


def _print_records(table: Table, results: Iterable[Any]) -> None:
    """A result's keys are fixed, so a column that has one of their names and another value gets `input_` before it."""
    for row, result in zip(table.rows, (result.as_dict() for result in results), strict=True):
        record: dict[str, Any] = {}
        for name, cell in zip(table.header, row, strict=True):
            while name in record or (name in result and (name != "text" or result[name] != cell)):
                name = f"input_{name}"
            record[name] = cell
        print(to_json(record | result))


def _write_table(table: Table, results: Iterable[Any], path: Path) -> None:
    added = [result.cells() for result in results]
    if separator := _SEPARATORS.get(path.suffix.lower()):
        # Without the byte-order mark, Excel would garble all but English.
        kept = getattr(table.layout, "separator", None) == ";" and separator == ","
        content = table_writing.delimited(table, added, ";" if kept else separator).encode("utf-8-sig", "replace")
    else:
        content = table_writing.spreadsheet(table, added)
    with replace_atomically(path) as file:
        file.write(content)


def _input_has_paused() -> bool:
    """A person, or a program that waits for each answer, should not have to fill a batch first."""
    with contextlib.suppress(OSError):  # Windows cannot poll a pipe.
        return not select.select([sys.stdin], [], [], 0)[0]
    return sys.stdin.isatty()
