"""The page that `eval --report` writes: one file, with no script and nothing to fetch."""

from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from seqwise.core.evaluation import Cases, Chart
from seqwise.core.model import Model
from seqwise.core.outputs import check_output, open_output
from seqwise.errors import InputError
from seqwise.io.sources import Data, as_list, is_path
from seqwise.io.text import Source
from seqwise.reports.drawing import draw, tag


def report(model: Model[Any], data: Data, path: Source, *, force: bool = False, **options: Any) -> dict[str, Any]:
    """Evaluate `model` on `data`, write a page about it to `path`, and return the scores."""
    data = as_list(data)
    check_page(path, filter(is_path, data), force=force)
    evaluation = model.examine(data, **options)
    scores = evaluation.scores
    names = [Path(source).name for source in filter(is_path, data)]
    title = f"The {model.task} model on {', '.join(names) or 'the examples'}"
    figures = {name: value for name, value in scores.items() if isinstance(value, int | float)}
    tables = [_table(name, value) for name, value in scores.items() if isinstance(value, Mapping) and value]
    parts = [
        tag(
            "dl",
            *(tag("div", tag("dt", name.replace("_", " ")), tag("dd", draw(value))) for name, value in figures.items()),
        ),
        *(tag("p", value) for value in scores.values() if isinstance(value, str)),
        *_learning_curve(model.bundle.history.get("curve", [])),
        *map(draw, [*tables, *evaluation.sections()]),
    ]
    template = Template(files(__package__).joinpath("evaluation.html").read_text("utf-8"))
    with open_output(path, force=force) as file:
        file.write(template.substitute(title=draw(title), body="\n".join(parts)).encode(errors="replace"))
    return scores


def check_page(path: Source, inputs: Iterable[Source], *, force: bool) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page. Give a name that ends in .html.")
    check_output(path, inputs, force=force)


def _table(name: str, rows: Mapping[str, Mapping[str, Any]]) -> Cases:
    key = name.removeprefix("per_").replace("_", " ")
    return Cases(f"Scores by {key}", "", [{key: label, **row} for label, row in rows.items()])


def _learning_curve(points: list[dict[str, Any]]) -> list[str]:
    if not points:
        return []
    dev_scores = [name for name in points[-1] if name not in ("step", "epoch", "seconds", "loss")]
    charts = [
        Chart(title, "epochs", [(point["epoch"], point[name]) for point in points if name in point])
        for title, name in [
            ("training loss", "loss"),
            *((f"dev {name.replace('_', ' ')}", name) for name in dev_scores[:2]),
        ]
    ]
    return [tag("section", tag("h2", "Learning curve"), tag("div", *map(draw, charts), class_="charts"))]
