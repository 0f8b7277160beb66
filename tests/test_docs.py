"""The manual's examples run as they are written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import toys

from seqwise.cli.main import app

ROOT = Path(__file__).parents[1]
TEXTS = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

every_page = pytest.mark.parametrize("page", TEXTS, ids=lambda page: page.name)


def commands_in(page):
    blocks = "".join(re.findall(r"(?ms)^```\w*\n(.*?)^```", TEXTS[page]))
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)(?:^|\| |-m )seqwise (.*)", blocks)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With toy data under the names that the manual uses."""
    monkeypatch.chdir(tmp_path)
    labelled = "".join(f"__label__{label} {text}\n" for text, label in toys.reviews(60))
    files = {"train.conll": toys.conll(toys.names(30)), "corpus.txt": toys.topics(200), "labelled.txt": labelled}
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")
    for name, word in (("recordings", toys.WAKE_WORD), ("talk", "cba"), ("false-triggers", "abcb")):
        Path(name).mkdir()
        toys.sound_files([toys.spaced(word)], Path(name))


@every_page
def test_python_runs(page, folder):
    if page.name == "caption.md":
        toys.tiny_encoder(Path())
    for example in re.findall(r"```python\n(.*?)```", TEXTS[page], re.DOTALL):
        exec(example, {})


@every_page
def test_commands_and_flags_exist(page):
    for command in commands_in(page):
        app.parse_args(command)


@pytest.mark.parametrize("page", ["README.md", "docs/switching.md"])
def test_commands_run(page, folder, cli):
    assert commands_in(ROOT / page)
    for command in commands_in(ROOT / page):
        result = cli(*command, *["--steps", 20] * (command[:2] == ["train", "wake"]))
        assert result.status == 0, result.err


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http|PER)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", TEXTS.get(target, ""))
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
        ]
