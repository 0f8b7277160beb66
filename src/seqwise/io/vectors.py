"""Read and write word vectors in word2vec's text and binary formats and GloVe's text format."""

import contextlib
import io
import logging
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple, TextIO

import numpy as np

from seqwise.errors import InputError
from seqwise.io.text import COMPRESSED, LONGEST_LINE, Source, decode, open_bytes, suffix_of

MOST_DIMENSIONS = 10_000

_BLOCK = 1 << 22  # bytes or characters that are read at once
_WRITTEN_ROWS = 4096  # at once
_HEADER = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,12})[ \t\r]*\n")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_REFUSED = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which could run code when loaded. "
    "Save it from gensim with `save_word2vec_format`",
    (b"\xba\x16\x4f\x2f",): "a fastText model. Use the .vec file that comes with it",
    (b"PK\x03\x04",): "a zip archive. Unpack it first",
}

VectorFormat = Literal["word2vec", "word2vec-binary", "glove", "seqwise"]

_FORMATS: dict[str, VectorFormat] = {".txt": "word2vec", ".vec": "word2vec", ".bin": "word2vec-binary"}
_SEPARATOR = re.compile(r"[\0- ]")

log = logging.getLogger(__name__)


class Vectors(NamedTuple):
    words: list[str]
    matrix: np.ndarray  # (V, D) float32


def read_vectors(path: Source, encoding: str | None = None, keep: Callable[[int, str], bool] | None = None) -> Vectors:
    """Read the vectors for which `keep(rank, word)` holds. Of a repeated word, the first counts."""
    kept: dict[str, None] = {}
    blocks = []
    rank = 0
    repeated = 0
    for words, matrix in _read_blocks(path, encoding):
        rows = []
        for row, word in enumerate(words):
            if word in kept:
                repeated += 1
            elif keep is None or keep(rank + row, word):
                kept[word] = None
                rows.append(row)
        blocks.append(matrix if len(rows) == len(words) else matrix[rows])
        rank += len(words)
    if not rank:
        raise InputError(f"{path}: there are no vectors in this file. Each line needs a word and its numbers.")
    if spaced := [word for word in kept if " " in word]:
        log.warning("%s: %d words contain a space, such as %r.", path, len(spaced), spaced[0])
    if repeated:
        log.warning("%s: %d words are repeated. The first vector of each is used.", path, repeated)
    return Vectors(list(kept), np.concatenate(blocks))


def _read_blocks(path: Source, encoding: str | None) -> Iterator[Vectors]:
    with open_bytes(path) as stream:
        sample = stream.peek()[: 1 << 18]
        for signatures, kind in _REFUSED.items():
            if sample.startswith(signatures):
                raise InputError(f"{path}: this is {kind}.")
        header = _HEADER.match(sample.decode("latin-1"))
        if header and _is_binary(sample[header.end() :]):
            stream.read(header.end())
            yield from _binary_blocks(stream, path, int(header[1]), int(header[2]), encoding or "utf-8")
        else:
            with decode(stream, path, encoding) as text:
                yield from _text_blocks(text, path)


def _is_binary(body: bytes) -> bool:
    """Return whether these are raw floats, which soon have a control byte and seldom spell a line ending in digits."""
    return bool(re.search(rb"[\0-\x08]", body[:4096])) or not re.search(rb"[ \t][-+.\deE]+[ \t\r]*(\n|$)", body)


def _check_size(path: Source, size: int) -> None:
    if not 1 <= size <= MOST_DIMENSIONS:
        raise InputError(
            f"{path}:1: found {size} dimensions, but vectors have 1 to {MOST_DIMENSIONS:,}. "
            "Each line needs a word and its numbers, separated by spaces."
        )


def _text_blocks(text: TextIO, path: Source) -> Iterator[Vectors]:
    from seqwise.kernels.numbers import parse_vectors

    block = text.read(_BLOCK) + text.readline(LONGEST_LINE)
    lines_read = 0
    found = 0
    promised = None
    if header := _HEADER.match(block):
        promised = int(header[1])
        size = int(header[2])
        block = block[header.end() :]
        lines_read = header[0].count("\n")
    elif not block.strip():
        return
    else:
        size = _count_dimensions(block)
    _check_size(path, size)
    while block:
        data = block.encode() if block.endswith("\n") else f"{block}\n".encode()
        count = data.count(b"\n")
        matrix = np.empty((count, size), np.float32)
        bounds = np.empty((count, 2), np.int64)
        parse_vectors(np.frombuffer(data, np.uint8), matrix, bounds)
        filled = bounds[:, 1] >= 0
        is_bad = filled & ~np.isfinite(matrix).all(1)
        if is_bad.any():
            line = int(is_bad.argmax())
            shown = block.split("\n")[line][:40]
            raise InputError(
                f"{path}:{lines_read + line + 1}: expected a word and {size} finite numbers, but found {shown!r}... "
                "Mend or remove the line."
            )
        words = [data[start:end].decode().lstrip(" \t") for start, end in bounds[filled].tolist()]
        yield Vectors(words, matrix if len(words) == count else matrix[filled])
        lines_read += count
        found += len(words)
        block = text.read(_BLOCK) + text.readline(LONGEST_LINE)
    if promised not in (None, found):
        raise InputError(f"{path}:1: the header promises {promised} words, but {found} follow. Is the file whole?")


