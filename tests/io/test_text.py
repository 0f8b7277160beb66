import bz2
import gzip
import io
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqwise import InputError
from seqwise.io import text
from seqwise.io.text import read_lines

CHINESE = ["林黛玉昨天去了苏州。", "这家书店的书很便宜，我们明天再来。", "𠮷"]
ENGLISH = ["Zoë met Björn in São Paulo.", "", "“It’s late,” she said."]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("lines", "encoding"),
    [(CHINESE, name) for name in ("utf-8", "utf-8-sig", "utf-16", "gb18030")]
    + [(ENGLISH, name) for name in ("utf-8", "utf-16-le", "cp1252")]
    + [(["😀😀 ★ é"], "utf-8")],
)
def test_encodings_and_line_ends(write, caplog, lines, encoding, end):
    assert list(read_lines(write(end.join(lines) + end, encoding=encoding))) == lines
    assert ("read as" in caplog.text) == (not encoding.startswith("utf-8"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_a_file_longer_than_the_sample(write, encoding):
    lines = CHINESE * 120_001
    assert list(read_lines(write("\n".join(lines), encoding=encoding))) == lines


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compression_is_found_by_content_and_truncation_is_named(write, module):
    packed = module.compress("\n".join(CHINESE).encode())
    assert list(read_lines(write(packed))) == CHINESE
    with pytest.raises(InputError, match=r"data\.txt"):
        list(read_lines(write(packed[:-9])))


def test_other_line_separators_are_text(write):
    assert list(read_lines(write("a\u2028b\x0cc\n"))) == ["a\u2028b\x0cc"]


@pytest.mark.parametrize(("encoding", "message"), [("utf-8", "is not utf-8"), ("klingon", "no encoding")])
def test_a_wrong_encoding_is_named(write, encoding, message):
    with pytest.raises(InputError, match=message):
        list(read_lines(write(ENGLISH[0], encoding="cp1252"), encoding))


def test_a_line_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(text, "LONGEST_LINE", 10)
    with pytest.raises(InputError, match=r"data\.txt:2"):
        list(read_lines(write("short\nmuch too long\n")))


def test_a_short_gbk_file_is_not_taken_for_utf_16(write):
    assert list(read_lines(write("很好吃\n太难吃了\n", encoding="gbk"))) == ["很好吃", "太难吃了"]


@pytest.mark.parametrize(
    ("lines", "encoding"),
    [
        (["id,text", "1,It cost €5 more", "2,A feeling of déjà vu"], "utf-8"),
        (["id,text", "1,It cost €5 more", "2,A feeling of déjà vu"], "cp1252"),
        (["текст,метка", "Очень хороший фильм,да", "Скучно и слишком долго,нет"], "cp1251"),
        (["本文,評価", "とても良い映画でした。,良い", "話が長くて、途中で眠くなりました。,悪い"], "shift_jis"),
        (["\x1b[31mred\x1b[0m", "a +AGEAYgBj- b"], "ascii"),
    ],
)
@pytest.mark.parametrize("ascii_lines", [0, 30_000])
def test_an_encoding_is_found_however_late_it_shows(write, lines, encoding, ascii_lines):
    lines = ["plain words"] * ascii_lines + lines
    assert list(read_lines(write("\n".join(lines), encoding=encoding))) == lines


@pytest.mark.parametrize("shift", range(4))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_a_sample_that_ends_inside_a_character(write, monkeypatch, encoding, shift):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", 2000 + shift)
    lines = CHINESE * 100
    assert list(read_lines(write("\n".join(lines), encoding=encoding))) == lines


def test_beyond_a_sample_of_ascii_text_is_utf_8_or_refused(write, monkeypatch):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", 100)
    lines = ["plain words"] * 20 + ENGLISH
    assert list(read_lines(write("\n".join(lines)))) == lines
    with pytest.raises(InputError, match="`encoding`"):
        list(read_lines(write("\n".join(lines), encoding="cp1252")))


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff"), min_size=1))
def test_valid_utf_8_is_read_as_it_is(line):
    with text.decode(io.BufferedReader(io.BytesIO(line.encode())), "data", None) as decoded:
        assert decoded.read() == line
