"""Read time series from UEA `.ts` files."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from seqwise.data.number_columns import read_numbers
from seqwise.data.text import Source
from seqwise.errors import InputError
from seqwise.tasks.classify.examples import Example
from seqwise.tasks.classify.lines import numbered_lines

_DATA = re.compile(r"(?im)^\s*@data\s*$")


def is_ts(text: str) -> bool:
    return (
        _DATA.search(text[:100_000]) is not None and re.search(r"(?im)^\s*@(problemname|classlabel)", text) is not None
    )


def read_ts(text: str, path: Source) -> Iterator[Example]:
    header: dict[str, str] = {}
    for number, line in numbered_lines(text):
        place = f"{path}:{number}"
        if line[0] == "@":
            name, _, value = " ".join(line[1:].lower().split()).partition(" ")
            header[name] = value
        if line[0] in "@#%" or "data" not in header:
            continue
        if header.get("timestamps") == "true":
            raise InputError(f"{place}: values with time stamps are not read. Write plain numbers, or a table.")
        channels = line.split(":")
        labels = (channels.pop().strip(),) if header.get("classlabel", "true").startswith("true") else ()
        if not all(labels) or not channels or "," in "".join(labels):
            raise InputError(f"{place}: the label is empty or missing. End the line with a colon and its label.")
        columns = [_channel(channel.split(","), place) for channel in channels]
        if len(set(map(len, columns))) > 1:
            raise InputError(f"{place}: the channels have {sorted(set(map(len, columns)))} values. Make them equal.")
        yield Example(np.stack(columns, 1), labels, place)


def check_sizes(numbers: np.ndarray, places: Sequence[str]) -> np.ndarray:
    if (is_huge := np.abs(numbers) > 1e30).any():
        first = int(is_huge.argmax())
        raise InputError(f"{places[first]}: {numbers[first]:g} is too large. Leave it empty, or mend it.")
    return numbers


def _channel(cells: list[str], place: str) -> np.ndarray:
    """Missing values are NaN. Commas separate the values, so a point is always a decimal point."""
    places = [place] * len(cells)
    try:
        numbers = np.array(cells, float)
    except ValueError:
        numbers = read_numbers(cells, places, separator=",")
    return check_sizes(numbers, places)
