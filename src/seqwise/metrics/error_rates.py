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
    """Split a text into words. Each character of an unspaced script, such as Chinese, counts as one."""
    return _WORD.findall(text)


def error_rates(references: Sequence[str], outputs: Sequence[str]) -> dict[str, float]:
    import jiwer

    references = [as_spoken(text) for text in references]
    outputs = [as_spoken(text) for text in outputs]
    reference_words = [" ".join(words_of(text)) for text in references]
    output_words = [" ".join(words_of(text)) for text in outputs]
    words = jiwer.process_words(reference_words, output_words)
    counts = {name: getattr(words, name) for name in ("substitutions", "deletions", "insertions")}
    return {"wer": float(words.wer), "cer": float(jiwer.cer(references, outputs)), **counts}


def as_spoken(text: str) -> str:
    """Return the text without what cannot be heard: letter case, punctuation and needless spaces."""
    text = _MARK.sub(_space_if_punctuation, plain(text).casefold())
    return _NEEDLESS_SPACE.sub("", " ".join(text.split()))


def _space_if_punctuation(mark: re.Match[str]) -> str:
    is_punctuation = unicodedata.category(mark[0]).startswith("P")
    return " " if is_punctuation else mark[0]
