import contextlib
import gzip
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqwise import InputError
from seqwise.io import vectors as vector_files
from seqwise.io.vectors import read_vectors

WORDS = ["the", "\u00a0", "北京", "nan", "12", '"']
MATRIX = np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32)


def as_text(words=WORDS, matrix=MATRIX, gap=" ", end="\n"):
    return "".join(gap.join([word, *map(str, row)]) + end for word, row in zip(words, matrix, strict=True)).encode()


def as_binary(end, words=WORDS):
    spelled = (word if isinstance(word, bytes) else word.encode() for word in words)
    return b"6 4\n" + b"".join(word + b" " + row.tobytes() + end for word, row in zip(spelled, MATRIX, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        as_text(),
        b"6 4\n" + as_text(end=" \n"),
        b"6 4\r\n" + as_text(end="\r\n\r\n"),
        as_text(gap="\t")[:-1],
        as_text().decode().encode("utf-16"),
        as_binary(b""),
        gzip.compress(as_binary(b"\n")),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("block", [40, 1 << 20])
def test_every_format_loads_without_a_flag(write, monkeypatch, content, block):
    monkeypatch.setattr(vector_files, "_BLOCK", block)
    words, matrix = read_vectors(write(content))
    assert words == WORDS
    np.testing.assert_array_equal(matrix, MATRIX)


def test_words_with_spaces(write):
    spaced = ["new york", ". . .", "at name@example.org", "a", "b", "c"]
    words, matrix = read_vectors(write(as_text(spaced)))
    assert words == spaced
    np.testing.assert_array_equal(matrix, MATRIX)


def test_a_word_cut_inside_a_character_is_counted(write, caplog):
    words, _ = read_vectors(write(as_binary(b"\n", ["北京".encode()[:-1], *WORDS[1:]])))
    assert words[0] == "北\ufffd"
    assert "1 words are not valid" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({}), "pickle"),
        ((793712314).to_bytes(4, "little") + bytes(20), "fastText"),
        (b"", "no vectors"),
        (b"just words\n", "0 dimensions"),
        (b"a 1 2\nb 1\n", ":2: expected a word and 2"),
        (b"a 1 2\nb 1 2 3\n", ":2: expected"),
        (b"a 1 2\nb 1 nan\n", ":2: expected"),
        (b"a 1 2\nb 1 1e99\n", ":2: expected"),
        (b"3 2\na 1 2\n", "promises 3"),
        (as_binary(b"")[:-3], "promises 6"),
    ],
)
def test_bad_files_are_named(write, content, message):
    with pytest.raises(InputError, match=message):
        read_vectors(write(content))


@given(
    st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=2), st.sampled_from(["", "+.8E", "f"])
)
def test_numbers_parse_as_python_parses_them(tmp_path_factory, numbers, style):
    path, fields = tmp_path_factory.getbasetemp() / "numbers", [format(number, style) for number in numbers]
    path.write_text(" ".join(["word", *fields]))
    np.testing.assert_array_equal(read_vectors(path).matrix[0], np.array(list(map(float, fields)), np.float32))


@given(st.binary() | st.text("a 1.-e\n\t2").map(str.encode), st.sampled_from([b"", b"2 2\n"]))
def test_any_bytes_load_or_get_our_own_error(tmp_path_factory, content, header):
    path = tmp_path_factory.getbasetemp() / "noise"
    path.write_bytes(header + content)
    with contextlib.suppress(InputError):
        words, matrix = read_vectors(path)
        assert len(words) == len(matrix)
        assert np.isfinite(matrix).all()


def test_binary_words_in_another_encoding_are_refused(write):
    path = write(b"20 1\n" + b"".join(f"café{n} ".encode("cp1252") + bytes(4) for n in range(20)))
    with pytest.raises(InputError, match="20 of its 20 words are not utf-8"):
        read_vectors(path)
    assert read_vectors(path, "cp1252").words[0] == "café0"
