"""The one way to open a file of the user's, compressed or not, in whichever encoding."""

import codecs
import contextlib
import io
import logging
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TextIO

from seqwise.errors import InputError

Source = str | os.PathLike[str]

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
LONGEST_LINE = 20_000_000  # characters, where a line is one item
LONGEST_TEXT = 1_000_000_000  # characters, in a file that is read whole

_SAMPLE_BYTES = 4 << 20
_DECOMPRESSOR = re.compile("isal|zlib|gzip|lzma|zstd")
_NOT_ASCII = re.compile(rb"[\0\x80-\xff]")

log = logging.getLogger(__name__)


@contextlib.contextmanager
def open_bytes(path: Source) -> Iterator[io.BufferedReader]:
    """Open a file, or the contents of a gzip, bzip2, xz or Zstandard file. `peek` shows its first megabytes."""
    from xopen import xopen

    try:
        with open(path, "rb") as file, xopen(file, "rb", threads=0) as stream:  # noqa: PTH123
            yield io.BufferedReader(stream, _SAMPLE_BYTES)  # type: ignore[arg-type]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path and the file.") from None
    except Exception as error:
        # xopen picks among several libraries for each format, and each has an error class of its own.
        if not isinstance(error, EOFError) and not _DECOMPRESSOR.search(type(error).__module__):
            raise
        raise InputError(f"{path}: the compressed data is damaged ({error}). Copy the file again.") from None


def _encoding_of(sample: bytes, name: Source) -> str:
    import chardet

    # ASCII tells no encodings apart, and chardet weighs only the first kilobytes that it is given.
    first = _NOT_ASCII.search(sample)
    evidence = sample[first.start() // 1024 * 1024 :] if first else b""
    encoding = chardet.detect(
        evidence,
        max_bytes=_SAMPLE_BYTES,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise InputError(f"{name}: this is not text in an encoding that can be recognised. Give --encoding.")
    if not encoding.startswith("utf-8"):
        log.warning("%s: read as %s. If that is wrong, give --encoding.", name, encoding)
    return encoding


@contextlib.contextmanager
def decode(stream: io.BufferedReader, name: Source, encoding: str | None) -> Iterator[TextIO]:
    """Read `stream` as text with "\\n" for every kind of line end, and without a byte-order mark."""
    encoding = encoding or _encoding_of(stream.peek(), name)
    try:
        text = io.TextIOWrapper(stream, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, utf-16, gb18030 or cp1252.") from None
    try:
        yield text
    except UnicodeError as error:
        undecoded = getattr(error, "object", b"")
        shown_from = max(0, getattr(error, "start", 0) - 20)
        found = undecoded[shown_from : shown_from + 30]
        raise InputError(f"{name}: the text near {found!r} is not {encoding}. Give the right --encoding.") from None
    finally:
        text.detach()


@contextlib.contextmanager
def open_text(path: Source | None, encoding: str | None = None) -> Iterator[TextIO]:
    """Open a text file, or standard input for `None`. That may be live, so it is UTF-8 unless told otherwise."""
    if path is None:
        with decode(sys.stdin.buffer, "standard input", encoding or "utf-8") as text:  # type: ignore[arg-type]
            yield text
    else:
        with open_bytes(path) as stream, decode(stream, path, encoding) as text:
            yield text


def lines_of(text: IO[str], name: Source) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE + 1), ""), 1):
        if len(line) > LONGEST_LINE:
            raise InputError(f"{name}:{number}: the line has over {LONGEST_LINE:,} characters. Split it into lines.")
        yield line.removesuffix("\n")


def read_text(path: Source, encoding: str | None = None) -> str:
    pieces = []
    with open_text(path, encoding) as text:
        while piece := text.read(_SAMPLE_BYTES):
            pieces.append(piece)
            if len(pieces) * _SAMPLE_BYTES > LONGEST_TEXT:
                raise InputError(f"{path}: the file has over {LONGEST_TEXT:,} characters. Split it into several.")
    return "".join(pieces)


def suffix_of(path: Source) -> str:
    """Return the ending that says what a file holds: `.csv` for `Reviews.CSV.gz`."""
    name = Path(Path(path).name.lower())
    if name.suffix in COMPRESSED:
        name = Path(name.stem)
    return name.suffix


def read_lines(path: Source | None, encoding: str | None = None) -> Iterator[str]:
    with open_text(path, encoding) as text:
        yield from lines_of(text, path or "standard input")