def _count_dimensions(block: str) -> int:
    """Count the numbers that end the first line. The word before them may hold spaces."""
    first_line = block.lstrip("\n \t").partition("\n")[0].rstrip()
    fields = re.split(r"[ \t]+", first_line)[1:]
    return len(list(takewhile(_NUMBER.fullmatch, reversed(fields))))


def _binary_blocks(stream: io.BufferedReader, path: Source, count: int, size: int, encoding: str) -> Iterator[Vectors]:
    _check_size(path, size)
    record = re.compile(rb"(?s)\n?([^ ]{0,1000}) (.{%d})" % (4 * size))  # Some writers end each vector with a newline.
    data = b""
    found = 0
    damaged = 0
    while more := stream.read(_BLOCK):
        data += more
        at = 0
        words = []
        numbers = []
        while match := record.match(data, at):
            words.append(match[1].decode(encoding, "replace"))
            numbers.append(match[2])
            at = match.end()
        data = data[at:]
        found += len(words)
        damaged += sum("\ufffd" in word for word in words)
        matrix = np.frombuffer(b"".join(numbers), "<f4").reshape(-1, size)
        if len(data) > _BLOCK or not np.isfinite(matrix).all():
            raise InputError(f"{path}: the data near word {found} is not a word and {size} finite numbers.")
        yield Vectors(words, matrix)
    if found != count or data.strip():
        raise InputError(
            f"{path}: the header promises {count} words, but {found} whole ones follow. Is the file whole?"
        )
    if damaged > max(10, 0.05 * found):  # word2vec cuts a few long words inside a character, but not so many.
        raise InputError(f"{path}: {damaged:,} of its {found:,} words are not {encoding}. Give the right --encoding.")
    if damaged:
        log.warning(
            "%s: %d words are not valid %s. They are kept, with \ufffd for the damage.", path, damaged, encoding
        )


def format_of(path: Source) -> VectorFormat:
    """Return the format that a file's name implies."""
    is_glove = suffix_of(path) == ".txt" and "glove" in Path(path).name.lower()
    return "glove" if is_glove else _FORMATS.get(suffix_of(path), "seqwise")


def write_vectors(file: BinaryIO, name: Source, vectors: Vectors, format: VectorFormat) -> None:
    """Write every number exactly. The `name` says whether to compress."""
    import orjson
    from xopen import xopen

    words = _writable(vectors.words, name)
    matrix = np.ascontiguousarray(vectors.matrix, "<f4")
    with contextlib.ExitStack() as stack:
        suffix = Path(name).suffix.lower()
        if suffix in COMPRESSED:
            file = stack.enter_context(xopen(file, "wb", format=suffix[1:], threads=0))
        if format != "glove":
            file.write(b"%d %d\n" % matrix.shape)
        for start in range(0, len(words), _WRITTEN_ROWS):
            block = matrix[start : start + _WRITTEN_ROWS]
            if format == "word2vec-binary":
                rows = [row.tobytes() for row in block]
            else:  # JSON's numbers are the shortest that read back the same, and orjson prints them fastest.
                rows = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].replace(b",", b" ").split(b"] [")
            file.write(
                b"".join(b"%s %s\n" % line for line in zip(words[start : start + _WRITTEN_ROWS], rows, strict=True))
            )


def _writable(words: list[str], name: Source) -> list[bytes]:
    """Encode the words with underscores for spaces, since other tools end a word at its first space."""
    taken = set(words)
    result = []
    changed = 0
    for word in words:
        if not word or _SEPARATOR.search(word):
            word = _SEPARATOR.sub("_", word) or "_"
            changed += 1
            while word in taken:
                word += "_"
            taken.add(word)
        result.append(word.encode(errors="replace"))
    if changed:
        log.warning("%s: %d words had spaces, which are written as underscores.", name, changed)
    return result
