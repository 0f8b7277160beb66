import subprocess
import sys
from collections import Counter
from html.parser import HTMLParser
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from toys import TOYS, table

import seqwise
from seqwise.core.evaluation import (
    Chart,
    Confusion,
    Evaluation,
    ExampleTable,
    HeatMap,
    Highlight,
    HighlightedText,
    ImageAttention,
    Roll,
    SpectrogramPlot,
)
from seqwise.io.image import jpeg


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("task", ["classify", "tag"])
def test_the_page_has_every_section_and_fetches_nothing(task, toy_model, cli, tmp_path):
    model = toy_model(task)
    assert not cli("eval", model, model.with_name("data.txt"), "--report", tmp_path / "r.html").status
    page = Page(tmp_path / "r.html")
    assert {"Learning curve", "Scores by label", "Confusion matrix", "Most confident mistakes"} <= set(page.texts)
    assert page.tags["svg"] >= 1 and "epochs" in page.texts
    assert not page.attributes & {"src", "href"}
    assert str(model.parent) not in "".join(page.texts)


def test_mistakes_are_shown_as_text_with_the_surest_first(toy_model, write, tmp_path):
    rows = [("the <script>alert(1)</script> was good", "neg"), ("awful stale bad", '"><img src=x>'), ("fine", "pos")]
    seqwise.report(seqwise.load(toy_model("classify")), write(table(rows), "<b>.csv"), tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert not {"script", "img", "b"} & page.tags.keys()
    text = "".join(page.texts).partition("Most confident mistakes")[2]
    assert text.index("awful stale bad") < text.index("<script>alert(1)</script>")
    assert "fine" not in text


def test_a_tagging_mistake_shows_both_sides(toy_model, write, tmp_path):
    seqwise.report(
        seqwise.load(toy_model("tag")), write("Emma B-LOC\nwent O\nto O\nOslo B-LOC\n. O\n"), tmp_path / "r.html"
    )
    text = "".join(Page(tmp_path / "r.html").texts)
    assert "EmmaLOC went to OsloLOC .EmmaPER went to OsloLOC ." in text


def test_a_report_replaces_only_a_page(toy_model, write, cli):
    data = write(TOYS["classify"]["data"])
    assert cli("eval", toy_model("classify"), data, "--report", data).status == 2
    assert data.read_text("utf-8") == TOYS["classify"]["data"]


def write_sections(sections, path):
    """Write a report of these sections, through a stand-in for a model."""
    evaluation = Evaluation({}, lambda: sections)
    model = SimpleNamespace(task="toy", bundle=SimpleNamespace(history={}), examine=lambda data: evaluation)
    seqwise.report(model, [], path)
    return Page(path)


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_in_every_kind_of_cell(tmp_path):
    labels = [f'北京{number} "><script>$x^$' for number in range(8)]
    cells = {
        "marked": HighlightedText(labels[0], [Highlight(0, len(labels[0]), 1, labels[1])]),
        "heat": HeatMap([labels[2]], [labels[3]], np.ones((1, 1))),
        "picture": ImageAttention(jpeg(np.zeros((8, 8, 3), np.uint8)), [labels[4]], np.ones((1, 2, 2))),
        "sound": SpectrogramPlot(np.zeros((5, 4)), [(0, 3, labels[5])]),
        "plain": labels[6],
    }
    page = write_sections([ExampleTable("All", "", [cells]), Confusion.of([(labels[7], "a")], [])], tmp_path / "r.html")
    assert set(labels) <= set(page.texts)
    assert "script" not in page.tags


@pytest.mark.filterwarnings("error")
def test_there_may_be_little_or_nothing_to_draw(tmp_path):
    cells = {"roll": Roll([], 16, 1), "no sound": SpectrogramPlot(None, []), "nothing": None}
    charts = [Chart("no point", "x", [(0, np.nan)]), Chart("one point", "x", [(0, 0), (1, np.inf)])]
    page = write_sections([ExampleTable("Empty", "", [cells]), *charts], tmp_path / "r.html")
    assert page.tags["svg"] == 2
    assert not {"no point", "None"} & set(page.texts)


def test_a_large_confusion_matrix_keeps_the_commonest_labels(tmp_path):
    pairs = [(f"label {number}", "label 39") for number in range(40) for _ in range(number + 1)]
    page = write_sections([Confusion.of(pairs, [])], tmp_path / "r.html")
    assert "label 10" in page.texts and "label 9" not in page.texts
    assert "Only the 30 commonest of 40 labels" in "".join(page.texts)


def test_a_page_is_the_same_whatever_matplotlibs_settings(tmp_path):
    sections = [Chart("loss", "epochs", [(1, 2), (2, 1)])]
    write_sections(sections, tmp_path / "a.html")
    with matplotlib.rc_context({"text.usetex": True, "lines.linewidth": 9}):
        write_sections(sections, tmp_path / "b.html")
        assert matplotlib.rcParams["lines.linewidth"] == 9
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


def test_drawing_libraries_are_imported_only_to_write_a_report():
    program = "import sys, seqwise.reports.evaluation, seqwise.reports.word_map; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"matplotlib", "jinja2", "PIL"} & set(modules)
