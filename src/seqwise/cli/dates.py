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
_MONTH_FIRST = "{m}{mark}{d}{mark}{y}"
_PARTIAL_FORMS = [
    *("{month} {y}", "{month} {day}", "{day} {month}", "{weekday}", "{y}", "{m}{mark}{d}", "{m}{mark}{y}"),
    *(
        "{y}{mark}{m}",
        "{m}{mark}{d}{mark}{yy}",
        "{d}{mark}{m}{mark}{yy}",
        "{day} {month} {yy}",
        "{month} {day}{comma} {yy}",
    ),
    *("{m}月{d}{号}", "{y}年{m}月", "{月}月{日}{号}", "{noise}", "{noise} {noise}", "{noise} {y}", "{day} {noise} {y}"),
]
_YEAR_LAST_SHARE = 0.25  # of the examples: three numbers, whose order is the hardest to learn
_PARTIAL_SHARE = 0.1
_IMPOSSIBLE_SHARE = 0.05
_TIMES = [
    " {0}:{1:02}",
    ", {0}:{1:02} pm",
    " at {0} am",
    " {0:02}:{1:02}:{2:02}",
    "T{0:02}:{1:02}:{2:02}",
    "T{0:02}:{1:02}:{2:02}Z",
]


def written_dates(train: int, test: int, seed: int = 0) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Two lists of a date as written and in ISO form. No day is in both."""
    draw = random.Random(seed)
    recent = range((date(1900, 1, 1) - FIRST).days, (date(2100, 1, 1) - FIRST).days)
    offsets = {*draw.sample(recent, (train + test) // 2)}
    while len(offsets) < train + test:
        offsets.add(draw.randrange((LAST - FIRST).days + 1))
    days = [FIRST + timedelta(offset) for offset in draw.sample(sorted(offsets), train + test)]
    pairs = [_example(day, draw) for day in days]
    return pairs[:train], pairs[train:]


def _example(day: date, draw: random.Random) -> tuple[str, str]:
    mark = draw.choice("//--. ")
    kind = draw.random()
    answer = day.isoformat()
    if kind < _PARTIAL_SHARE:
        form = draw.choice(_PARTIAL_FORMS)
        answer = NO_DATE
    elif kind > _PARTIAL_SHARE + _YEAR_LAST_SHARE:
        form = draw.choice(_FORMS)
    elif day.day > 12:
        form = draw.choice([_DAY_FIRST, _MONTH_FIRST])
    else:  # Either order would fit, so the mark decides.
        form = _DAY_FIRST if mark == "." else _MONTH_FIRST
    month = day.month
    day_of_month = day.day
    if draw.random() < _IMPOSSIBLE_SHARE:
        month, day_of_month = _impossible(day, draw)
        form = draw.choice([_DAY_FIRST, _MONTH_FIRST, "{y}{mark}{m}{mark}{d}"]) if month > 12 else form
        answer = NO_DATE
    text = form.format(mark=mark, **_parts(day.year, month, day_of_month, draw))
    if draw.random() < 0.15:
        text += draw.choice(_TIMES).format(draw.randrange(24), draw.randrange(60), draw.randrange(60))
    return draw.choice([text, text, text.lower(), text.upper()]), answer


def _impossible(day: date, draw: random.Random) -> tuple[int, int]:
    """A month and a day that no year has."""
    return draw.choice(
        [
            (draw.randint(13, 31), draw.randint(13, 31)),
            (day.month, draw.randint(32, 39)),
            (2, draw.randint(30, 31)),
            (draw.choice([4, 6, 9, 11]), 31),
        ]
    )


def _parts(year: int, month: int, day: int, draw: random.Random) -> dict[str, object]:
    width = draw.choice([1, 2])
    ending = "th" if 10 < day < 20 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    name = _MONTHS[(month - 1) % 12]
    return {
        "d": f"{day:0{width}}",
        "dd": f"{day:02}",
        "m": f"{month:0{width}}",
        "mm": f"{month:02}",
        "y": year,
        "yy": f"{year % 100:02}",
        "nth": f"{day}{ending}",
        "day": draw.choice([f"{day:0{width}}", f"{day}{ending}"]),
        "month": draw.choice([name, name, name[:3], name[:3], name[:3] + ".", name.replace("September", "Sept")]),
        "weekday": draw.choice(_WEEKDAYS)[: draw.choice([3, 9])],
        "comma": draw.choice(["", ","]),
        "the": draw.choice(["", "the "]),
        "of": draw.choice(["", "", "of "]),
        "noise": "".join(draw.choices(string.ascii_lowercase + "天你好", k=draw.randint(2, 9))),
        "年": "".join(_DIGITS[int(digit)] for digit in str(year)).replace("〇", draw.choice("〇零")),
        "月": _in_chinese(month),
        "日": _in_chinese(day),
        "号": draw.choice("日号"),
    }


def _in_chinese(number: int) -> str:
    tens, ones = divmod(number, 10)
    return ["", "十", "二十", "三十"][tens] + (_DIGITS[ones] if ones else "")
