"""The Python examples in the manual run as they are written."""

import re
from pathlib import Path

import pytest

PAGES = [
    page for page in sorted((Path(__file__).parents[1] / "docs").glob("*.md")) if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(example, {})
