"""`seqwise eval`: score a model on labelled data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from seqwise.cli.options import AsJson, Encoding, Force, IdColumn, ModelPath, SearchFlags, Threads, accepted_by
from seqwise.cli.output import show
from seqwise.tasks import load


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class DataFlags:
    text_column: str | None = None
    """A table's column of text, by name or number. Columns are found as in training by default."""
    path_column: str | None = None
    """The column of files."""
    label_column: str | None = None
    """Classifiers: the column of labels."""
    id_column: IdColumn = None
    word_column: str | None = None
    """Taggers: the column of words."""
    tag_column: str | None = None
    """Taggers: the column of tags."""
    source_column: str | None = None
    """Translation: the column of inputs."""
    target_column: str | None = None
    """Translation: the column of outputs."""
    target: list[Path] | None = None
    """Translation: each file's outputs, line by line."""
    background: list[Path] | None = None
    """Wake words: sound without the phrase."""
    restrict: int | None = None
    """Word vectors: use only this many of the first words."""


def evaluate(
    model: ModelPath,
    data: Annotated[list[Path], Parameter(help="Labelled files, in any format that `train` reads.")],
    /,
    *,
    report: Annotated[Path | None, Parameter(help="Also write a web page with charts and the worst mistakes.")] = None,
    force: Force = False,
    data_flags: DataFlags = DataFlags(),
    search: SearchFlags = SearchFlags(),
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Score a model on labelled data."""
    loaded = load(model, threads=threads, encoding=encoding)
    options = accepted_by(loaded.examine, loaded.task, encoding=encoding, **vars(data_flags), **vars(search))
    if report is None:
        scores = loaded.evaluate(data, **options)
    else:
        from seqwise.reports import evaluation

        scores = evaluation.report(loaded, data, report, force=force, **options)
    show(scores, as_json)
