import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqwise import InputError
from seqwise.decoding.sampling import Sampling, draw

CHANCES = np.array([[0.1, 0.4, 0.05, 0.3, 0.15]])


@given(st.integers(1, 700), st.integers(0, 1000))
def test_a_draw_inverts_the_running_total(width, seed):
    random = np.random.default_rng(seed)
    weights = (random.integers(0, 4, (5, width)) + np.eye(1, width, seed % width)).astype(np.float32)
    fractions = random.random(5)
    expected = [
        row.cumsum().searchsorted(at * row.sum(dtype=float), "right")
        for row, at in zip(weights, fractions, strict=True)
    ]
    assert draw(weights, fractions).tolist() == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, CHANCES[0]),
        ({"temperature": 0.5}, CHANCES[0] ** 2),
        ({"temperature": 0}, [0, 1, 0, 0, 0]),
        ({"top_k": 3}, [0, 0.4, 0, 0.3, 0.15]),
        ({"top_p": 0.6}, [0, 0.4, 0, 0.3, 0]),
        ({"top_k": 2, "top_p": 0.5}, [0, 1, 0, 0, 0]),
    ],
)
def test_options_reshape_the_chances(options, expected):
    (weights,) = Sampling(**options).weights(np.log(CHANCES))
    np.testing.assert_allclose(weights / weights.sum(), np.divide(expected, np.sum(expected)))


@pytest.mark.parametrize("options", [{"temperature": -1}, {"top_p": 0}, {"top_k": 0}, {"length": 1.5}, {"seed": -1}])
def test_options_are_checked(options):
    with pytest.raises(InputError):
        Sampling(**options)
