"""The page that `eval --report` writes: one file, with no script and nothing to fetch."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from seqwise.core.evaluation import Chart, ExampleTable
from seqwise.core.model import Model
from seqwise.core.outputs import check_output, open_output
from seqwise.errors import InputError
from seqwise.io.sources import Data, as_list, is_path
from seqwise.io.text import Source

_NOT_DEV_SCORES = ("step", "epoch", "seconds", "loss")  # among the keys of a point on the learning curve
_DEV_CURVES = 2


def report(model: Model[Any], data: Data, path: Source, *, force: bool = False, **options: Any) -> dict[str, Any]:
    """Evaluate `model` on `data`, write a page about it to `path`, and return the scores."""
    from seqwise.reports import charts, images, rendering  # Matplotlib takes a third of a second to import.

    data = as_list(data)
    files = [source for source in data if is_path(source)]
    check_page(path, files, force=force)
    evaluation = model.examine(data, **options)
    scores = evaluation.scores
    data_name = ", ".join(Path(file).name for file in files) or "the examples"
    tables = [_score_table(name, value) for name, value in scores.items() if isinstance(value, Mapping) and value]
    page = rendering.render(
        "evaluation.html",
        title=f"The {model.task} model on {data_name}",
        headline_scores={name: value for name, value in scores.items() if isinstance(value, int | float)},
        notes=[value for value in scores.values() if isinstance(value, str)],
        learning_curves=_learning_curves(model.bundle.history.get("curve", [])),
        sections=[*tables, *evaluation.sections()],
        charts=charts,
        images=images,
    )
    with open_output(path, force=force) as file:
        file.write(page)
    return scores


def check_page(path: Source, inputs: Iterable[Source], *, force: bool) -> None:
    """Refuse a path that is not a web page's, or that may not be replaced."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page. Give a name that ends in .html.")
    check_output(path, inputs, force=force)


def _score_table(name: str, rows: Mapping[str, Mapping[str, Any]]) -> ExampleTable:
    key = name.removeprefix("per_").replace("_", " ")
    return ExampleTable(f"Scores by {key}", "", [{key: label, **row} for label, row in rows.items()])


def _learning_curves(points: list[dict[str, Any]]) -> list[Chart]:
    """Return charts of the training loss and the first dev scores, against epochs."""
    if not points:
        return []
    dev_scores = [name for name in points[-1] if name not in _NOT_DEV_SCORES]
    titles = {"loss": "training loss"}
    for name in dev_scores[:_DEV_CURVES]:
        titles[name] = f"dev {name.replace('_', ' ')}"
    curves = []
    for name, title in titles.items():
        values = [(point["epoch"], point[name]) for point in points if name in point]
        curves.append(Chart(title, "epochs", values))
    return curves
