import csv
import io
import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from toys import table
from xlsxwriter import Workbook

from seqwise import InputError
from seqwise.io.tables import writing
from seqwise.io.tables.columns import text_column
from seqwise.io.tables.table import parse_table, read_table

NAMES = ["text", "label"]
ROWS = [['a "fine", long\nmeal; yes', "5"], ["很难吃，别来", "1"], ["so-so | ok", "3"], ["NA", "3"]]
CELL = st.text(st.sampled_from('ab 好,;|\t"\n1'), min_size=1, max_size=8).filter(str.strip)


def sheet(rows, top=0):
    with Workbook(out := io.BytesIO(), {"strings_to_formulas": False}) as book:
        page = book.add_worksheet()
        for line, row in enumerate(rows, top):
            page.write_row(line, 0, row)
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS),
        table(ROWS, delimiter=";", lineterminator="\r\n"),
        table(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
        table(ROWS, (" Text", "LABEL ")),
        "Reviews, March\n\n" + table(ROWS) + ",\n\n",
        "sep=;\nAll the text;\n" + table(ROWS, delimiter=";"),
        table(ROWS[:2]) + table(ROWS[2:]),
        "".join(json.dumps({"text": text, "label": int(label)}) + "\n\n" for text, label in ROWS),
        json.dumps([dict(zip(NAMES, row, strict=True)) for row in ROWS], indent=1),
    ],
)
def test_a_table_as_people_save_it(content, write):
    found = read_table(write(content, "t.csv", "utf-8-sig"), None, NAMES)
    assert [list(row) for row in zip(*map(found.texts, found.find(*NAMES)), strict=True)] == ROWS


def test_a_spreadsheet_with_a_title_and_numbers(write):
    path = write(sheet([["Survey"], [], NAMES, *([text, int(label)] for text, label in ROWS)], top=1), "t.xlsx")
    found = read_table(path, None, NAMES)
    assert found.texts(1) == ["5", "1", "3", "3"]
    assert found.places[0] == f"{path}:5"


def test_quotation_marks_in_an_unquoted_file_are_text():
    lines = ['"Who?" she asked\t0', '"Open ended\t1', "plain\t0", 'closed here"\t1']
    for chosen in (lines, lines[1:]):
        assert parse_table("\n".join(chosen), "t", NAMES).rows == [line.split("\t") for line in chosen]


def test_a_first_row_of_data_is_not_taken_for_a_header():
    rows = [["short", "review"], ["another one", "question"], ["and a third", "review"]]
    assert parse_table(table(rows, ()), "t", ["review"]).rows == rows
    rows = [[f"text {n}", "ab"[n % 2]] for n in range(8)]
    assert parse_table(table(rows, ()), "t", []).rows == rows
    assert parse_table(table(rows, ("satz", "klasse")), "t", []).header == ["satz", "klasse"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nfine,1\nok, but,2\nbad,0\n", "t:3: this row has 3 cells"),
        ('text,label\n"a, b",1\n"open,2\nbad,0\n', "t:3: this row cannot be split"),
        ("text,label\n", "no rows"),
        ("\n \n", "empty"),
        ('{"text": "a"}\n3\n', "t:2: found '3'"),
    ],
)
def test_faults_are_named(content, message):
    with pytest.raises(InputError, match=message):
        parse_table(content, "t", NAMES)


@given(st.lists(st.tuples(CELL, CELL).map(list), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_reads_what_the_csv_module_writes(rows, separator):
    # Such a cell could as well be two rows with stray quotation marks.
    assume(separator != "\t" or not any("\t" in cell and "\n" in cell for row in rows for cell in row))
    found = parse_table(table(rows, delimiter=separator), "t", NAMES)
    assert found.rows == rows
    written = writing.delimited(found, [{"n": 1}] * len(rows))
    assert list(csv.reader(io.StringIO(written), delimiter=separator)) == [[*NAMES, "n"], *([*r, "1"] for r in rows)]


@given(
    st.text(st.sampled_from('ab,;\t"\n{}:[]1 \0') | st.just("t"), max_size=40), st.sampled_from(["", "t,a\n", '{"a":'])
)
def test_only_our_error_comes_out(text, start):
    try:
        found = parse_table(start + text, "t", ["t"])
    except InputError:
        return
    assert {len(row) for row in found.rows} == {len(found.header)}


def test_text_never_becomes_a_formula(write):
    found = read_table(write(sheet([NAMES, ["=1+1", -1], ["{=2}", 2]]), "t.xlsx"), None, NAMES)
    added = [{"label": "@risk"}, {"label": "+1"}]
    assert writing.delimited(found, added) == "text,label,label_2\n'=1+1,-1,'@risk\n{=2},2,+1\n"
    again = read_table(write(writing.file_content(found, added, ".xlsx"), "out.xlsx"), None, NAMES)
    assert again.rows == [["=1+1", -1, "@risk"], ["{=2}", 2, "+1"]]


@pytest.mark.parametrize("first", ["review_date\t2024-01-05", "review_date\tJan 5", "review_code\tA-17"])
def test_a_known_word_in_a_name_does_not_make_a_column_text(write, first):
    name, cell = first.split("\t")
    found = read_table(write(table([(cell, "The soup was great")] * 3, (name, "body_copy"))), None, [name])
    try:
        assert text_column(found, None) == 1
    except InputError as error:
        assert (cell, "`text_column`" in str(error)) == ("Jan 5", True)


def test_a_damaged_row_does_not_put_quotation_marks_into_every_cell():
    with pytest.raises(InputError, match="t:3: this row cannot be split"):
        parse_table('"text","label"\n"good","pos"\n"a "fine" one","pos"\n"bad","neg"\n', "t", NAMES)
