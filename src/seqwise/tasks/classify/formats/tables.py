"""Find the inputs and the labels among a table's columns."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from seqwise.core.inputs import Inputs
from seqwise.data.labels import ClassifyExample
from seqwise.data.splits import examples_in, split_columns, splits_in
from seqwise.errors import InputError
from seqwise.io.tables.cells import as_text
from seqwise.io.tables.columns import PATH_NAMES, TEXT_NAMES, has_words, named_like, path_column, text_column
from seqwise.io.tables.table import Table, column_to_read, is_given
from seqwise.tasks.classify.formats.cells import MEDIA, labels_in, media_kind
from seqwise.tasks.classify.formats.series import LongTable, holds_numbers, time_columns
from seqwise.tasks.classify.settings import ClassifySettings

_PLAIN_LABEL_NAMES = ("label", "labels", "标签")
LABEL_NAMES = (
    *_PLAIN_LABEL_NAMES,
    *("class", "category", "sentiment", "rating", "stars", "star", "score", "target"),
    *("intent", "topic", "tags", "activity", "polarity", "类别", "分类", "情感", "评分"),
)
_PLAIN_ID_NAMES = ("series_id", "series", "sequence_id", "sample_id", "case_id", "recording", "instance", "id", "编号")
ID_NAMES = (*_PLAIN_ID_NAMES, "sequence")  # A `sequence` may as well be DNA.
USUAL_NAMES = (*TEXT_NAMES, *PATH_NAMES, *LABEL_NAMES, *ID_NAMES)

_ROLES = ("text", "path", "label", "id")
# What a column of labels or of series' ids looks like
_MOST_DISTINCT_SHARE = 0.6
_LONGEST_VALUE = 100

log = logging.getLogger(__name__)


@dataclass
class Columns:
    """Finds each role's column: by its flag, by the name that it had in an earlier table, or by what it holds."""

    settings: ClassifySettings
    remembered: dict[str, Any] = field(default_factory=dict)  # each role's name, and a series' `channels`
    reads_test: bool = True

    def named(self, role: str) -> str | None:
        """Return the name of the column of texts, paths, labels or ids, if a flag or an earlier table gave one."""
        return column_to_read(getattr(self.settings, f"{role}_column"), self.remembered.get(role))

    def names(self) -> list[str | None]:
        """Return the names that leave no doubt that a row is the header."""
        return [*self.settings.column_names(), *map(self.remembered.get, _ROLES), "text", "label"]

    def examples(self, table: Table) -> list[ClassifyExample]:
        label_column = self._label_column(table)
        remembered_before = dict(self.remembered)
        self._remember(table, "label", label_column)
        labels = self._labels(table, label_column)
        group_column = self.settings.group_column
        examples: list[ClassifyExample]
        if (paths := self._path_column(table)) is not None:
            self._check_media(table, paths)
            self._remember(table, "path", paths)
            examples = [*examples_in(table, table.paths(paths), labels, group_column)]
        elif found := self._series(table, [label_column]):
            series, channels = found
            rows = examples_in(table, table.rows, labels, group_column)
            firsts = [_first_if_agreed(name, [rows[row] for row in own]) for name, own in series.rows_of.items()]
            examples = [row._replace(input=steps) for row, steps in zip(firsts, series.values(channels), strict=True)]
        else:
            texts = table.texts(self._text_column(table, [label_column]))
            examples = [*examples_in(table, texts, labels, group_column)]
        if self.remembered != remembered_before:
            roles = [f"{role} {names!r}" for role, names in self.remembered.items()]
            log.info("%s: the columns are %s.", table.name, "; ".join(roles))
        return examples

    def inputs(self, table: Table) -> Inputs:
        label_columns = table.find(self.named("label"))
        if found := self._series(table, label_columns):
            series, channels = found
            return Inputs(series.values(channels), series.summary(left_out=channels))
        return Inputs.of_rows(table.texts(self._text_column(table, label_columns)), table)

    def _remember(self, table: Table, role: str, column: int) -> None:
        if table.has_header:
            self.remembered.setdefault(role, table.header[column])

    def _labels(self, table: Table, column: int) -> list[tuple[str, ...]]:
        labels: list[tuple[str, ...]] = []
        for row, place, split in zip(table.rows, table.places, splits_in(table), strict=True):
            if split == "test" and not self.reads_test:  # Training never looks at these, which may lack their labels.
                labels.append(())
            else:
                labels.append(labels_in(row[column], place, self.settings.label_separator))
        return labels

    def _metadata_columns(self, table: Table) -> list[int]:
        """Return the columns that describe a row, and are neither input nor label."""
        ids = table.find(self.settings.id_column, self.remembered.get("id"))
        return [*split_columns(table, self.settings.group_column), *ids]

    def _path_column(self, table: Table) -> int | None:
        """Return the column that names recordings, if the inputs are those."""
        settings = self.settings
        if settings.kind in MEDIA or settings.path_column:
            return path_column(table, settings.path_column or settings.text_column or self.named("path"))
        candidates = list(range(len(table.header)))
        if settings.text_column:
            candidates = [table.column(settings.text_column, "--text-column")]
        media = [column for column in candidates if media_kind(table.rows[0][column])]
        if settings.kind or not media:
            return None
        return table.choose(media, "paths", "--path-column")

    def _check_media(self, table: Table, paths: int) -> None:
        if self.settings.kind not in MEDIA and not media_kind(table.rows[0][paths]):
            raise InputError(f"{table.name}: --path-column is for sound and video files. Give --text-column instead.")

    def _label_column(self, table: Table) -> int:
        name = self.named("label")
        if name is not None and is_given(name):
            return table.column(name, "--label-column")
        taken = set(self._metadata_columns(table))
        if self.settings.text_column:
            taken.add(table.column(self.settings.text_column, "--text-column"))
        name_lists = [[name], _PLAIN_LABEL_NAMES]
        paths = self._path_column(table)
        if paths is None:
            taken.update(table.find("text", self.remembered.get("text")))
        else:
            taken.add(paths)
            name_lists.append(["text"])  # What a recording says may be its label.
        free = [column for column in range(len(table.header)) if column not in taken]
        for names in name_lists:
            if named := [column for column in table.find(*names) if column in free]:
                return table.choose(named, "label", "--label-column")
        if named := named_like(table, LABEL_NAMES, free):
            return table.choose(named, "label", "--label-column")
        return _label_column_by_cells(table, free)

    def _text_column(self, table: Table, label_columns: list[int]) -> int:
        taken = [*label_columns, *self._metadata_columns(table)]
        column = text_column(table, self.settings.text_column, self.remembered.get("text"), taken)
        if column in label_columns and self.settings.label_column:
            raise InputError(f"{table.name}: --text-column and --label-column name the same column. Change one.")
        self._remember(table, "text", column)
        return column

    def _series(self, table: Table, label_columns: list[int]) -> tuple[LongTable, list[int]] | None:
        """Return the series and their channels, if the table has a row for each time step and not for each text."""
        settings = self.settings
        is_certain = settings.id_column is not None or settings.kind == "series"
        if not is_certain and (settings.kind or settings.text_column):
            return None
        ids = self._id_columns(table, is_certain)
        times = self._time_columns(table)
        taken = {*label_columns, *ids, *times, *self._metadata_columns(table), *table.find(*_PLAIN_ID_NAMES)}
        free = [column for column in range(len(table.header)) if column not in taken]
        numeric = [column for column in free if holds_numbers(table, column)]
        if not is_certain:
            named_as_text = set(table.find(*TEXT_NAMES)) - {*numeric, *ids}
            if named_as_text or not numeric or any(has_words(table, column) for column in free):
                return None
        id_column = table.choose(ids, "id of each series", "--id-column")
        self._remember(table, "id", id_column)
        series = LongTable.grouped(table, id_column, times, are_times_given=settings.time_column is not None)
        return series, self._channels(table, series, free, numeric)

    def _id_columns(self, table: Table, is_certain: bool) -> list[int]:
        """Return the columns that could say which series a row belongs to."""
        name = self.named("id")
        if name is not None and is_given(name):
            return [table.column(name, "--id-column")]
        named = table.find(name) or table.find(*ID_NAMES)
        return [column for column in named if is_certain or _repeats(table.texts(column))]

    def _time_columns(self, table: Table) -> list[int]:
        given = self.settings.time_column
        if given is None:
            return time_columns(table)
        return [] if given == "none" else [table.column(given, "--time-column")]

    def _channels(self, table: Table, series: LongTable, free: list[int], numeric: list[int]) -> list[int]:
        if "channels" in self.remembered:
            return [table.column(name, "a channel that the model reads") for name in self.remembered["channels"]]
        # A number that is fixed along each series, such as a subject's or a label's, would give the answer away.
        channels = [column for column in numeric if not series.is_fixed(column)]
        if not channels:
            raise InputError(f"{table.name}: none of {table.listed(free)} holds numbers that change along a series.")
        if unused := [column for column in free if column not in channels]:
            log.warning(
                "%s: %s hold no numbers that change along a series, and are not read.", table.name, table.listed(unused)
            )
        self.remembered["channels"] = [table.header[column] for column in channels]
        return channels


