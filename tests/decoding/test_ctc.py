from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import ctc_loss

from seqwise.decoding import ctc

CASES = st.integers(0, 10_000), st.integers(1, 6)


def frames(seed, count, symbols=3):
    return np.log(np.random.default_rng(seed).dirichlet(np.ones(symbols), count)).astype(np.float32)


def paths(scores):
    """Every path, as its text and its log probability."""
    for path in product(range(scores.shape[1]), repeat=len(scores)):
        yield tuple(symbol for symbol, _ in groupby(path) if symbol), scores[range(len(path)), path].sum(dtype=float)


def totals(scores):
    found = Counter()
    for text, score in paths(scores):
        found[text] += np.exp(score)
    return found


class PairModel:
    """Scores each symbol, and the end, by the symbol before it."""

    def __init__(self, seed):
        self.table = np.random.default_rng(seed).normal(size=(3, 3))
        self.lasts = [0]

    def extend(self, parents, symbols):
        self.lasts += symbols
        return self.table[[self.lasts[parent] for parent in parents], symbols]

    def finish(self, prefixes):
        return self.table[[self.lasts[prefix] for prefix in prefixes], 0]


def test_repeats_merge_and_then_blanks_go():
    symbols = "_a ct"
    path = [symbols.index(letter) for letter in "aaaa___ ccc_aa_ttttt_t"]
    reading = ctc.greedy(np.log(np.eye(5)[path] + 1e-9))
    assert "".join(symbols[row] for row in reading.ids) == "a catt"
    assert (reading.starts[:3], reading.ends[:3]) == ([0, 7, 8], [4, 8, 11])


@given(*CASES)
def test_a_wide_search_equals_enumeration(seed, count):
    ((text, total),) = totals(scores := frames(seed, count)).most_common(1)
    assert ctc.prefix_search(scores, 200, margin=0) == (list(text), pytest.approx(np.log(total), abs=1e-5))


@given(*CASES)
def test_a_fused_search_equals_enumeration(seed, count):
    model = PairModel(seed)
    scores = frames(seed, count)
    best, text = max(
        (np.log(total) + model.table[[0, *text], [*text, 0]].sum(), text) for text, total in totals(scores).items()
    )
    assert ctc.prefix_search(scores, 200, model, margin=0) == (list(text), pytest.approx(best, abs=1e-5))


@given(CASES[0], st.integers(1, 5))
def test_a_narrow_search_equals_the_textbooks(seed, width):
    scores = frames(seed, 25, 4)
    beam = {(): (1.0, 0.0)}
    for frame in np.exp(scores).astype(float):
        by_blank = Counter()
        by_symbol = Counter()
        for text, (blank, other) in beam.items():
            by_blank[text] += (blank + other) * frame[0]
            by_symbol[text] += other * frame[text[-1]] if text else 0
            for symbol in (1, 2, 3):
                by_symbol[(*text, symbol)] += (blank + other * (text[-1:] != (symbol,))) * frame[symbol]
        beam = {text: (by_blank[text], by_symbol[text]) for text, _ in (by_blank + by_symbol).most_common(width)}
    exact = [-ctc_loss(torch.tensor(scores), torch.tensor(text), [25], [len(text)], 0, "sum").item() for text in beam]
    assert ctc.prefix_search(scores, width, margin=0) == (
        list(list(beam)[np.argmax(exact)]),
        pytest.approx(max(exact), abs=1e-4),
    )


@given(*CASES, st.lists(st.integers(1, 2), max_size=4))
def test_an_alignment_is_the_likeliest_path_of_its_text(seed, count, ids):
    scores = frames(seed, count)
    reading = ctc.aligned(scores, ids)
    assert reading.score == pytest.approx(max((s for text, s in paths(scores) if list(text) == ids), default=-np.inf))
    assert reading.ids == ids and (reading.score > -np.inf) == (ctc.frames_needed(np.array(ids)) <= count)
