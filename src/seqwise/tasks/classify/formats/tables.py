"""Find the inputs and the labels among a table's columns."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from seqwise.core.inputs import Inputs
from seqwise.data.examples import Example
from seqwise.data.labels import ClassifyExample
from seqwise.data.splits import groups_in, split_columns, splits_in
from seqwise.errors import InputError
from seqwise.io.tables.cells import as_text
from seqwise.io.tables.columns import PATH_NAMES, TEXT_NAMES, has_words, named_like, path_column, text_column
from seqwise.io.tables.table import ColumnRef, Table
from seqwise.tasks.classify.formats.cells import MEDIA, labels_in, media_kind
from seqwise.tasks.classify.formats.series import LongTable, holds_numbers, time_columns
from seqwise.tasks.classify.settings import ClassifySettings

LABEL_NAMES = (
    *("label", "labels", "标签", "class", "category", "sentiment", "rating", "stars", "star", "score", "target"),
    *("intent", "topic", "tags", "activity", "polarity", "类别", "分类", "情感", "评分"),
)
ID_NAMES = (
    *("series_id", "series", "sequence_id", "sample_id", "case_id"),
    *("recording", "instance", "id", "编号", "sequence"),
)
USUAL_NAMES = (*TEXT_NAMES, *PATH_NAMES, *LABEL_NAMES, *ID_NAMES)

log = logging.getLogger(__name__)


@dataclass
class Columns:
    """What the user's flags say, and the names that earlier tables used, which later ones are expected to share."""

    flags: ClassifySettings
    usual: dict[str, Any] = field(default_factory=dict)
    reads_test: bool = True

    def names(self) -> list[str | None]:
        """The names that leave no doubt that a row is the header."""
        usual = [self.usual.get(role) for role in ("text", "path", "label", "id")]
        return [*self.flags.column_names(), *usual, "text", "label"]

    def remembered_path(self) -> str | None:
        return ColumnRef(self.usual["path"]) if "path" in self.usual else None

    def examples(self, table: Table) -> list[ClassifyExample]:
        label = self._label_column(table)
        before = dict(self.usual)
        self._remember(table, "label", label)
        splits = splits_in(table)
        groups = groups_in(table, self.flags.group_column)
        labels = [
            # Training never looks at test rows, which may well be waiting for their labels.
            labels_in(row[label], place, self.flags.label_separator) if self.reads_test or split != "test" else ()
            for row, place, split in zip(table.rows, table.places, splits, strict=True)
        ]
        details = list(zip(labels, repeat(1.0), splits, groups, table.places))
        examples: list[ClassifyExample]
        if (paths := self._path_column(table)) is not None:
            if self.flags.kind not in MEDIA and not media_kind(table.rows[0][paths]):
                raise InputError(
                    f"{table.name}: --path-column is for sound and video files. Give --text-column instead."
                )
            self._remember(table, "path", paths)
            examples = [Example(path, *rest) for path, rest in zip(table.paths(paths), details, strict=True)]
        elif found := self._series(table, [label]):
            series, channels = found
            agreed = [_agreed(name, [details[row] for row in rows]) for name, rows in series.rows_of.items()]
            examples = [Example(values, *rest) for values, rest in zip(series.values(channels), agreed, strict=True)]
        else:
            texts = table.texts(self._text_column(table, [label]))
            examples = [Example(text, *rest) for text, rest in zip(texts, details, strict=True)]
        if self.usual != before:
            roles = [f"{role} {names!r}" for role, names in self.usual.items()]
            log.info("%s: the columns are %s.", table.name, "; ".join(roles))
        return examples

    def inputs(self, table: Table) -> Inputs:
        labels = table.find(self.usual.get("label"))
        if found := self._series(table, labels):
            series, channels = found
            return Inputs(series.values(channels), series.summary(left_out=channels))
        return Inputs.of_rows(table.texts(self._text_column(table, labels)), table)

    def _remember(self, table: Table, role: str, column: int) -> None:
        if table.has_header:
            self.usual.setdefault(role, table.header[column])

    def _aside(self, table: Table) -> list[int]:
        """Columns that describe a row, and are neither input nor label."""
        return [*split_columns(table, self.flags.group_column), *table.find(self.flags.id_column, self.usual.get("id"))]

    def _path_column(self, table: Table) -> int | None:
        """The column that names recordings, if the inputs are those."""
        if self.flags.kind in MEDIA or self.flags.path_column:
            return path_column(table, self.flags.path_column or self.flags.text_column or self.remembered_path())
        given = self.flags.text_column and [table.column(self.flags.text_column, "--text-column")]
        found = [column for column in given or range(len(table.header)) if media_kind(table.rows[0][column])]
        return table.choose(found, "paths", "--path-column") if found and not self.flags.kind else None

    def _label_column(self, table: Table) -> int:
        flags = self.flags
        if flags.label_column is not None:
            return table.column(flags.label_column, "--label-column")
        text = [table.column(flags.text_column, "--text-column")] if flags.text_column else []
        paths = self._path_column(table)
        taken = {
            *text,
            *self._aside(table),
            *(table.find("text", self.usual.get("text")) if paths is None else [paths]),
        }
        free = [column for column in range(len(table.header)) if column not in taken]
        for names in ([self.usual.get("label")], LABEL_NAMES[:3], [] if paths is None else ["text"]):
            if named := [column for column in table.find(*names) if column in free]:
                return table.choose(named, "label", "--label-column")
        if named := named_like(table, LABEL_NAMES, free):
            return table.choose(named, "label", "--label-column")
        free = [column for column in free if column not in [*table.find(*ID_NAMES), *time_columns(table)]]
        if len(table.header) == 1:
            raise InputError(
                f"{table.name}: found no labels in lines like {as_text(table.rows[-1][0])[:60]!r}. "
                "Give a table of texts and labels, or start each line with __label__NAME."
            )
        repeating = [column for column in free if _repeats(table.texts(column))]
        return table.choose(repeating if len(free) > 1 else free, "label", "--label-column")

    def _text_column(self, table: Table, labels: list[int]) -> int:
        column = text_column(table, self.flags.text_column, self.usual.get("text"), [*labels, *self._aside(table)])
        if column in labels and self.flags.label_column:
            raise InputError(f"{table.name}: --text-column and --label-column name the same column. Change one.")
        self._remember(table, "text", column)
        return column

    def _series(self, table: Table, labels: list[int]) -> tuple[LongTable, list[int]] | None:
        """The series and their channels, if the table has a row for each time step and not for each text."""
        flags = self.flags
        is_certain = flags.id_column is not None or flags.kind == "series"
        if not is_certain and (flags.kind or flags.text_column):
            return None
        if flags.id_column is None:
            named = table.find(self.usual.get("id")) or table.find(*ID_NAMES)
            ids = [column for column in named if _repeats(table.texts(column)) or is_certain]
        else:
            ids = [table.column(flags.id_column, "--id-column")]
        times = time_columns(table) if flags.time_column is None else []
        if flags.time_column not in (None, "none"):
            times = [table.column(flags.time_column, "--time-column")]
        others = {*labels, *ids, *times, *self._aside(table), *table.find(*ID_NAMES[:-1])}
        free = [column for column in range(len(table.header)) if column not in others]
        numeric = [column for column in free if holds_numbers(table, column)]
        worded = [
            *(column for column in free if has_words(table, column)),
            *set(table.find(*TEXT_NAMES)) - {*numeric, *ids},
        ]
        if not is_certain and (worded or not numeric):
            return None
        id_column = table.choose(ids, "id of each series", "--id-column")
        self._remember(table, "id", id_column)
        series = LongTable.grouped(table, id_column, times, are_times_given=flags.time_column is not None)
        if "channels" in self.usual:
            return series, [table.column(name, "a channel that the model reads") for name in self.usual["channels"]]
        # A number that is fixed along each series, such as a subject's or a label's, would give the answer away.
        if not (channels := [column for column in numeric if not series.is_fixed(column)]):
            raise InputError(f"{table.name}: none of {table.listed(free)} holds numbers that change along a series.")
        if unused := [column for column in free if column not in channels]:
            log.warning(
                "%s: %s hold no numbers that change along a series, and are not read.", table.name, table.listed(unused)
            )
        self.usual["channels"] = [table.header[column] for column in channels]
        return series, channels


def _repeats(cells: list[str]) -> bool:
    counts = Counter(cells)
    return 1 < len(counts) <= 0.6 * len(cells) and max(map(len, counts)) <= 100


def _agreed(name: str, details: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    """A series' labels, place, split and group, on which all its rows must agree."""
    labels, *rest, first_place = details[0]
    for other_labels, *other_rest, place in details:
        if str(other_labels).casefold() != str(labels).casefold() or other_rest != rest:
            raise InputError(
                f"{place}: the series {name!r} has another label, split or group here than at {first_place}. "
                "Give each series an id of its own, or name the right --id-column."
            )
    return details[0]
