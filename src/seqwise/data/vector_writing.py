"""Write word vectors in word2vec's text and binary formats and GloVe's text format."""

import contextlib
import logging
import re
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from seqwise.data.text import COMPRESSED, Source, suffix_of
from seqwise.data.vector_files import Vectors

VectorFormat = Literal["word2vec", "word2vec-binary", "glove", "seqwise"]

_FORMATS: dict[str, VectorFormat] = {".txt": "word2vec", ".vec": "word2vec", ".bin": "word2vec-binary"}
_SEPARATOR = re.compile(r"[\0- ]")

log = logging.getLogger(__name__)


def format_of(path: Source) -> VectorFormat:
    """The format that a file's name implies."""
    is_glove = suffix_of(path) == ".txt" and "glove" in Path(path).name.lower()
    return "glove" if is_glove else _FORMATS.get(suffix_of(path), "seqwise")


def write_vectors(file: BinaryIO, name: Source, vectors: Vectors, format: VectorFormat) -> None:
    """Write every number exactly. The `name` says whether to compress."""
    import orjson
    from xopen import xopen

    words, matrix = _writable(vectors.words, name), np.ascontiguousarray(vectors.matrix, "<f4")
    with contextlib.ExitStack() as stack:
        if (suffix := Path(name).suffix.lower()) in COMPRESSED:
            file = stack.enter_context(xopen(file, "wb", format=suffix[1:], threads=0))
        if format != "glove":
            file.write(b"%d %d\n" % matrix.shape)
        for start in range(0, len(words), 4096):
            block = matrix[start : start + 4096]
            if format == "word2vec-binary":
                rows = [row.tobytes() for row in block]
            else:  # JSON's numbers are the shortest that read back the same, and orjson prints them fastest.
                rows = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].replace(b",", b" ").split(b"] [")
            file.write(b"".join(b"%s %s\n" % line for line in zip(words[start : start + 4096], rows, strict=True)))


def _writable(words: list[str], name: Source) -> list[bytes]:
    """Other tools end a word at its first space, so spaces become underscores."""
    taken, result, changed = set(words), [], 0
    for word in words:
        if not word or _SEPARATOR.search(word):
            word, changed = _SEPARATOR.sub("_", word) or "_", changed + 1
            while word in taken:
                word += "_"
            taken.add(word)
        result.append(word.encode(errors="replace"))
    if changed:
        log.warning("%s: %d words had spaces, which are written as underscores.", name, changed)
    return result
