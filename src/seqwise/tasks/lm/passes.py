"""The two passes over a corpus: one to get to know it, and one to write its tokens to disk."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, count, repeat
from typing import NamedTuple

import numpy as np

from seqwise.data.learned import Learned, hashes_of
from seqwise.data.sharing import LineSpread
from seqwise.data.spill import Spill
from seqwise.data.splits import DEV_SHARE, LEAST_DEV, stands_for
from seqwise.data.units import END_TOKEN, Units
from seqwise.data.vocabulary import END, UNKNOWN
from seqwise.errors import InputError
from seqwise.tasks.lm.reading import Corpus

_SAMPLE = 3_000_000  # characters that choose the units
_DEV_CHARACTERS = 50_000
_LEAST_DEV_CHARACTERS, _VARIED_CHARACTERS = 400, 5000
_MOST_DISTINCT = 2_000_000  # Tokens that first occur after this many others are rare enough to be unknown.


class Written(NamedTuple):
    counts: Counter[str]
    shared: set[str]  # the tokens that are in more than one line
    line_hashes: np.ndarray
    digest: str


def survey(corpus: Corpus, name: str) -> tuple[list[str], int]:
    """Lines from all over the corpus, and how many characters it has."""
    sample: list[str] = []
    characters, size, stride, has_text = 0, 0, 1, False
    for chunk in corpus.chunks():
        characters, has_text = characters + sum(map(len, chunk)) + len(chunk), has_text or any(chunk)
        sample += chunk[::stride]
        if (size := size + sum(map(len, chunk[::stride]))) > 2 * _SAMPLE:
            sample, stride = sample[::2], 2 * stride
            size = sum(map(len, sample))
    if not has_text:
        raise InputError(f"{name}: the corpus is empty. Give some text to learn from.")
    return sample, characters


def setting_aside(corpus: Corpus, characters: int, dev: list[str], learned: Learned) -> Iterator[list[str]]:
    """The training lines. The others are added to `dev`: running text's end, or else lines chosen by their hash."""
    share, read = min(DEV_SHARE, _DEV_CHARACTERS / characters), 0
    for chunk in corpus.chunks():
        ends = read + np.cumsum([len(line) + 1 for line in chunk], dtype=int)
        read = ends.max(initial=read)
        if corpus.is_running:
            in_dev = [
                end - len(line) > (1 - share) * characters for line, end in zip(chunk, ends.tolist(), strict=True)
            ]
        else:
            in_dev = [zlib.crc32(line.strip().encode(errors="replace")) < share * 2**32 for line in chunk]
        dev += [line for line, is_dev in zip(chunk, in_dev, strict=True) if is_dev]
        yield [line for line, is_dev in zip(chunk, in_dev, strict=True) if not is_dev]
    size = sum(map(len, dev))
    is_new = ~learned.has(hashes_of(dev))
    if not stands_for(sum(map(len, compress(dev, is_new))), size):
        size = 0
    elif not corpus.is_running:  # Running text repeats its short lines, and must stay whole.
        yield list(compress(dev, ~is_new))
        dev[:] = compress(dev, is_new)
    is_varied = len(set(dev)) >= LEAST_DEV or sum(map(len, set(dev))) > _VARIED_CHARACTERS
    if size < _LEAST_DEV_CHARACTERS or not is_varied or size > characters / 2:
        yield dev.copy()
        dev.clear()


def write_tokens(chunks: Iterator[list[str]], units: Units, spill: Spill) -> Written:
    """Store each token as its place among the counts, from 1."""
    spread = LineSpread()
    line_hashes = [hashes_of([])]
    numbers, totals, digest = {END_TOKEN: END}, np.zeros(2, np.int64), hashlib.sha256()
    for lines in chunks:
        split = units.split(lines)
        tokens = list(chain.from_iterable(split))
        if len(numbers) < _MOST_DISTINCT:
            new = [token for token in dict.fromkeys(tokens) if token not in numbers]
            numbers.update(zip(new, count(len(numbers) + 1)))
        stored = np.fromiter(map(numbers.get, tokens, repeat(UNKNOWN)), np.int32, len(tokens))
        stored = np.insert(stored, np.cumsum(list(map(len, split)), dtype=int), END)
        totals = np.pad(totals, (0, len(numbers) + 1 - len(totals))) + np.bincount(stored, minlength=len(numbers) + 1)
        spill.append(stored)
        digest.update(stored.data)
        spread.add(stored, stored == END)
        line_hashes.append(hashes_of(lines))
    counts = Counter(dict(zip(numbers, totals[1:].tolist(), strict=True)))
    shared = set(compress(numbers, spread.is_shared()[1:]))
    return Written(counts, shared, np.concatenate(line_hashes), digest.hexdigest())
