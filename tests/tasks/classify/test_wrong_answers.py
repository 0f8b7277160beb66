"""Ratings that are none, series with nothing in them, and many classes."""

import random
import tracemalloc

import numpy as np
import pytest

from seqwise import Classifier

QUICK = {"steps": 2, "hidden": 16}


def rows(are_ordered, classes=6, column="label", seed=0):
    """Ordered labels mix the words of two poles. Topics have words of their own."""
    draw = random.Random(seed)

    def word(label):
        if draw.random() < 0.5:
            return f"common{draw.randrange(30)}"
        kind = draw.random() < label / (classes - 1) if are_ordered else label
        return f"w{kind}x{draw.randrange(20)}"

    labels = [number % classes for number in range(300)]
    return [{"text": " ".join(word(label) for _ in range(8)), column: label} for label in labels]


@pytest.mark.parametrize("classes", [3, 4, 6])
@pytest.mark.parametrize("are_ordered", [False, True])
def test_numbers_are_ratings_only_if_the_texts_show_an_order(are_ordered, classes):
    data = rows(are_ordered, classes)
    model = Classifier.train(data, **QUICK)
    assert (model.predict(["common1"])[0].rating is not None) == ("mae" in model.evaluate(data)) == are_ordered


@pytest.mark.parametrize(("column", "options"), [("Stars", {}), ("label", {"order": "0,1,2,3,4,5"})])
def test_a_column_or_a_flag_can_say_that_they_are(column, options):
    assert Classifier.train(rows(False, column=column), **QUICK, **options).info()["ratings"] == [0, 1, 2, 3, 4, 5]


def test_class_numbers_written_as_floats_are_no_ratings():
    data = [row | {"label": f"{row['label']}.0"} for row in rows(False)]
    assert Classifier.train(data, **QUICK).info()["ratings"] is None


def test_a_series_that_lacks_a_channel_gets_no_label(caplog):
    draw = np.random.default_rng(0)
    steps = [(f"s{n}", "ab"[n % 2], *draw.normal(n % 2, 1, 2)) for n in range(20) for _ in range(10)]
    model = Classifier.train([dict(zip(("id", "label", "ax", "ay"), step, strict=True)) for step in steps], **QUICK)
    whole, gap, dead = draw.normal(size=(3, 10, 2))
    gap[:9, 1] = dead[:, 1] = np.nan
    assert [result.label is None for result in model.predict([whole, gap, dead])] == [False, False, True]
    assert "Input 3: the series has no value in the channel 'ay'" in caplog.text


def test_a_channel_that_training_often_lacked_may_be_missing():
    series = np.random.default_rng(0).normal(size=(20, 10, 2))
    series[:5, :, 1] = np.nan
    model = Classifier.train(list(zip(series, "ab" * 10, strict=True)), **QUICK)
    assert [result.label is None for result in model.predict([series[0], series[0] * np.nan])] == [False, True]


def test_memory_for_many_classes_is_that_of_their_probabilities():
    model = Classifier.train([(f"a{n % 500} b{n % 500} the", f"c{n % 500}") for n in range(1000)], **QUICK)
    tracemalloc.start()
    results = model.predict(["a7 b7"] * 20_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000 * 500 * 4 + 150e6
    assert max(results[-1].probabilities, key=results[-1].probabilities.get) == results[-1].label == "c7"
