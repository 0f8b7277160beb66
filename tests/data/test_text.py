import bz2
import gzip
import lzma

import pytest

from seqwise import InputError
from seqwise.data import text
from seqwise.data.text import read_lines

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
