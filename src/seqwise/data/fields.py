"""Split a short line of words or numbers, as in word lists and benchmark files."""

import re

from seqwise.data.delimited import cells_of


def split_fields(line: str) -> list[str]:
    """The cells of a line whose separator is a tab, semicolon, comma or space. A decimal comma separates nothing."""
    line = line if " " in line or "\t" in line else line.replace("\xa0", " ")  # as pasted from a web page
    separator = next((mark for mark in "\t;" if mark in line), "," if re.search(r"\D,|,\D", line) else " ")
    return list(filter(None, map(str.strip, cells_of(line, separator))))
