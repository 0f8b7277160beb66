import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqwise.features.text.reversible_tokenizer import ReversibleTokenizer

LINES = ['He said: "It isn\'t (yet) well-known, 3.5 times!"', "他说：“你好，世界。”", "a  b\t▁c 𠮷"]
SUBWORDS = ReversibleTokenizer.fit("subword", LINES * 5, 120, 1)


def round_trip(tokenizer, line):
    return "".join(tokenizer.spellings(tokenizer.split([line])[0]))


@given(st.text(st.sampled_from(" \t▁aeHit.,\"'你好𠮷Ω😀"), max_size=30))
def test_characters_and_subwords_lose_nothing(line):
    assert round_trip(ReversibleTokenizer("char"), line) == round_trip(SUBWORDS, line) == line


@pytest.mark.parametrize("line", LINES[:2])
def test_words_keep_their_punctuation_in_place(line):
    assert round_trip(ReversibleTokenizer("word"), line) == line


def test_a_word_is_the_same_token_beside_any_punctuation():
    assert all("yet" in tokens for tokens in ReversibleTokenizer("word").split(["yet", "(yet),", '"yet."']))


def test_tokenised_text_is_split_at_spaces_only():
    assert ReversibleTokenizer.fit("word", ["mr. <unk> is n't N years old"], 0, 1).split(["<unk> u.s."]) == [
        ["<unk>", "u.s."]
    ]
