"""Split a short line of words or numbers, as in word lists and benchmark files."""

import csv
import re

from seqwise.data.text import LONGEST_LINE


def split_fields(line: str) -> list[str]:
    """The cells of a line whose separator is a tab, semicolon, comma or space. A decimal comma separates nothing."""
    line = line if " " in line or "\t" in line else line.replace("\xa0", " ")  # as pasted from a web page
    delimiter = next((mark for mark in "\t;" if mark in line), "," if re.search(r"\D,|,\D", line) else " ")
    csv.field_size_limit(LONGEST_LINE)
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]
