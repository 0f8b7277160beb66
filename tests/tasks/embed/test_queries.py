"""Queries, scores and files, against gensim."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqwise
from seqwise import InputError, WordVectors
from seqwise.tasks.embed.formats import WordBenchmark

KeyedVectors = pytest.importorskip("gensim.models").KeyedVectors

WORDS = [*(f"w{number}" for number in range(40)), *(f"W{number}" for number in range(0, 40, 4)), "北京", "\u00a0"]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 3)).astype(np.float32)
OURS = WordVectors.from_arrays(WORDS, MATRIX)
THEIRS = KeyedVectors(3)
THEIRS.add_vectors(WORDS, MATRIX)


def test_neighbours_and_analogies():
    for ours, theirs in (
        (OURS.similar("w4", 51), THEIRS.most_similar("w4", topn=51)),
        (OURS.analogy("w1", "w2", "w3"), THEIRS.most_similar(["w2", "w3"], ["w1"])),
    ):
        assert list(dict(ours)) == list(dict(theirs))
        assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)


@pytest.mark.parametrize("restrict", [30, 100])
def test_scores(write, restrict):
    questions = [[f"W{n}" for n in row] for row in np.random.default_rng(1).integers(0, 44, (3000, 4))]
    analogies = write(": first\n" + "".join(" ".join(question) + "\n" for question in questions), "analogies")
    pairs = write("# a comment\n" + "".join(f"{a}\t{b}\t{len(c + d)}\n" for a, b, c, d in questions if a != b), "pairs")
    assert (
        0
        < OURS.evaluate(analogies, restrict=restrict)["accuracy"]
        == THEIRS.evaluate_word_analogies(analogies, restrict)[0]
    )
    _, spearman, unknown = THEIRS.evaluate_word_pairs(pairs, restrict_vocab=restrict)
    expected = {"spearman": spearman[0], "coverage": 1 - unknown / 100}
    assert OURS.evaluate(pairs, restrict=restrict) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "content",
    [
        "a b 1.5\nc d 2\n",
        'My ratings\n\nWord 1,Word 2,Human (mean)\na,b,1.5\n,,\n"c", d,2\r\n',
        "a;b;1,5\nc;d;2\n",
        "These are my ratings\nword1\tword2\tscore\tnote\na\tb\t1.5\tx\nc\td\t2\ty\n",
    ],
)
def test_pair_files_as_people_save_them(write, content):
    assert WordBenchmark.read([write(content)], None) == WordBenchmark({}, [("a", "b", 1.5), ("c", "d", 2)])


@pytest.mark.parametrize("content", ["a b c d\na b c\n", "a b 1\nc d e f\nc d 2\ne f 3\n", "a\tb\t1\nc\td\tn/a\n"])
def test_a_bad_line_is_named(write, content):
    with pytest.raises(InputError, match=r"data\.txt:2"):
        WordBenchmark.read([write(content)], None)


@given(st.text('a1.,;\t :#"\n'))
def test_any_text_is_an_exam_or_gets_our_own_error(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "exam").write_text(text)
    with contextlib.suppress(InputError):
        benchmark = WordBenchmark.read([path], None)
        assert benchmark.pairs or benchmark.analogies


@pytest.mark.parametrize(
    ("name", "options"),
    [("v.txt", {}), ("v.vec.gz", {}), ("v.bin", {"binary": True}), ("glove.txt", {"no_header": True})],
)
def test_gensim_reads_what_we_write_and_we_what_it_writes(tmp_path, name, options):
    WordVectors.from_arrays([*WORDS[:-2], "new york", "new_york"], MATRIX).save(tmp_path / name)
    read = KeyedVectors.load_word2vec_format(tmp_path / name, **options)
    assert read.index_to_key == seqwise.load(tmp_path / name).words == [*WORDS[:-2], "new_york_", "new_york"]
    np.testing.assert_array_equal(read.vectors, MATRIX)
    THEIRS.save_word2vec_format(
        str(tmp_path / name), binary="binary" in options, write_header="no_header" not in options
    )
    assert seqwise.load(tmp_path / name).words == WORDS
    np.testing.assert_array_equal(seqwise.load(tmp_path / name).matrix, MATRIX)


def test_a_text_gets_the_mean_of_its_known_words():
    mean, nothing = OURS.predict(["W1, w2 and，北京", "and"])
    assert (mean.unknown, nothing.vector) == (["and"], [])
    np.testing.assert_allclose(mean.vector, MATRIX[[1, 2, -2]].mean(0))


def test_commands(cli, write, tmp_path):
    path = write("man 1 0 0\nwoman 1 1 0\nking 1 0 1\nqueen 1 1 1\napple -1 0 0\n")
    assert (
        json.loads(cli("vectors", "analogy", path, "man", "woman", "King", "--json").out)["results"][0]["word"]
        == "queen"
    )
    assert cli("vectors", "convert", path, "-o", tmp_path / "m.seqwise").status == 0
    assert cli("vectors", "similar", tmp_path / "m.seqwise", "apple", "-n", 1).out.split()[2:] == ["queen", "-0.5774"]
    assert (
        json.loads(cli("eval", path, write("man woman king queen", "q"), "--restrict", 4, "--json").out)["accuracy"]
        == 1
    )
    unknown = cli("vectors", "similar", path, "quen")
    assert (unknown.status, unknown.err) == (2, "There is no vector for 'quen'. Near spellings: queen.\n")
    assert "does not apply" in cli("eval", path, path, "--tag-column", 2).err
