from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqwise.data.splits import choose_dev
from seqwise.features.text.tokenizer import Tokenizer, bounds_in


def split(tokenizer, text):
    return " ".join(tokenizer.split(text))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("O'Neil's dog isn't (really) here.", "O'Neil 's dog is n't ( really ) here ."),
        (
            "J. Doe paid $1,200.50 at 9:30 in the U.S., I think.",
            "J. Doe paid $ 1,200.50 at 9:30 in the U.S. , I think .",
        ),
        ("我在Apple公司工作了12年。", "我 在 Apple 公 司 工 作 了 12 年 。"),
        ("See https://example.org/a?b=1, or a.b@example.org.", "See https://example.org/a?b=1 , or a.b@example.org ."),
        ("Zoe\u0308 हिन्दी AT&T well-known #tag...", "Zoe\u0308 हिन्दी AT&T well - known #tag ..."),
    ],
)
def test_default_habits(text, tokens):
    assert split(Tokenizer(), text) == tokens


@pytest.mark.parametrize(
    ("corpus", "tokens"),
    [
        ("Mr. Li 's well-known cat", "Mr. Wu 's long-lost dog ."),
        ("Li's well - known cat", "Mr . Wu's long - lost dog ."),
        ("他 在 I B M", "M r . W u ' s l o n g - l o s t d o g ."),
    ],
)
def test_habits_follow_the_training_data(corpus, tokens):
    assert split(Tokenizer.fit(Counter(corpus.split())), "Mr. Wu's long-lost dog.") == tokens


@given(st.text() | st.text("an't's.-&@#,1 好’\u00a0"), st.booleans(), st.booleans())
def test_nothing_but_white_space_is_lost(text, hyphens, clitics):
    tokens = Tokenizer(False, hyphens, clitics, ("an.",)).split(text)
    assert "".join(tokens) == "".join(text.split())
    assert [text[start:end] for start, end in zip(*bounds_in(text, tokens), strict=True)] == tokens


def test_the_dev_split_is_stratified_and_keeps_equal_inputs_together():
    groups = [index // 2 for index in range(2000)]
    in_dev = choose_dev(groups, [group < 100 for group in groups])
    assert (in_dev[:200].sum(), in_dev[200:].sum()) == (20, 180)
    assert (in_dev[::2] == in_dev[1::2]).all()
    assert not choose_dev(range(100), [0] * 100).any()
