"""`seqwise run`: one result for each input, in order."""

import contextlib
import os
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqwise.cli.options import AsJson, Encoding, Force, IdColumn, ModelPath, SearchFlags, Threads, accepted_by
from seqwise.core.inputs import Inputs
from seqwise.core.outputs import check_output, open_output
from seqwise.core.results import to_json
from seqwise.data.batches import chunks
from seqwise.errors import InputError
from seqwise.io.tables import writing
from seqwise.io.tables.columns import looks_like_header
from seqwise.io.text import read_lines
from seqwise.io.unicode import whole_characters
from seqwise.tasks import load

Predict = Callable[[list[Any]], list[Any]]


def run(
    model: ModelPath,
    /,
    *files: Annotated[Path, Parameter(help="Tables, or text with an item a line. Standard input by default.")],
    text: Annotated[list[str] | None, Parameter(help="An item. May be repeated.", allow_leading_hyphen=True)] = None,
    output: Annotated[
        Path | None, Parameter(alias="-o", help="Write a table's results to this .xlsx, .csv or .tsv.")
    ] = None,
    force: Force = False,
    text_column: Annotated[
        str | None,
        Parameter(alias=("--source-column", "--path-column"), help="A table's column of inputs. Found by default."),
    ] = None,
    id_column: IdColumn = None,
    tokenized: Annotated[bool, Parameter(help="Split tokens at white space only.")] = False,
    explain: Annotated[bool, Parameter(help="Classifiers: show which words counted.")] = False,
    rank: Annotated[
        bool, Parameter(help="Language models: order candidates, likeliest first. A blank line ends a set.")
    ] = False,
    alternatives: Annotated[int | None, Parameter(help="Give this many of the best outputs.")] = None,
    search: SearchFlags = SearchFlags(),
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Apply a model. A table comes back as the same table, with the results added."""
    loaded = load(model, threads=threads)
    options = {"tokenized": tokenized, "explain": explain, "alternatives": alternatives, **vars(search)}
    predict = partial(loaded.predict, **accepted_by(loaded.predict, loaded.task, **options))
    columns = accepted_by(loaded.read_inputs, loaded.task, text_column=text_column, id_column=id_column)
    file_inputs = ((path, loaded.read_inputs(path, encoding=encoding, **columns)) for path in files)
    _check_texts(text or [], loaded.reads)
    if columns and not files:
        raise InputError("Columns are read from a file. Name one; /dev/stdin is standard input.")
    if rank and (not hasattr(loaded, "rank") or output is not None):
        raise InputError("--rank orders the lines given to an `lm` model, and prints them. Leave it or -o out.")

    if rank:
        sources: list[Iterable[str]] = [text] if text else []
        sources += [_candidates(inputs) for _, inputs in file_inputs]
        _print_rankings(sources or [read_lines(None, encoding)], loaded.rank, as_json)
    elif output is not None:
        is_one_file = len(files) == 1 and not text
        if as_json or not is_one_file or output.suffix.lower() not in writing.WRITTEN:
            raise InputError(
                "-o writes one table to an .xlsx, .csv or .tsv file. For other output, redirect it with >."
            )
        check_output(output, [model, *files], force=force)
        path, inputs = next(file_inputs)
        _write_table(path, inputs, predict, output, force)
    elif text or files:
        if text:
            _print_lines([text], predict, as_json)
        _print_files(file_inputs, predict, as_json)
    else:
        lines = _refusing_header(read_lines(None, encoding), "Standard input")
        _print_lines(chunks(lines, is_urgent=_input_has_paused), predict, as_json)


def _check_texts(texts: list[str], reads: str) -> None:
    reads_files = reads in ("sound", "picture", "video")
    for text in texts:
        if whole_characters(text) != text:
            raise InputError("--text is not in this terminal's encoding. Give it in a file, with --encoding.")
        if reads_files and text.strip() and not os.path.exists(text):  # noqa: PTH110
            raise InputError(f"This model reads {reads} files, and not text. Name them in place of --text.")


def _write_table(path: Path, inputs: Inputs, predict: Predict, output: Path, force: bool) -> None:
    if inputs.table is None:
        raise InputError(f"{path}: -o writes a table, but this is not one. Redirect the output with > instead.")
    added = [result.cells() for result in _results(inputs.items, predict)]
    with open_output(output, force=force) as file:
        file.write(writing.file_content(inputs.table, added, output.suffix.lower()))


def _print_files(file_inputs: Iterable[tuple[Path, Inputs]], predict: Predict, as_json: bool) -> None:
    header = None  # of the first table that was printed
    for path, (items, table) in file_inputs:
        if table is None:
            _print_lines(chunks(_refusing_header(items, path)), predict, as_json)
        elif as_json or table.layout == "json":
            for row, result in zip(table.rows, _results(items, predict), strict=True):
                print(to_json(writing.record(table.header, row, result.as_dict())))
        elif header in (None, table.header):
            shown = table if header is None else replace(table, has_header=False)
            added = [result.cells() for result in _results(items, predict)]
            print(writing.delimited(shown, added), end="")
            header = table.header
        else:
            raise InputError(f"{path}: its columns differ from the first table's. Run it apart, or give --json.")


def _candidates(inputs: Inputs) -> Iterable[str]:
    if inputs.table:
        raise InputError("--rank orders lines. For a table, leave it out, and sort the result by log_probability.")
    return inputs.items


def _results(items: Iterable[Any], predict: Predict) -> Iterator[Any]:
    return (result for batch in chunks(items) for result in predict(batch))


def _print_lines(batches: Iterable[list[Any]], predict: Predict, as_json: bool) -> None:
    for batch in batches:
        sys.stdout.writelines(f"{to_json(result) if as_json else result}\n" for result in predict(batch))
        sys.stdout.flush()


def _print_rankings(sources: list[Iterable[str]], rank: Predict, as_json: bool) -> None:
    for lines in sources:
        for _, candidates in groupby(lines, lambda line: bool(line.strip())):
            _print_lines([list(candidates)], rank, as_json)


def _refusing_header(lines: Iterable[str], name: object) -> Iterator[str]:
    for number, line in enumerate(lines):
        if number == 0 and isinstance(line, str) and looks_like_header(line):
            raise InputError(
                f"{name}: the first line, {line[:60]!r}, looks like a table's header. "
                "Name the file with --text-column, or if each line is one input, remove that line."
            )
        yield line


def _input_has_paused() -> bool:
    """Return whether no input is waiting. Whoever waits for each answer should not have to fill a batch first."""
    with contextlib.suppress(OSError):  # Windows cannot poll a pipe.
        readable, _, _ = select.select([sys.stdin], [], [], 0)
        return not readable
    return sys.stdin.isatty()
