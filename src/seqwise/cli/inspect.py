"""`seqwise eval` and `seqwise info`."""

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
from seqwise.cli.output import show
from seqwise.tasks import load


def evaluate(
    model: ModelPath,
    data: Annotated[list[Path], Parameter(help="Labelled files, in any format that `train` reads.")],
    /,
    *,
    report: Annotated[Path | None, Parameter(help="Also write a web page with charts and the worst mistakes.")] = None,
    text_column: TextColumn = None,
    label_column: Annotated[str | None, Parameter(help="Classifiers: the column of labels. Found by default.")] = None,
    id_column: IdColumn = None,
    target: Annotated[list[Path] | None, Parameter(help="Translation: each file's outputs, line by line.")] = None,
    source_column: Annotated[str | None, Parameter(help="Translation: the column of inputs.")] = None,
    target_column: Annotated[str | None, Parameter(help="Translation: the column of outputs.")] = None,
    beam: Beam = None,
    alpha: Alpha = None,
    lm: Lm = None,
    lm_weight: LmWeight = None,
    tag_column: Annotated[int | None, Parameter(help="The tags' column, from 1. By default, as in training.")] = None,
    word_column: Annotated[int | None, Parameter(help="The words' column. By default, as in training.")] = None,
    restrict: Annotated[int | None, Parameter(help="Word vectors: use only this many of the first words.")] = None,
    background: Annotated[list[Path] | None, Parameter(help="Wake words: sound without the phrase.")] = None,
    threshold: Threshold = None,
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Score a model on labelled data."""
    loaded = load(model, threads=threads, encoding=encoding)
    flags: dict[str, Any] = {"text_column": text_column, "label_column": label_column, "id_column": id_column}
    flags |= {"source_column": source_column, "target_column": target_column, "target": target}
    flags |= {"tag_column": tag_column, "word_column": word_column, "restrict": restrict, "beam": beam, "alpha": alpha}
    flags |= {"background": background, "threshold": threshold}
    options = accepted_by(loaded.examine, loaded.task, encoding=encoding, lm=lm, lm_weight=lm_weight, **flags)
    if report is None:
        show(loaded.evaluate(data, **options), as_json)
    else:
        from seqwise.reports import evaluation

        show(evaluation.report(loaded, data, report, **options), as_json)


def info(model: ModelPath, /, *, as_json: AsJson = False, threads: Threads = None, encoding: Encoding = None) -> None:
    """Show a model's task, settings, size, dev scores and learning curve."""
    facts = load(model, threads=threads, encoding=encoding).info()
    show({"task": facts["task"], "bytes": model.stat().st_size, **facts}, as_json)
