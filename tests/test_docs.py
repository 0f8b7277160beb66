"""The manual's examples run as they are written, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from manual_files import BY_PAGE

from seqwise.cli.main import app

ROOT = Path(__file__).parents[1]
TEXTS = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

every_page = pytest.mark.parametrize("page", TEXTS, ids=lambda page: page.name)


def commands_in(page):
    blocks = "".join(re.findall(r"(?ms)^```\w*\n(.*?)^```", TEXTS[page]))
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)(?:^|\| |-m )seqwise (.*)", blocks)]


@pytest.fixture
def folder(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for make in BY_PAGE.get(page.name, ()):
        make()


def briefly(command):
    """With a few steps as the budget, and nothing to fetch."""
    if command[0] != "train":
        return command
    if "--minutes" in command:
        del command[(at := command.index("--minutes")) : at + 2]
    command += [] if "--epochs" in command else ["--steps", "4"]
    command += ["--encoder", "encoder"] if "caption" in command else []
    command += ["--encoder", "text-encoder"] if "--pretrained" in command else []
    return command + (["--voice", "none"] if "--phrase" in command else [])


@every_page
def test_python_runs(page, folder):
    for example in re.findall(r"```python\n(.*?)```", TEXTS[page], re.DOTALL):
        exec(example, {})


@every_page
def test_commands_and_flags_exist(page):
    for command in commands_in(page):
        app.parse_args(command)


@pytest.mark.parametrize("page", [page for page in TEXTS if page.name in BY_PAGE], ids=lambda page: page.name)
def test_commands_run(page, folder, cli, monkeypatch):
    """The commands of the other pages start servers or ranks, which have tests of their own."""
    assert commands_in(page)
    for command in commands_in(page):
        if "--phrase" in command and not shutil.which("espeak-ng"):
            continue  # No voice is fetched here, so only that program could say it.
        with next(Path().glob("recordings/*"), page).open() as sound:  # for `listen`
            monkeypatch.setattr("sys.stdin", sound)
            result = cli(*briefly(command))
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
