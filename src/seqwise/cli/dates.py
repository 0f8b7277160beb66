"""Dates as people write them, in English and Chinese, for the demo to learn from."""

import random
import string
from datetime import date, timedelta

FIRST = date(1000, 1, 1)
LAST = date(2999, 12, 31)
NO_DATE = "?"  # the answer to a text that is not one whole date

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_DIGITS = "〇一二三四五六七八九"
_TENS = ["", "十", "二十", "三十"]
_FORMS = [
    "{day} {month}{comma} {y}",
    "{month} {day}{comma} {y}",
    "{the}{nth} of {month}{comma} {y}",
    "{month} the {nth}{comma} {y}",
    "{weekday}{comma} {month} {day}{comma} {y}",
    "{weekday}{comma} {the}{day} {of}{month}{comma} {y}",
    "{d}{mark}{month}{mark}{y}",
    "{month}{mark}{d}{mark}{y}",
    "{y}{mark}{month}{mark}{d}",
    "{y}{mark}{m}{mark}{d}",
    "{y}{mark}{m}{mark}{d}",
    "{y}{mm}{dd}",
    "{y}年{m}月{d}{号}",
    "{年}年{月}月{日}{号}",
]
_DAY_FIRST = "{d}{mark}{m}{mark}{y}"
_YEAR_FIRST = "{y}{mark}{m}{mark}{d}"
_MONTH_FIRST = "{m}{mark}{d}{mark}{y}"
_PARTIAL_FORMS = [
    "{month} {y}",
    "{month} {day}",
    "{day} {month}",
    "{weekday}",
    "{y}",
    "{m}{mark}{d}",
    "{m}{mark}{y}",
    "{y}{mark}{m}",
    "{m}{mark}{d}{mark}{yy}",
    "{d}{mark}{m}{mark}{yy}",
    "{day} {month} {yy}",
    "{month} {day}{comma} {yy}",
    "{m}月{d}{号}",
    "{y}年{m}月",
    "{月}月{日}{号}",
    "{noise}",
    "{noise} {noise}",
    "{noise} {y}",
    "{day} {noise} {y}",
]
_YEAR_LAST_SHARE = 0.25  # of the examples: three numbers, whose order is the hardest to learn
_PARTIAL_SHARE = 0.1
_IMPOSSIBLE_SHARE = 0.05
_WITH_TIME_SHARE = 0.15
_TIMES = [
    " {0}:{1:02}",
    ", {0}:{1:02} pm",
    " at {0} am",
    " {0:02}:{1:02}:{2:02}",
    "T{0:02}:{1:02}:{2:02}",
    "T{0:02}:{1:02}:{2:02}Z",
]


def written_dates(train: int, test: int, seed: int = 0) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Return training and test pairs of a date as written and in ISO form. No day is in both sets."""
    rng = random.Random(seed)
    recent = range((date(1900, 1, 1) - FIRST).days, (date(2100, 1, 1) - FIRST).days)
    offsets = set(rng.sample(recent, (train + test) // 2))  # in days since FIRST
    while len(offsets) < train + test:
        offsets.add(rng.randrange((LAST - FIRST).days + 1))
    days = [FIRST + timedelta(offset) for offset in rng.sample(sorted(offsets), train + test)]
    pairs = [_example(day, rng) for day in days]
    return pairs[:train], pairs[train:]


def _example(day: date, rng: random.Random) -> tuple[str, str]:
    mark = rng.choice("//--. ")
    kind = rng.random()
    answer = day.isoformat()
    if kind < _PARTIAL_SHARE:
        form = rng.choice(_PARTIAL_FORMS)
        answer = NO_DATE
    elif kind > _PARTIAL_SHARE + _YEAR_LAST_SHARE:
        form = rng.choice(_FORMS)
    elif day.day > 12:
        form = rng.choice([_DAY_FIRST, _MONTH_FIRST])
    else:  # Either order would fit, so the mark decides.
        form = _DAY_FIRST if mark == "." else _MONTH_FIRST
    month = day.month
    day_of_month = day.day
    if rng.random() < _IMPOSSIBLE_SHARE:
        month, day_of_month = _impossible(day, rng)
        if month > 12:  # Such a month has no name.
            form = rng.choice([_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST])
        answer = NO_DATE
    text = form.format(mark=mark, **_parts(day.year, month, day_of_month, rng))
    if rng.random() < _WITH_TIME_SHARE:
        text += rng.choice(_TIMES).format(rng.randrange(24), rng.randrange(60), rng.randrange(60))
    return rng.choice([text, text, text.lower(), text.upper()]), answer


def _impossible(day: date, rng: random.Random) -> tuple[int, int]:
    """Return a month and a day that no year has."""
    return rng.choice(
        [
            (rng.randint(13, 31), rng.randint(13, 31)),
            (day.month, rng.randint(32, 39)),
            (2, rng.randint(30, 31)),
            (rng.choice([4, 6, 9, 11]), 31),
        ]
    )


def _parts(year: int, month: int, day: int, rng: random.Random) -> dict[str, object]:
    """Return a value for each field that the forms name."""
    width = rng.choice([1, 2])
    ending = _ordinal_ending(day)
    name = _MONTHS[(month - 1) % 12]
    return {
        "d": f"{day:0{width}}",
        "dd": f"{day:02}",
        "m": f"{month:0{width}}",
        "mm": f"{month:02}",
        "y": year,
        "yy": f"{year % 100:02}",
        "nth": f"{day}{ending}",
        "day": rng.choice([f"{day:0{width}}", f"{day}{ending}"]),
        "month": rng.choice([name, name, name[:3], name[:3], name[:3] + ".", name.replace("September", "Sept")]),
        "weekday": rng.choice(_WEEKDAYS)[: rng.choice([3, None])],
        "comma": rng.choice(["", ","]),
        "the": rng.choice(["", "the "]),
        "of": rng.choice(["", "", "of "]),
        "noise": "".join(rng.choices(string.ascii_lowercase + "天你好", k=rng.randint(2, 9))),
        "年": "".join(_DIGITS[int(digit)] for digit in str(year)).replace("〇", rng.choice("〇零")),
        "月": _in_chinese(month),
        "日": _in_chinese(day),
        "号": rng.choice("日号"),
    }


def _ordinal_ending(day: int) -> str:
    if 10 < day < 20:
        return "th"
    return {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")


def _in_chinese(number: int) -> str:
    tens, ones = divmod(number, 10)
    if ones == 0:
        return _TENS[tens]
    return _TENS[tens] + _DIGITS[ones]
