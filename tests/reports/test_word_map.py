import json
import re

import numpy as np
import pytest
from matplotlib import font_manager, image

from seqwise import InputError, WordVectors
from seqwise.reports import word_map

WORDS = ["</script><b>", "$x^$", *(f"w{number}" for number in range(58))]


@pytest.fixture
def path(tmp_path):
    matrix = np.eye(8)[np.arange(60) % 3] + np.random.default_rng(0).normal(0, 0.05, (60, 8))
    WordVectors.from_arrays(WORDS, matrix).save(tmp_path / "<i>.seqwise")
    return tmp_path / "<i>.seqwise"


def test_the_page_keeps_clusters_together_and_words_as_text(path, cli, tmp_path):
    assert cli("vectors", "plot", path, "-o", tmp_path / "map.html").status == 0
    page = (tmp_path / "map.html").read_text()
    assert not re.search(r"<b>|<i>|https?://", page)
    data = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert data["words"] == WORDS
    positions = np.array(data["positions"])
    nearest = np.linalg.norm(positions[:, None] - positions, axis=2).argsort(1)[:, 1]
    assert (nearest % 3 == np.arange(60) % 3).all()


def test_a_picture_of_chosen_words(path, cli, write, tmp_path):
    result = cli("vectors", "plot", path, "-o", tmp_path / "map.png", "--words", write("\n".join([*WORDS[:5], "gone"])))
    assert "No vector for: gone" in result.err
    assert image.imread(tmp_path / "map.png")[..., :3].min() < 0.2


def test_labels_that_no_font_has_are_refused_and_not_drawn_as_boxes(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.raises(InputError, match="No installed font"):
        word_map.picture(["北京"], np.zeros((1, 2)))
