import random

import pytest
from toys import reviews, table

from seqwise import InputError
from seqwise.core.inputs import read_texts
from seqwise.tasks.classify.formats.reading import read_examples
from seqwise.tasks.classify.formats.tables import Columns
from seqwise.tasks.classify.settings import ClassifySettings
from seqwise.tasks.translate.formats import PairReader
from seqwise.tasks.translate.settings import TranslateSettings

REVIEWS = reviews(30)
RATED = [(text, str(1 + number % 5)) for number, (text, _) in enumerate(REVIEWS)]
SENTENCES = [(text, text[::-1]) for text, _ in REVIEWS]
WORDS = [("dog", "Hund"), ("cat", "Katze"), ("house", "Haus"), ("tree", "Baum"), ("book", "Buch")]


def labelled(path, **flags):
    examples = read_examples([path], Columns(ClassifySettings(**flags)))
    return [(example.input, *example.target) for example in examples]


def translated(path, **flags):
    return [pair[:2] for pair in PairReader(TranslateSettings(**flags)).read([path], None)]


def inputs(path, column=None):
    return list(read_texts(path, None, column).items)


@pytest.mark.parametrize(
    "top",
    [
        [("the soup was cold", "mixed")],
        [("could be better", "mixed")],
        [(" ".join(REVIEWS[0][0].split()[:2]), "mixed")],
        [("Thanks!", "mixed")],
        [("这家店的菜很好吃", "mixed")],
        [("review", "pos")],
        [("text", "neg")],
        [("review", "Pos")],
        [(" ".join(REVIEWS[1][0].split()[:3]), "category")],
        [("comment", "feedback"), ("nice to hear", "feedback")],
        [REVIEWS[0], ("review", "feedback"), ("nice to hear", "feedback")],
    ],
)
def test_a_first_row_of_data_is_kept(write, top):
    rows = [*top, *REVIEWS]
    path = write(table(rows, ()), "t.csv")
    assert labelled(path) == rows
    assert inputs(path) == [text for text, _ in rows]


@pytest.mark.parametrize("rows", [REVIEWS, RATED])
@pytest.mark.parametrize(
    "header",
    [("Satz", "Urteil"), ("satz", "klasse"), ("Customer remark", "Overall verdict"), ("review", "y"), ("x", "type")],
)
def test_a_header_with_unknown_names_is_found(write, header, rows):
    path = write(table(rows, header), "t.csv")
    assert labelled(path) == rows
    assert inputs(path) == [text for text, _ in rows]


def test_a_header_of_questions_beside_a_timestamp(write):
    rows = [(f"2024-03-05 10:{minute:02}", *pair) for minute, pair in enumerate(REVIEWS)]
    assert labelled(write(table(rows, ("Timestamp", "How was your meal?", "Good or bad?")), "t.csv")) == REVIEWS


def test_a_data_frames_numbered_header(write):
    assert labelled(write(table(RATED, ("0", "1")), "t.csv")) == RATED


@pytest.mark.parametrize("first", [("hello there", "greeting"), ("How was it?", "Sterne")])
def test_an_unclear_row_is_refused_and_both_remedies_work(write, first):
    rows = RATED if "?" in first[0] else REVIEWS
    path = write(table(rows, first), "t.csv")
    with pytest.raises(InputError, match=r"t\.csv:1: .* header or data"):
        labelled(path)
    assert labelled(path, text_column=first[0]) == rows
    assert labelled(write(table([first, *rows]), "t.csv")) == [first, *rows]


@pytest.mark.parametrize(
    ("first", "classes"),
    [(("Help", "support_x"), 20), (("help", "support_x"), 20), (("Help", "support"), 20), (("Help", "support_x"), 2)],
)
def test_a_short_text_with_a_rare_label_is_not_taken_for_a_header(write, first, classes):
    labels = [f"card_{letter}" for letter in "abcdefghijklmnopqrst"[:classes]]
    rows = [(text.capitalize(), labels[number % classes]) for number, (text, _) in enumerate(reviews(100))]
    with pytest.raises(InputError, match="header or data"):
        labelled(write(table(rows, first), "t.csv"))
    for header in [("Satz", "Klasse"), ("satz", "klasse")]:
        assert labelled(write(table(rows, header), "t.csv")) == rows


@pytest.mark.parametrize("header", [("question", "answer"), ("en", "de"), ("source", "German"), ("input", "output")])
def test_headers_of_pairs(write, header):
    for rows in (WORDS, SENTENCES):
        assert translated(write(table(rows, header), "t.csv")) == rows


@pytest.mark.parametrize(("first", "rows"), [(("source", "Quelle"), WORDS), (("Frage", "Antwort"), SENTENCES)])
def test_an_unclear_first_pair(write, first, rows):
    path = write(table(rows, first), "t.csv")
    with pytest.raises(InputError, match="header or data"):
        translated(path)
    assert translated(path, source_column=first[0]) == rows


def test_a_word_list_may_hold_names(write):
    rows = [*WORDS, ("source", "Quelle"), ("input", "output")]
    assert translated(write(table(rows, ()), "t.csv")) == rows
    with pytest.raises(InputError, match=r"t\.csv:1: this row looks like data"):
        translated(write(table([WORDS[0], ("input", "output"), *WORDS[1:]], ()), "t.csv"))


def test_one_column(write):
    texts = [text for text, _ in REVIEWS]
    assert inputs(write("\n".join(["review", *texts]), "t.csv")) == texts
    assert inputs(write("text\ngood\nreview\nbad\n", "t.csv")) == ["good", "review", "bad"]
    path = write("review\ngood\nbad\n", "t.csv")
    with pytest.raises(InputError, match="header or data"):
        inputs(path)
    assert inputs(path, "review") == ["good", "bad"]


@pytest.mark.parametrize("seed", range(40))
def test_no_row_of_a_headerless_table_is_lost(write, seed):
    draw = random.Random(seed)
    labels = ["review", "comment", "category", "yes", "no", *(f"rare{letter}" for letter in "abcdefgh")]
    rows = [(text, draw.choices(labels, [9] * 5 + [1] * 8)[0]) for text, _ in reviews(draw.randint(4, 60), seed)]
    rows[0] = (rows[0][0], draw.choice(labels))
    assert inputs(write(table(rows, ()), "t.csv"), "1") == [text for text, _ in rows]
