import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import picture
from xlsxwriter import Workbook

from seqwise.core.inputs import Inputs
from seqwise.io.image import jpeg
from seqwise.io.tables.table import parse_table

SAVED = Path(__file__).parents[2] / "saved"
INPUTS = {
    "classify-format-1": ("text", "good soup"),
    "tag-format-1": ("text", "Ada left"),
    "lm-format-1": ("text", "the cat"),
    "translate-format-1": ("source", "12"),
    "classify-format-1-audio": ("path", "beeps.flac"),
    "classify-format-1-video": ("path", "fade.mp4"),
    "transcribe-format-1": ("path", "beeps.flac"),
    "wake-format-1": ("path", "beeps.flac"),
    "caption-format-1": ("path", "red.jpg"),
}


@pytest.mark.parametrize("model", INPUTS)
def test_every_row_has_an_answer_in_its_place(model, cli, write, tmp_path):
    name, cell = INPUTS[model]
    write(jpeg(picture("red")), "red.jpg")
    for file in ("beeps.flac", "fade.mp4"):
        shutil.copy(SAVED / file, tmp_path)
    path = write(f"id,{name}\n\n1,{cell}\n,\n2,\n3,{cell}\n", "in.csv")
    command = ("run", SAVED / f"{model}.seqwise", path)
    ids = ["", "1", "", "2", "3"]
    printed = list(csv.DictReader(io.StringIO(cli(*command).out)))
    assert [row["id"] for row in printed] == ids
    assert printed[1] | {"id": "3"} == printed[4]
    assert [json.loads(line)["id"] for line in cli(*command, "--json").out.splitlines()] == ids
    assert not cli(*command, "-o", tmp_path / "out.csv").status
    assert list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))) == printed


def test_a_spreadsheets_blank_rows(cli, tmp_path):
    with Workbook(tmp_path / "in.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", "good", None, None, "bad"])
    out = cli("run", SAVED / "classify-format-1.seqwise", tmp_path / "in.xlsx").out
    assert [line.split(",")[0] for line in out.splitlines()] == ["text", "good", "", "", "bad"]


def test_a_repeated_header_keeps_its_place():
    table = parse_table("id,text\n1,good\nid,text\n2,bad\n", "t", ["text"])
    items, whole = Inputs.of_rows(table.texts(1), table)
    assert items == ["good", "", "bad"]
    assert whole.texts(0) == ["1", "id", "2"]


@given(st.lists(st.sampled_from(["", '""', "good", "a bad one"]), max_size=8), st.sampled_from(["text\n", ""]))
def test_one_column_with_empty_cells(cells, header):
    cells = [*cells, "fine", *cells]
    table = parse_table(header + "".join(f"{cell}\n" for cell in cells), "t", ["text"])
    texts = [cell.strip('"') for cell in cells]
    assert table.texts(0) == list(filter(None, texts))
    items, whole = Inputs.of_rows(table.texts(0), table)
    assert items == whole.texts(0) == texts
