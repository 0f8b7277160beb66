import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import reviews, table

from seqwise import Classifier, InputError
from seqwise.tasks.classify.formats.reading import read_examples
from seqwise.tasks.classify.formats.tables import Columns
from seqwise.tasks.classify.settings import ClassifySettings

PAIRS = reviews(12)
SERIES = {"a": ([[1, 10], [2, 20], [3, 30]], "walk"), "b": ([[4.5, 40], [5, 50]], "run")}
STEPS = [(name, t, *row, label) for name, (rows, label) in SERIES.items() for t, row in enumerate(rows)]


def read(path, **flags):
    return read_examples([path], Columns(ClassifySettings(**flags)))


@pytest.mark.parametrize(
    "content",
    [
        table(PAIRS),
        table([pair[::-1] for pair in PAIRS], (), delimiter="\t"),
        table([(n, *pair, "2020-01-01") for n, pair in enumerate(PAIRS)], ("", "Satz", "Urteil", "Tag")),
        table(PAIRS, ("评论", "情感")),
        "".join(json.dumps({"id": n, "body": text, "labels": [label]}) + "\n" for n, (text, label) in enumerate(PAIRS)),
        "".join(f"__label__{label} {text}\n" for text, label in PAIRS),
        "".join(f"{text}\t__label__{label}\r\n\r\n" for text, label in PAIRS),
        "".join(f"{label} {text}\n" for text, label in PAIRS),
    ],
)
def test_text_formats_agree(content, write):
    assert [(example.input, *example.target) for example in read(write(content))] == PAIRS


def test_a_folder_for_each_class(tmp_path):
    for n, (text, label) in enumerate(PAIRS):
        (folder := tmp_path / ["train", "Test"][n > 7] / label).mkdir(parents=True, exist_ok=True)
        (folder / f"{n}.txt").write_text(text, "utf-8")
        (folder / ".DS_Store").write_bytes(b"\0\1")
    found = [(example.input, *example.target, example.split) for example in read(tmp_path)]
    assert sorted(found) == sorted((*pair, ["train", "test"][n > 7]) for n, pair in enumerate(PAIRS))


def test_fasta(write):
    found = read(write("; note\n>one label=1 x\nacgt\nAC\n\n>two|Label=non-coding\nGG\n"))
    assert [example[:2] for example in found] == [("ACGTAC", ("1",)), ("GG", ("non-coding",))]


@pytest.mark.parametrize(
    "content",
    [
        "# about\n@problemName x\n@classLabel true walk run\n@DATA\n1,2,3:10,20,30:walk\n4.5,5:40,50:run\n",
        table(STEPS, ("id", "time", "x", "y", "label")),
        table([STEPS[n] for n in (2, 4, 0, 3, 1)], ("Series", "t", "x", "y", "activity"), delimiter=";").replace(
            ".", ","
        ),
    ],
)
def test_series_formats_agree(content, write):
    assert [(example.input.tolist(), *example.target) for example in read(write(content))] == list(SERIES.values())


def test_columns_are_asked_for_when_they_are_ambiguous(write):
    path = write(table([(text, text[::-1], label, label[0]) for text, label in PAIRS], ("one", "two", "kind", "sort")))
    with pytest.raises(InputError, match=r"'kind', 'sort'\. Give `label_column`"):
        read(path)
    with pytest.raises(InputError, match=r"'one', 'two'\. Give `text_column`"):
        read(path, label_column="kind")
    assert read(path, label_column="KIND", text_column="2")[0][:2] == (PAIRS[0][0][::-1], ("pos",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table([*PAIRS, ("so so", " ")]), "data.txt:14: the label is empty"),
        (table([(text, "pos") for text, _ in PAIRS]), "every example has the label 'pos'"),
        ("__label__a x\n__label__b y\nz\n", "data.txt:3: the label is empty"),
        (">a\nACGT\n", "data.txt:1: there is no label.*shuffled_negatives"),
        ("just some\nlines of text\nwith nothing else\n", "found no labels"),
        (table([*STEPS, ("b", 2, "x", 1, "run")], ("id", "t", "x", "y", "label")), "data.txt:7: found 'x'"),
        (table([*STEPS, ("b", 2, 1, 1, "walk")], ("id", "t", "x", "y", "label")), "data.txt:7: the series 'b'"),
        ("@problemName x\n@data\n1,2:3,4:a\n1,2:b\n", "data.txt:4: the series has 1 channels"),
    ],
)
def test_faults_are_named(content, message, write):
    with pytest.raises(InputError, match=message):
        Classifier.train(write(content))


PIECES = [
    ">",
    "label=",
    "label",
    "text",
    "id",
    "__label__",
    "@problemName\n@data\n",
    "AC",
    "1",
    "?",
    '{"label":',
    "[",
    "}",
]


@given(st.lists(st.sampled_from([*PIECES, *',,::\n\n \t"']), max_size=25))
def test_only_our_error_comes_out(tmp_path_factory, pieces):
    (path := tmp_path_factory.getbasetemp() / "fuzz.txt").write_text("".join(pieces))
    try:
        examples = read(path)
    except InputError:
        return
    assert all(isinstance(example.input, str | np.ndarray) and all(example.target) for example in examples)


def test_a_stray_folder_does_not_turn_splits_into_classes(tmp_path):
    for folder in ("train/pos", "train/neg", "unlabelled"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "1.txt").write_text("some text")
    assert [example.target for example in read(tmp_path)] == [("neg",), ("pos",)]


def test_only_numbers_that_change_are_channels(write):
    rows = [(n, f"2020-01-0{2 - t // 2}", f"0{t % 2}:00", 30 - t, n, "ab"[n]) for n in range(2) for t in range(4)]
    first, _ = read(write(table(rows, ("sequence", "date", "time", "T", "label_id", "label"))))
    assert first.input.tolist() == [[28], [27], [30], [29]]


def test_a_name_counts_only_if_the_column_fits_it(write):
    rows = [(n, *pair) for n, pair in enumerate(PAIRS)]
    assert read(write(table(rows, ("sequence", "description", "label"))))[0].input == PAIRS[0][0]
    with pytest.raises(InputError, match="'Star Rating', 'Category'"):
        read(write(table([(text, 1, label) for text, label in PAIRS], ("Review Text", "Star Rating", "Category"))))
    with pytest.raises(InputError, match="text cannot be found"):
        read(write(table([(n, label) for n, _, label in rows], ("id", "label"))))


def test_labels_with_spaces_and_in_written_lists(write):
    assert [e.target for e in read(write(">a label=not bound len=2\nAC\n>b label=not sure\nGT\n"))] == [
        ("not bound",),
        ("not sure",),
    ]
    assert [e.target for e in read(write(table([("a b", '["x", "y z"]'), ("c", "['x']")])))] == [("x", "y z"), ("x",)]


def test_test_rows_never_become_the_dev_split(write):
    path = write(table([(*pair, ["train", "test"][n > 7]) for n, pair in enumerate(PAIRS)], ("text", "label", "split")))
    with pytest.raises(InputError, match="none for `dev`"):
        Classifier.train(path, dev=path)
