"""Weights and soft targets, which a caller gives as `Example`s."""

import pytest

from seqwise import Classifier, Example, InputError, Tagger, WordVectors

OTHERS = [(f"{word} soup {number}", label) for number in range(6) for word, label in (("good", "pos"), ("bad", "neg"))]


def train(examples):
    return Classifier.train([*OTHERS, *examples], steps=150, hidden=16, dropout=0, threads=1)


def member_margins(model):
    """How much the network and the linear model each prefer `pos`."""
    logits = model._scorer.member_logits(model._featurizer.encode(["odd fish"]))
    return logits[0, 1, :2] - logits[0, 0, :2]


@pytest.mark.parametrize(("heavy", "light", "sign"), [("pos", "neg", 1), ("neg", "pos", -1)])
def test_a_heavy_example_outvotes_three_light_ones(heavy, light, sign):
    model = train([Example("odd fish", heavy, weight=12), *[Example("odd fish", light)] * 3])
    assert (sign * member_margins(model) > 0).all()


def test_the_network_learns_a_soft_target():
    model = train([Example("odd fish", {"POS": 0.73, "neg": 0.27})] * 6)
    assert model.labels == ["neg", "pos"]
    assert member_margins(model)[0] == pytest.approx(1, abs=0.3)  # the log odds of 0.73
    assert model.evaluate([Example("good soup", {"pos": 0.6, "neg": 0.4})])["accuracy"] == 1


@pytest.mark.parametrize(
    ("example", "message"),
    [
        (Example("a", "pos", weight=0), "the weight is 0"),
        (Example("a", {"pos": 0.5}), "add up to 1"),
        (Example("a", {"pos": 2, "neg": -1}), "add up to 1"),
        (Example("a", None), "the label is empty"),
        (Example("a", "pos", split="other"), "the split is 'other'"),
    ],
)
def test_a_bad_example_is_refused(example, message):
    with pytest.raises(InputError, match=f"Example 13: .*{message}"):
        Classifier.train([*OTHERS, example])


def test_a_close_call_stays_one_in_the_answer():
    clear = [Example(f"{word} film {number}", word) for word in ("good", "bad") for number in range(20)]
    close = [Example(f"zork blip {number}", {"good": 0.51, "bad": 0.49}) for number in range(30)]
    unsure, sure = Classifier.train(clear + close, steps=60, hidden=32).predict(["zork blip 3", "good film 3"])
    assert unsure.confidence < 0.75 < sure.confidence


def test_probabilities_without_their_labels_are_refused():
    with pytest.raises(InputError, match="a list of probabilities"):
        Classifier.train([Example("a", [0.7, 0.3]), Example("b", [0.3, 0.7])])


@pytest.mark.parametrize("model_class", [WordVectors, Tagger])
def test_other_models_refuse_examples(model_class):
    with pytest.raises(InputError, match="Only a Classifier"):
        model_class.train([Example("hello there", None)] * 20)
