"""Split a short line of words or numbers, as in word lists and benchmark files."""

import re

from seqwise.data.delimited import cells_of


def field_separator(line: str) -> str:
    """A tab, semicolon, comma or space. A decimal comma separates nothing."""
    return next((mark for mark in "\t;" if mark in line), "," if re.search(r"\D,|,\D", line) else " ")


def split_fields(line: str) -> list[str]:
    """The cells of a line that are not empty."""
    line = line if " " in line or "\t" in line else line.replace("\xa0", " ")  # as pasted from a web page
    return list(filter(None, map(str.strip, cells_of(line, field_separator(line)))))
