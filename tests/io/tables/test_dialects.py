import pytest

from seqwise.io.tables.delimited import split_fields
from seqwise.io.tables.dialects import ONE_COLUMN, TABLE_SEPARATORS, WHITESPACE, guess_dialect


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("good, warm soup\tpos\ncold, thin soup\tneg\n", "\t"),
        ("1,5;2,5\n3,5;4,5\n", ";"),
        ("good, warm|pos\nbad, cold|neg\nfine|pos\nhot, thin|neg\n", "|"),
        ('"a ""fine"", long\nmeal; yes";5\ncold;1\nfine;3\n', ";"),
        ("good, warm soup\nbad\ncold, thin, grey\nfine\n", ONE_COLUMN),
    ],
)
def test_the_separator_of_a_table_without_a_header(text, separator):
    assert guess_dialect(text).separator == separator


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ('" O\nhi O\n" O\n, O', WHITESPACE),
        ("Emma    B-PER\nleft O", WHITESPACE),
        ("Emma\tB-PER\n" * 30 + "left O", WHITESPACE),
        ("Lima\tB-Home Town\nis\tO", "\t"),
        ('Tom;B-PER\n",";O\n"""";O', ";"),
        ("cat dog 7,5\ncat red 1,0", WHITESPACE),
    ],
)
def test_the_separator_of_lines_of_words(text, separator):
    assert guess_dialect(text, separators=TABLE_SEPARATORS + WHITESPACE).separator == separator


@pytest.mark.parametrize("line", ["New York, Paris", '"New York" Paris', "New York\tParis\t", "New York;Paris"])
def test_one_line_is_split_by_its_own_separator(line):
    assert split_fields(line) == ["New York", "Paris"]