def _label_column_by_cells(table: Table, free: list[int]) -> int:
    """Return the one free column that is no id or time, or else the one whose values repeat."""
    if len(table.header) == 1:
        raise InputError(
            f"{table.name}: found no labels in lines like {as_text(table.rows[-1][0])[:60]!r}. "
            "Give a table of texts and labels, or start each line with __label__NAME."
        )
    ids_and_times = [*table.find(*ID_NAMES), *time_columns(table)]
    candidates = [column for column in free if column not in ids_and_times]
    if len(candidates) > 1:
        candidates = [column for column in candidates if _repeats(table.texts(column))]
    return table.choose(candidates, "label", "--label-column")


def _repeats(cells: list[str]) -> bool:
    """Return whether the cells are a few short values, each on many rows."""
    counts = Counter(cells)
    are_few = 1 < len(counts) <= _MOST_DISTINCT_SHARE * len(cells)
    return are_few and max(map(len, counts)) <= _LONGEST_VALUE


def _first_if_agreed(name: str, rows: list[ClassifyExample]) -> ClassifyExample:
    """Return a series' first row, after checking that the others have the same labels, split and group."""
    first = rows[0]
    labels = str(first.target).casefold()
    for row in rows:
        if str(row.target).casefold() != labels or row.split != first.split or row.group != first.group:
            raise InputError(
                f"{row.place}: the series {name!r} has another label, split or group here than at {first.place}. "
                "Give each series an id of its own, or name the right --id-column."
            )
    return first
