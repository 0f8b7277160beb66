from collections import Counter
from html.parser import HTMLParser

import pytest
from toys import TOYS, table

import seqwise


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
def test_the_page_has_every_panel_and_fetches_nothing(task, toy_model, cli, tmp_path):
    model = toy_model(task)
    assert not cli("eval", model, model.with_name("data.txt"), "--report", tmp_path / "r.html").status
    page = Page(tmp_path / "r.html")
    assert {"Learning curve", "Scores by label", "Confusion matrix", "Most confident mistakes"} <= set(page.texts)
    assert page.tags["polyline"] >= 1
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
