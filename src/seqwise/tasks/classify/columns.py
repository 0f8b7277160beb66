"""Find the inputs and the labels among a table's columns."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from seqwise.data import tables
from seqwise.data.splits import groups_in, splits_in
from seqwise.data.tables import Table, as_text
from seqwise.errors import InputError
from seqwise.tasks.classify.examples import Example, labels_in
from seqwise.tasks.classify.series_files import TIME_NAMES, gather_series, is_channel
from seqwise.tasks.classify.settings import ClassifySettings
from seqwise.training.inputs import Inputs

LABEL_NAMES: tuple[str, ...]
LABEL_NAMES = ("label", "labels", "标签", "class", "category", "sentiment", "rating", "stars", "star", "score")
LABEL_NAMES += ("target", "intent", "topic", "tags", "activity", "polarity", "类别", "分类", "情感", "评分")
ID_NAMES = ("series_id", "series", "sequence_id", "sample_id", "case_id", "recording", "instance", "id", "编号")

log = logging.getLogger(__name__)


@dataclass
class Columns:
    """What the user's flags say, and the names that earlier tables used, which later ones are expected to share."""

    flags: ClassifySettings
    usual: dict[str, Any] = field(default_factory=dict)

    def names(self) -> list[str | None]:
        flags, usual = self.flags, [self.usual.get(role) for role in ("text", "label", "id")]
        given = [flags.text_column, flags.label_column, flags.id_column, flags.group_column]
        return [*given, *usual, *tables.TEXT_NAMES, *LABEL_NAMES, *ID_NAMES, "split"]

    def examples(self, table: Table) -> list[Example]:
        label, before = self._label_column(table), dict(self.usual)
        self._remember(table, "label", label)
        separator = self.flags.label_separator
        labels = [labels_in(row[label], place, separator) for row, place in zip(table.rows, table.places, strict=True)]
        details = list(
            zip(labels, table.places, splits_in(table), groups_in(table, self.flags.group_column), strict=True)
        )
        if (series := self._series(table, [label])) is None:
            texts = table.texts(self._text_column(table, [label]))
            examples = [Example(text, *rest) for text, rest in zip(texts, details, strict=True)]
        else:
            examples = [
                Example(values, *_agreed(name, [details[row] for row in rows])) for name, (rows, values) in series
            ]
        if self.usual != before:
            roles = [f"{role} {names!r}" for role, names in self.usual.items()]
            log.info("%s: the columns are %s.", table.name, "; ".join(roles))
        return examples

    def inputs(self, table: Table) -> Inputs:
        labels = table.find(self.usual.get("label"))
        if (series := self._series(table, labels)) is None:
            return Inputs(table.texts(self._text_column(table, labels)), table)
        # A row for each series, with the columns that do not change along any.
        fixed = [
            column
            for column in range(len(table.header))
            if table.header[column] not in self.usual["channels"]
            and all(table.rows[row][column] == table.rows[rows[0]][column] for _, (rows, _) in series for row in rows)
        ]
        firsts = [[table.rows[rows[0]][column] for column in fixed] for _, (rows, _) in series]
        summary = replace(table, header=[table.header[column] for column in fixed], rows=firsts)
        return Inputs([values for _, (_, values) in series], summary)

    def _remember(self, table: Table, role: str, column: int) -> None:
        if table.has_header:
            self.usual.setdefault(role, table.header[column])

    def _aside(self, table: Table) -> list[int]:
        """Columns that describe a row, and are neither input nor label."""
        return table.find("split", "speaker", self.flags.group_column, self.flags.id_column, self.usual.get("id"))

    def _label_column(self, table: Table) -> int:
        flags = self.flags
        if flags.label_column is not None:
            return table.column(flags.label_column, "--label-column")
        text = [table.column(flags.text_column, "--text-column")] if flags.text_column else []
        taken = {*text, *self._aside(table)}
        for names in ([self.usual.get("label")], LABEL_NAMES[:3], LABEL_NAMES):
            if named := [column for column in table.find(*names) if column not in taken]:
                return table.choose(named, "label", "--label-column")
        taken |= set(table.find(*ID_NAMES, *TIME_NAMES))
        free = [column for column in range(len(table.header)) if column not in taken]
        if len(table.header) == 1:
            raise InputError(
                f"{table.name}: found no labels in lines like {as_text(table.rows[-1][0])[:60]!r}. "
                "Give a table of texts and labels, or start each line with __label__NAME."
            )
        repeating = [column for column in free if _repeats(table.texts(column))]
        return table.choose(repeating if len(free) > 1 else free, "label", "--label-column")

    def _text_column(self, table: Table, labels: list[int]) -> int:
        column = table.text_column(self.flags.text_column, self.usual.get("text"), [*labels, *self._aside(table)])
        if column in labels and self.flags.label_column:
            raise InputError(f"{table.name}: --text-column and --label-column name the same column. Change one.")
        self._remember(table, "text", column)
        return column

    def _series(self, table: Table, labels: list[int]) -> list[tuple[str, Any]] | None:
        """The series in a table that has a row for each time step, or None if it is a table of texts."""
        flags = self.flags
        is_certain = flags.id_column is not None or flags.kind == "series"
        if not is_certain and (flags.kind or flags.text_column or table.find(*tables.TEXT_NAMES)):
            return None
        if flags.id_column is None:
            named = table.find(self.usual.get("id")) or table.find(*ID_NAMES)
            ids = [column for column in named if _repeats(table.texts(column)) or is_certain]
        else:
            ids = [table.column(flags.id_column, "--id-column")]
        others = {*labels, *ids, *self._aside(table), *table.find(*TIME_NAMES, *ID_NAMES)}
        free = [column for column in range(len(table.header)) if column not in others]
        channels = [column for column in free if is_channel(table, column)]
        if not is_certain and (not channels or any(map(table.has_words, free))):
            return None
        id_column = table.choose(ids, "id of each series", "--id-column")
        if "channels" in self.usual:
            channels = [table.column(name, "a channel that the model reads") for name in self.usual["channels"]]
        if not channels:
            raise InputError(
                f"{table.name}: none of the columns {table.listed(free)} holds numbers. A series needs some."
            )
        self._remember(table, "id", id_column)
        self.usual.setdefault("channels", [table.header[column] for column in channels])
        return list(gather_series(table, id_column, channels).items())


def _repeats(cells: list[str]) -> bool:
    counts = Counter(cells)
    return 1 < len(counts) <= 0.6 * len(cells) and max(map(len, counts)) <= 100


def _agreed(name: str, details: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    """A series' labels, place, split and group, on which all its rows must agree."""
    labels, first_place, *rest = details[0]
    for other_labels, place, *other_rest in details:
        if str(other_labels).casefold() != str(labels).casefold() or other_rest != rest:
            raise InputError(
                f"{place}: the series {name!r} has another label, split or group here than at {first_place}. "
                "Give each series an id of its own, or name the right --id-column."
            )
    return details[0]
