"""Dates as people write them, in English and Chinese, for the demo to learn from."""

import random
from datetime import date, timedelta

FIRST, LAST = date(1950, 1, 1), date(2049, 12, 31)

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_DIGITS = "〇一二三四五六七八九"
_FORMS = [
    "{d} {month} {y}",
    "{month} {d}, {y}",
    "{month} {nth} {y}",
    "the {nth} of {month}, {y}",
    "{weekday}, {month} {d}, {y}",
    "{weekday} {nth} {month} {y}",
    "{d:02}-{month}-{y}",
    "{d}.{m}.{y}",
    "{y}/{m}/{d}",
    "{y}年{m}月{d}日",
    "{年}年{月}月{日}日",
]


def written_dates(train: int, test: int, seed: int = 0) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Two lists of a date as written and in ISO form. No day is in both."""
    draw = random.Random(seed)
    days = [FIRST + timedelta(offset) for offset in draw.sample(range((LAST - FIRST).days + 1), train + test)]
    pairs = [(_written(day, draw), day.isoformat()) for day in days]
    return pairs[:train], pairs[train:]


def _written(day: date, draw: random.Random) -> str:
    ending = "th" if 10 < day.day < 20 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    text = draw.choice(_FORMS).format(
        d=day.day,
        m=day.month,
        y=day.year,
        nth=f"{day.day}{ending}",
        month=_MONTHS[day.month - 1][: draw.choice([3, 9])],
        weekday=_WEEKDAYS[day.weekday()][: draw.choice([3, 9])],
        年="".join(_DIGITS[int(digit)] for digit in str(day.year)),
        月=_in_chinese(day.month),
        日=_in_chinese(day.day),
    )
    return draw.choice([text, text, text.lower(), text.upper()])


def _in_chinese(number: int) -> str:
    tens, ones = divmod(number, 10)
    return _DIGITS[tens] * (tens > 1) + "十" * (tens > 0) + _DIGITS[ones] * (ones > 0)
