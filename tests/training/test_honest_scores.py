"""No score comes from what the model, or the one that it goes on from, has learned."""

import logging
import random
from pathlib import Path

import numpy as np
import pytest
import toys

import seqwise
from seqwise import Classifier, InputError, LanguageModel, Tagger
from seqwise.data.learned import SeenExamples, hashes_of
from seqwise.io.sources import identity_of

SAVED = Path(__file__).parents[1] / "saved"
QUICK = {"steps": 3, "hidden": 16}


def noise(count, seed=0):
    """Texts whose labels can only be memorised."""
    draw = random.Random(seed)
    return [(" ".join(f"w{draw.randrange(999)}" for _ in range(6)), draw.choice("ab")) for _ in range(count)]


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    path = tmp_path_factory.mktemp("parent") / "model"
    Classifier.train(noise(800), output=path, **QUICK)
    return path


def test_data_that_would_harm_the_old_labels_is_refused(parent, toy_model):
    new = [(f"refund {number}", "billing") for number in range(10)]
    with pytest.raises(InputError, match="no example of 2 of `from_model`'s labels: a, b"):
        Classifier.train(new, from_model=parent)
    with pytest.raises(InputError, match=r"only about 20 examples.* needs 400 or more"):
        Classifier.train(new + noise(20), from_model=parent)
    with pytest.raises(InputError, match="far fewer examples than the others: b"):
        Classifier.train([(text, "a") for text, _ in noise(200)] + noise(10), from_model=parent)
    with pytest.raises(InputError, match="no example of 2"):
        Classifier.train(new, dev=noise(800, seed=1), from_model=parent)
    with pytest.raises(InputError, match="far fewer examples than the others: LOC"):
        Tagger.train(toys.names(90, frames=["We met PER ."]) + toys.names(3), from_model=toy_model("tag"))
    with pytest.raises(InputError, match="labels: LOC"):
        Tagger.train(toys.names(90, frames=["We met PER ."]), from_model=toy_model("tag"))


def test_a_few_examples_change_a_model_gently(toy_model):
    def kept(**options):
        child = seqwise.Translator.train([("0", "nil")] * 2, from_model=toy_model("translate"), **options)
        return child.evaluate(toys.spelled_numbers(200, seed=1))["exact_match"]

    assert kept() > kept(learning_rate=6e-3) + 0.4


@pytest.mark.parametrize("count", [810, 1200, 3000])
def test_memorised_examples_give_no_score(count, parent, caplog):
    caplog.set_level(logging.INFO, "seqwise")
    child = Classifier.train(noise(count), from_model=parent, **QUICK)
    assert "accuracy" not in caplog.text
    assert child.bundle.scores["accuracy"] < 0.6 if count == 3000 else child.bundle.scores == {}


def test_a_given_dev_split_loses_what_was_learned(parent):
    child = Classifier.train(noise(50, seed=1), dev=noise(1000), from_model=parent, **QUICK)
    assert child.bundle.scores["accuracy"] < 0.6 < 0.8 < child.evaluate(noise(1000))["accuracy"]


def test_a_model_of_format_1_may_have_learned_anything():
    child = Classifier.train(toys.reviews(2000), from_model=SAVED / "classify-format-1.seqwise", steps=2)
    assert child.bundle.scores == {}


def test_a_small_model_of_format_1_can_gain_a_label():
    data = [*toys.reviews(400), *((f"refund {number}", "billing") for number in range(20))]
    assert "billing" in Classifier.train(data, from_model=SAVED / "classify-format-1.seqwise", steps=2).labels


def test_a_language_model_is_not_scored_on_its_parents_lines(tmp_path):
    lines = [text for text, _ in noise(600)]
    LanguageModel.train([lines], dev=[["w1"]], output=tmp_path / "parent", **QUICK)
    assert LanguageModel.train([lines], **QUICK).bundle.scores
    assert not LanguageModel.train([lines], from_model=tmp_path / "parent", **QUICK).bundle.scores


def test_the_filter_misses_nothing_and_claims_little():
    first, second, other = (
        hashes_of(f"{name} {n}" for n in range(size)) for name, size in zip("abc", (300, 9000, 5000), strict=True)
    )
    learned = SeenExamples.from_arrays(SeenExamples.nothing().adding(first).arrays()).adding(second)
    assert learned.has(np.append(first, second)).all()
    assert learned.has(other).mean() < 0.1


@pytest.mark.parametrize("model", [Classifier, LanguageModel])
def test_the_training_data_is_no_dev_split(model, write):
    path = write(toys.table(toys.reviews(20)), "data.csv")
    with pytest.raises(InputError, match="`dev` is the training data"):
        model.train(path, dev=path)


def test_dev_with_only_train_and_test_parts_is_refused(write):
    split = write(toys.table([("the cat", "train"), ("the dog", "test")], ("text", "split")), "split.csv")
    with pytest.raises(InputError, match="none for `dev`"):
        LanguageModel.train([toys.agreeing(20)], dev=split)


def test_eval_scores_the_dev_part_if_there_is_no_test_part(toy_model):
    rows = [{"text": "good", "label": "pos", "split": "train"}] * 3 + [{"text": "good", "label": "neg", "split": "dev"}]
    assert seqwise.load(toy_model("classify")).evaluate(rows)["accuracy"] == 0


def test_sounds_are_told_apart_with_the_rate_on_either_side():
    first, second = toys.beeps("a"), toys.beeps("b")
    assert len({identity_of(sound) for sound in [(16_000, first), (16_000, second), [16_000, first]]}) == 2
