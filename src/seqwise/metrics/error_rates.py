"""Word and character error rates, by jiwer, without regard to letter case or punctuation."""

import re
import unicodedata
from collections.abc import Sequence

from seqwise.features.text.tokenizer import UNSPACED
from seqwise.io.unicode import plain

_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
# A mark, unless it is inside a word (it's) or a number (3.5), or is said aloud.
_MARK = re.compile(r"(?!(?<=\w)'\w|(?<=\d)[.,:/]\d|[%&#@])[^\w\s]")
_NEEDLESS_SPACE = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")


def words_of(text: str) -> list[str]:
    """A Chinese character is a word."""
    return _WORD.findall(text)


def error_rates(references: Sequence[str], outputs: Sequence[str]) -> dict[str, float]:
    import jiwer

    said, heard = (list(map(as_spoken, side)) for side in (references, outputs))
    said_words, heard_words = ([" ".join(words_of(text)) for text in side] for side in (said, heard))
    words = jiwer.process_words(said_words, heard_words)
    counts = {name: getattr(words, name) for name in ("substitutions", "deletions", "insertions")}
    return {"wer": float(words.wer), "cer": float(jiwer.cer(said, heard)), **counts}


def as_spoken(text: str) -> str:
    text = _MARK.sub(lambda mark: " " if unicodedata.category(mark[0])[0] == "P" else mark[0], plain(text).casefold())
    return _NEEDLESS_SPACE.sub("", " ".join(text.split()))
