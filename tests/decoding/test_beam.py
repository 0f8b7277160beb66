from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqwise.decoding.beam import SearchOptions, beam_search

END = 1
SEEDS = st.integers(0, 10_000)
ALPHAS = st.sampled_from([0, 0.6, 1])


class RandomModel:
    """Each input and prefix has a distribution of its own. A state lists those pairs."""

    def __init__(self, size, sharpness=2.0):
        self.size = size
        self.sharpness = sharpness
        self.rows_stepped = 0

    def scores(self, key):
        logits = np.random.default_rng([*key, 7]).normal(size=self.size)
        logits[END] += self.size**0.25 - 1
        return (self.sharpness * logits - np.logaddexp.reduce(self.sharpness * logits)).astype(np.float32)

    def step(self, ids, state):
        state = [(*key, token) for key, token in zip(state, ids.tolist(), strict=True)]
        self.rows_stepped += len(state)
        return np.array([self.scores(key) for key in state]), state

    def select(self, state, rows):
        return [state[row] for row in rows]

    def search(self, seeds, longest, stops_early=True, **options):
        state = [(seed,) for seed in seeds]
        return beam_search(self, state, np.array(longest), SearchOptions(**options), stops_early=stops_early)

    def total(self, seed, ids):
        return sum(float(self.scores((seed, END, *ids[:at]))[token]) for at, token in enumerate([*ids, END]))


def plain_beam(model, seed, longest, width):
    """Sorts every extension of every prefix."""
    live = [([], 0.0)]
    done = []
    while live:
        options = [
            ([*ids, token], total + float(score))
            for ids, total in live
            for token, score in enumerate(model.scores((seed, END, *ids)))
            if (token == END and ids) or (token > END and len(ids) < longest)
        ]
        kept = sorted(options, key=lambda option: -option[1])[: width - len(done)]
        live = [o for o in kept if o[0][-1] != END]
        done = done + [o for o in kept if o[0][-1] == END]
    return [ids[:-1] for ids, total in sorted(done, key=lambda option: -option[1] / len(option[0]))]


@given(SEEDS, ALPHAS)
def test_a_wide_beam_equals_exhaustive_search(seed, alpha):
    model = RandomModel(5)
    every = [list(ids) for size in (1, 2, 3) for ids in product([2, 3, 4], repeat=size)]
    expected = sorted(((model.total(seed, ids) / (len(ids) + 1) ** alpha, ids) for ids in every), reverse=True)
    (found,) = model.search([seed], [3], beam=3000, alpha=alpha, alternatives=39)
    assert [ids for ids, _ in found] == [ids for _, ids in expected]
    assert [score for _, score in found] == pytest.approx([score for score, _ in expected])
    assert model.search([seed], [3], beam=40, alpha=alpha)[0][0] == found[0]


@given(SEEDS, st.sampled_from([1, 3, 20]), st.sampled_from([6, 150]))
def test_any_width_equals_a_plain_search_and_one_is_greedy(seed, width, size):
    model = RandomModel(size)
    assert [ids for ids, _ in model.search([seed], [4], False, beam=width)[0]] == plain_beam(model, seed, 4, width)


@given(st.lists(SEEDS, min_size=1, max_size=4), st.integers(1, 6), ALPHAS)
def test_neither_stopping_early_nor_batching_changes_the_result(seeds, width, alpha):
    model = RandomModel(7)
    longest = [1 + seed % 9 for seed in seeds]
    options = {"beam": width, "alpha": alpha}
    alone = [model.search([seed], [most], False, **options)[0][0] for seed, most in zip(seeds, longest, strict=True)]
    assert [found[0] for found in model.search(seeds, longest, **options)] == alone


def test_stopping_early_saves_steps():
    early = RandomModel(7)
    late = RandomModel(7)
    early.search(range(20), [30] * 20, alpha=0)
    late.search(range(20), [30] * 20, False, alpha=0)
    assert early.rows_stepped < 0.7 * late.rows_stepped


def test_ties_go_to_the_earlier_token():
    assert [found[0].ids for found in RandomModel(200, sharpness=0).search([0, 1], [3, 3], beam=1)] == [[2], [2]]
