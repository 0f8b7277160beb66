import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import table

from seqwise import InputError
from seqwise.io.tables.numbers import read_numbers
from seqwise.tasks.classify.formats.reading import read_examples
from seqwise.tasks.classify.formats.tables import Columns
from seqwise.tasks.classify.settings import ClassifySettings
from seqwise.tasks.embed.formats import WordBenchmark


@pytest.fixture
def series(write):
    def read(delimiter=",", flags=None, **columns):
        rows = [("a", *cells, "walk") for cells in zip(*columns.values(), strict=True)]
        path = write(table(rows, ("id", *columns, "label"), delimiter=delimiter), "t.csv")
        (example,) = read_examples([path], Columns(ClassifySettings(id_column="id", **flags or {})))
        return example.input.T.tolist()

    return read


@pytest.mark.parametrize(
    ("cells", "delimiter", "values"),
    [
        (["999", "1,002"], ",", [999, 1002]),
        (["1,002", "1,234.5"], ",", [1002, 1234.5]),
        (["1,002", "0.5"], "\t", [1002, 0.5]),
        (["1,002", "1,5"], ",", [1.002, 1.5]),
        (["1.002", "1,5"], ";", [1002, 1.5]),
        (["1.002", "1.234.567"], ";", [1002, 1234567]),
        (["1,002", "2,345"], ";", [1.002, 2.345]),
        (["1.002", "2.345"], ",", [1.002, 2.345]),
        (["1\u202f002,5", "−3"], ";", [1002.5, -3]),
        (["1'002.5", "1,23,456"], ";", [1002.5, 123456]),
    ],
)
def test_the_column_decides(series, cells, delimiter, values):
    assert series(delimiter, x=cells) == [values]


def test_the_table_decides(series):
    assert series(x=["999", "1,002"], y=["0,5", "2"])[0] == [999, 1.002]
    assert series(";", x=["999", "1.002"], y=["0,5", "2"])[0] == [999, 1002]


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [(["999", "1,002"], ";"), (["999", "1.002"], ";"), (["3", "1,002"], ","), (["1.5", "1,002", "1,5"], ";")],
)
def test_an_ambiguous_number_is_refused(series, cells, delimiter):
    with pytest.raises(InputError, match=r"t\.csv:3: '1.002' could be 1002 or 1\.002"):
        series(delimiter, x=cells)


def test_the_remedies_for_an_ambiguous_number_work(series):
    assert series(";", x=["999", "1,002.0", "1,003"]) == [[999, 1002, 1003]]
    assert series(";", x=["999", "1,0020", "1,003"]) == [[999, 1.002, 1.003]]


def test_numbers_in_json_are_taken_as_they_are(write):
    records = [{"id": 1, "x": x, "y": y, "label": "a"} for x, y in [(1.002, "1,5"), (999, "2,5")]]
    (example,) = read_examples([write(json.dumps(records), "t.json")], Columns(ClassifySettings(id_column="id")))
    assert example.input.tolist() == [[1.002, 1.5], [999, 2.5]]


@pytest.mark.parametrize("cell", ["5%", "$5", "5 kg", "5-", "(5)"])
def test_a_channel_with_units_is_not_dropped(series, cell):
    with pytest.raises(InputError, match=r"t\.csv:2: found .* where a number should be"):
        series(x=[1, 2], y=[cell, cell.replace("5", "6")])


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=6),
    st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]),
    st.integers(0, 4),
)
def test_numbers_are_read_as_they_were_written(whole_numbers, marks, decimals):
    values = [number / 10**decimals for number in whole_numbers]
    texts = [*(f"{value:,.{decimals}f}" for value in values), "0.5"]
    cells = [text.translate(str.maketrans(",.", marks)) for text in texts]
    assert read_numbers(cells, cells).tolist() == [*values, 0.5]


@pytest.mark.parametrize(
    "times",
    [
        ["1,002", "998", "999"],
        ["10:00", "9:58", "9:59"],
        ["36:00:00", "9:00:00", "23:00:00"],
        ["1:00 PM", "12:30 AM", "12:30 PM"],
        ["01/02/2024", "30/01/2024", "31/01/2024"],
        ["1/10/2024 9:00", "1/9/2024 9:00", "1/9/2024 10:00"],
        ["1 Feb 2024", "30 Jan 2024", "31 Jan 2024"],
        ["2024-03-05T09:00:00Z", "2024-03-05T09:30:00+02:00", "2024-03-05T08:00:00Z"],
    ],
)
def test_rows_go_in_order_of_time(series, times):
    assert series(time=times, x=[3, 1, 2]) == [[1, 2, 3]]


def test_times_of_day_may_pass_midnight(series):
    assert series(time=["23:59", "00:00", "00:01"], x=[1, 2, 3]) == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("name", "times", "message"),
    [
        ("time", ["9:00", "noon", "8:00"], r"t\.csv:3: 'noon' cannot be read as a time"),
        ("time", ["2", "", "1"], r"t\.csv:3: the time is missing"),
        ("date", ["05/05/2024", "01/02/2024", "02/01/2024"], "day or its month first"),
        ("reaction_time", [3, 1, 2], "a time or a measurement"),
    ],
)
def test_an_unclear_order_is_refused(series, name, times, message):
    columns = {"x": [1, 2, 3], name: times}
    with pytest.raises(InputError, match=message):
        series(**columns)
    assert series(flags={"time_column": "none"}, **columns)[0] == [1, 2, 3]


def test_a_measurement_named_like_a_time_is_a_channel(series):
    assert series(step_length=[7, 5], time=[0, 1]) == [[7, 5]]


def test_ratings_of_word_pairs(write):
    assert WordBenchmark.read([write("cat\tdog\t1,002\ncat\tred\t7.5\n")], None).pairs[0] == ("cat", "dog", 1002)
    assert WordBenchmark.read([write("cat\tdog\t1,002\ncat\tred\t7,5\n")], None).pairs[0] == ("cat", "dog", 1.002)
    with pytest.raises(InputError, match=r"data\.txt:1: '1,002' could be"):
        WordBenchmark.read([write("cat\tdog\t1,002\ncat\tred\t999\n")], None)


def test_a_first_line_of_data_is_not_skipped_as_a_title(write):
    assert len(WordBenchmark.read([write("cat dog red blue\n: pets\ndog cat blue red\n")], None).analogies["all"]) == 1
    for rating in ("7/10", "", "n/a", "#DIV/0!", "about 7"):
        with pytest.raises(InputError, match=r"data\.txt:1: found"):
            WordBenchmark.read([write(f"cat\tdog\t{rating}\ncat\tred\t1\n")], None)
    assert len(WordBenchmark.read([write("Word 1\tWord 2\tScore (0-10)\ncat\tred\t1\n")], None).pairs) == 1
