import io
import json
import tracemalloc
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest

from seqwise import InputError
from seqwise.io.tables.table import read_table

MODEL = Path(__file__).parents[2] / "saved" / "classify-format-1.seqwise"
NAMES = ["text", "label"]
CELLS = [  # what is stored, its number format, and what it reads as
    (time(9, 30), "hh:mm", "09:30:00"),
    (timedelta(hours=36), "[h]:mm", "36:00:00"),
    (timedelta(minutes=-90), "[h]:mm", "-1:30:00"),
    (date(2024, 3, 5), "dd/mm/yyyy", "2024-03-05"),
    (datetime(2024, 3, 5), "yyyy-mm-dd hh:mm", "2024-03-05 00:00:00"),
    (datetime(2024, 3, 5, 14, 30, 15), "yyyy-mm-dd hh:mm:ss", "2024-03-05 14:30:15"),
    (501, "00000", "00501"),
    (0.125, "0.0%", 0.125),
    (1234567890123456, "0", 1234567890123456),
    (1.23456789012345e18, "General", 1234567890123450000),
    ("12345678901234567890", "General", "12345678901234567890"),
    (True, "General", True),
    ("#DIV/0!", "General", "#DIV/0!"),
    (None, "General", ""),
]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(out := io.BytesIO())
    return out.getvalue()


def cells_of(path):
    rows = openpyxl.load_workbook(path, data_only=True).active.iter_rows(max_col=2)
    return [(cell.value, cell.data_type, cell.number_format) for row in rows for cell in row]


@pytest.fixture
def typed(write):
    book = workbook(data=[["Survey"], [], ["text", "value"], *(["good soup", value] for value, _, _ in CELLS)])
    for line, (_, number_format, _) in enumerate(CELLS, 4):
        book.active.cell(line, 2).number_format = number_format
    return write(saved(book), "in.xlsx")


def test_every_cell_comes_back_as_it_was(typed, cli, tmp_path):
    assert not cli("run", MODEL, typed, "-o", tmp_path / "out.xlsx").status
    assert cells_of(tmp_path / "out.xlsx") == cells_of(typed)


def test_cells_as_json_and_text(typed, cli):
    records = map(json.loads, cli("run", MODEL, typed, "--json").out.splitlines())
    assert [record["value"] for record in records] == [plain for _, _, plain in CELLS]
    assert read_table(typed, None, NAMES).texts(1) == [str(plain) for _, _, plain in CELLS]


def test_a_long_id_from_json_keeps_its_digits(write, cli, tmp_path):
    path = write('{"id": 1234567890123456789, "text": "good"}', "in.jsonl")
    cli("run", MODEL, path, "-o", tmp_path / "out.xlsx")
    assert read_table(tmp_path / "out.xlsx", None, NAMES).texts(0) == ["1234567890123456789"]


def test_a_far_cell_takes_no_memory(write):
    book = workbook(data=[NAMES, ["good", 1]])
    book.active["Z200000"] = " "
    path = write(saved(book), "t.xlsx")
    tracemalloc.start()
    found = read_table(path, None, NAMES)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (found.header, found.rows, found.skipped) == (NAMES, [["good", 1]], [])
    assert peak < 5e6


def test_a_formula_without_a_result_is_refused(write):
    with pytest.raises(InputError, match=r"t\.xlsx:2: the formula in B2"):
        read_table(write(saved(workbook(data=[NAMES, ["good", "=1+1"]])), "t.xlsx"), None, NAMES)


def test_notes_on_a_longer_sheet_are_not_the_table(write):
    book = workbook(notes=[["Read me first"]] * 9, data=[NAMES, ["good", 1]])
    assert read_table(write(saved(book), "t.xlsx"), None, NAMES).rows == [["good", 1]]


def test_two_sheets_of_data_are_refused_until_one_is_hidden(write):
    book = workbook(March=[NAMES, ["good", 1]], April=[NAMES, ["bad", 0], ["poor", 0]])
    with pytest.raises(InputError, match="'March', 'April' could each hold data"):
        read_table(write(saved(book), "t.xlsx"), None, NAMES)
    book["April"].sheet_state = "hidden"
    assert read_table(write(saved(book), "t.xlsx"), None, NAMES).rows == [["good", 1]]


def test_a_damaged_file_is_named(write):
    with pytest.raises(InputError, match="not a spreadsheet"):
        read_table(write(saved(workbook(data=[NAMES]))[:-50], "t.xlsx"), None, NAMES)


def test_other_kinds_of_workbook_give_the_same_times_and_errors(typed, write):
    """Their reader takes xlsx too, and tells the kinds apart by content."""
    texts = read_table(write(typed.read_bytes(), "in.xls"), None, NAMES).texts(1)
    assert {"09:30:00", "36:00:00", "2024-03-05", "1234567890123456", "#DIV/0!"} <= set(texts)
