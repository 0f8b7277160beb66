import gzip
import tracemalloc
from collections import Counter
from itertools import chain, groupby, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqwise import InputError
from seqwise.features.text.corpus import BLOCK, blocks_of_files, encode_corpus
from seqwise.features.text.word_rules import WordRules, is_segmented

TEXT = "The café's CAFE\u0301, new_york 2x!\n\n我爱 北京𠮷"


def lines_of(blocks, rules, min_count=1):
    with encode_corpus(blocks, rules, min_count) as corpus:
        numbers = corpus.text.read(0, len(corpus.text)).tolist()
        assert corpus.counts.tolist() == [count for _, count in sorted(Counter(n for n in numbers if n >= 0).items())]
        assert corpus.counts.tolist() == sorted(corpus.counts, reverse=True)
        return [[corpus.words[n] for n in line] for is_line, line in groupby(numbers, lambda n: n >= 0) if is_line]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (WordRules(segmented=False), "the café s café new_york 2x|我 爱 北 京 𠮷"),
        (WordRules(keep_case=True, segmented=True), "The café s CAFÉ new_york 2x|我爱 北京𠮷"),
        (WordRules(tokenized=True), "The café's CAFE\u0301, new_york 2x!|我爱 北京𠮷"),
    ],
)
def test_rules(rules, expected):
    assert lines_of([TEXT, "\n"], rules) == [line.split() for line in expected.split("|")]


@given(st.lists(st.text("ab é好\n,") | st.text()), st.booleans())
def test_where_blocks_are_cut_makes_no_difference(blocks, tokenized):
    rules = WordRules(tokenized, segmented=False)
    expected = list(filter(None, map(rules.split, "".join(blocks).split("\n"))))
    assert lines_of([*blocks, "\n"], rules) == expected


def test_many_distinct_words_and_rare_ones():
    words = [f"w{number}" for number in range(20_000)]
    assert lines_of([" ".join(words + words[::2]), "\n"], WordRules(), min_count=2) == [words[::2] * 2]


def test_one_line_of_100_megabytes_is_read_whole_in_bounded_memory():
    tracemalloc.start()
    with encode_corpus(chain(repeat("one word " * 100_000, 112), ["end\n"]), WordRules(), 1) as corpus:
        assert corpus.counts.tolist() == [11_200_000, 11_200_000, 1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6


def test_an_endless_word_is_refused():
    with pytest.raises(InputError, match="Is this text"):
        lines_of(repeat("a" * BLOCK), WordRules())


def test_folders_are_read_in_order_without_hidden_files(write, tmp_path):
    (tmp_path / "b").mkdir()
    with pytest.raises(InputError, match="no files"):
        list(blocks_of_files([tmp_path], None, None))
    write(gzip.compress(b"third"), "b/c.gz"), write("first second", "a.txt", "utf-16"), write(b"\0\xff", ".DS_Store")
    assert lines_of(blocks_of_files([tmp_path], None, None), WordRules()) == [["first", "second"], ["third"]]


def test_segmented_chinese_is_recognised():
    assert is_segmented("我们 明天 去 北京 。")
    assert not is_segmented("我们明天去北京 他们昨天去了上海。")
    assert is_segmented("plain English") is None
    assert lines_of(["an English file\n", "我们 明天 去\n"], WordRules())[1] == ["我们", "明天", "去"]
