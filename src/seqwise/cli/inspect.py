"""`seqwise eval` and `seqwise info`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from seqwise.cli.options import AsJson, Encoding, ModelPath, Threads, accepted_by
from seqwise.cli.output import show
from seqwise.tasks import load


def evaluate(
    model: ModelPath,
    data: Annotated[list[Path], Parameter(help="Labelled files, in any format that `train` reads.")],
    /,
    *,
    tag_column: Annotated[int | None, Parameter(help="The tags' column, from 1. By default, as in training.")] = None,
    word_column: Annotated[int | None, Parameter(help="The words' column. By default, as in training.")] = None,
    restrict: Annotated[int | None, Parameter(help="Word vectors: use only this many of the first words.")] = None,
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Score a model on labelled data."""
    loaded = load(model, threads=threads, encoding=encoding)
    options = accepted_by(
        loaded.evaluate, loaded.task, tag_column=tag_column, word_column=word_column, restrict=restrict
    )
    show(loaded.evaluate(data, encoding=encoding, **options), as_json)


def info(model: ModelPath, /, *, as_json: AsJson = False, threads: Threads = None, encoding: Encoding = None) -> None:
    """Show a model's task, settings, size, dev scores and learning curve."""
    facts = load(model, threads=threads, encoding=encoding).info()
    show({"task": facts["task"], "bytes": model.stat().st_size, **facts}, as_json)
