import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seqwise import Classifier
from seqwise.data.batches import Ragged
from seqwise.features.random_convolutions import RandomConvFeatures


def bags(convolutions, series):
    words, segment_ids = map(np.concatenate, zip(*convolutions.words(Ragged.of(series)), strict=True))
    return [set(words[segment_ids == index].tolist()) for index in range(len(series))]


@given(st.lists(st.integers(0, 60), min_size=1, max_size=4), st.integers(1, 3), st.integers(0, 99))
def test_a_series_has_the_same_words_alone_and_in_a_batch(lengths, channels, seed):
    random, convolutions = np.random.default_rng(seed), RandomConvFeatures.fit([40], channels)
    # Flat stretches put many filters at exactly zero, where rounding would decide.
    series = [random.choice(np.float32([0.1, 0.1, 0.1, 0.7]), (length, channels)) for length in lengths]
    assert bags(convolutions, series) == [bags(convolutions, [one])[0] for one in series]


def test_a_few_series_teach_a_faint_ripple_with_no_help_from_the_network():
    random, time = np.random.default_rng(0), np.linspace(0, 1, 200)

    def example(is_rippled):
        wave = np.sin(random.uniform(4, 9) * time + random.uniform(0, 6))
        return wave + 0.03 * is_rippled * np.sin(150 * time + random.uniform(0, 6)), ["smooth", "rippled"][is_rippled]

    model = Classifier.train([example(index % 2) for index in range(20)], steps=1, hidden=16)
    assert model.evaluate([example(index % 2) for index in range(100)])["accuracy"] > 0.95


def test_large_data_is_left_to_the_network():
    assert RandomConvFeatures.fit([128] * 50_000, 3) is None
