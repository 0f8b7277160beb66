"""Weights and soft targets, which a caller gives as `Example`s."""

import pytest

from seqwise import Classifier, InputError
from seqwise.data.examples import Example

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
