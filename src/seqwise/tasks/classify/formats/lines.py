"""Formats that are not tables: fastText's lines, a label before each text, and FASTA."""

import logging
import re
from collections import Counter
from collections.abc import Iterator

from seqwise.data.examples import Example
from seqwise.data.labels import ClassifyExample
from seqwise.errors import InputError
from seqwise.io.tables.dialects import ONE_COLUMN, guess_dialect
from seqwise.io.text import Source

_SAMPLE_CHARACTERS = 100_000
_SAMPLE_LINES = 50
_FASTTEXT_LABEL = re.compile(r"(?i)(?<!\S)__label__([^\s,]*),?")
_FASTA = re.compile(r"\s*(?:[;#].*\n\s*)*(?:>.*\n\s*)+[A-Za-z*.-]+(?:[ \t][A-Za-z]{1,10})*[ \t]*(?:\n|\Z)")
_FASTA_LABEL = re.compile(
    r'(?i)(?<![^\s|;,>\[])label\s*=\s*(?:"([^"]*)"|([-+]?[\d.]+(?=\s)|[^|;,\]=\t]*?)(?=\s(?<=\d\s)|\s+\S+=|\s*(?:[|;,\]\t]|$)))'
)

# What shows that each line starts with its label
_SHORT_FIRST_WORD = re.compile(r'[^\s,;|"]{1,30} ')
_LEAST_SPACED_SHARE = 0.9
_MOST_SINGLETON_SHARE = 0.02
_MOST_LABELS = 100
_LEAST_LINES_PER_LABEL = 3

log = logging.getLogger(__name__)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    lines = (line.lstrip("\ufeff").strip() for line in text.split("\n"))
    return ((number, line) for number, line in enumerate(lines, 1) if line)


def is_fasttext(text: str) -> bool:
    """Return whether most of the first lines have a `__label__`."""
    first_lines = text[:_SAMPLE_CHARACTERS].split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    filled = [line for line in first_lines if line.strip()]
    labelled = [line for line in filled if _FASTTEXT_LABEL.search(line)]
    return len(labelled) > len(filled) / 2


def read_fasttext(text: str, path: Source) -> Iterator[ClassifyExample]:
    for number, line in numbered_lines(text):
        labels = _FASTTEXT_LABEL.findall(line)
        if not labels or not all(labels):
            raise InputError(f"{path}:{number}: the label is empty or missing. Start the line with __label__NAME.")
        yield Example(without_labels(line), tuple(dict.fromkeys(labels)), place=f"{path}:{number}")


def without_labels(line: str) -> str:
    return _FASTTEXT_LABEL.sub("", line).strip() if "__" in line else line


def starts_with_labels(text: str) -> bool:
    """Return whether lines look like `4 a stirring film`: a few short first words, each on many lines."""
    lines = [line for _, line in numbered_lines(text)]
    spaced_lines = sum(1 for line in lines if _SHORT_FIRST_WORD.match(line))
    if spaced_lines <= _LEAST_SPACED_SHARE * len(lines):
        return False
    first_words = Counter(line.split(None, 1)[0] for line in lines)
    singletons = list(first_words.values()).count(1)
    are_few = len(first_words) <= min(_MOST_LABELS, len(lines) / _LEAST_LINES_PER_LABEL)
    are_repeated = singletons < _MOST_SINGLETON_SHARE * len(lines)
    are_labels = (are_few and are_repeated) or all(map(str.isdecimal, first_words))
    return are_labels and guess_dialect(text).separator == ONE_COLUMN


def read_label_first(text: str, path: Source) -> Iterator[ClassifyExample]:
    log.info("%s: the first word of each line is read as its label.", path)
    for number, line in numbered_lines(text):
        label, *rest = line.split(None, 1)
        yield Example("".join(rest), (label,), place=f"{path}:{number}")


def is_fasta(text: str) -> bool:
    return _FASTA.match(text) is not None


def read_fasta(text: str, path: Source) -> Iterator[tuple[str, ClassifyExample]]:
    """Yield each record's name and example, which has no label if its header has no `label=`."""
    records: list[tuple[int, str, list[str]]] = []
    for number, line in numbered_lines(text):
        if line.startswith(">"):
            records.append((number, line, []))
        elif line[0] not in ";#":
            if not records:
                raise InputError(f"{path}:{number}: a sequence comes before any header. Add a line such as >name.")
            records[-1][2].extend(line.split())
    for number, header, pieces in records:
        labels = tuple(quoted.strip() or bare for quoted, bare in _FASTA_LABEL.findall(header))
        if not pieces or not all(labels):
            raise InputError(f"{path}:{number}: the {'label' if pieces else 'sequence'} is empty. Fill it in.")
        name = next(iter(header[1:].split()), "")
        yield name, Example("".join(pieces).upper(), labels, place=f"{path}:{number}")
