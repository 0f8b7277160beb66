"""Read a column of dates, times of day or durations, as seconds that put its rows in order."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import product

from seqwise.errors import InputError

DAY = 86_400  # seconds

_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_DATE_THEN_CLOCK = re.compile(rf"(.*?)[\s,T]*(?<![\d:])({_CLOCK.pattern})", re.IGNORECASE)
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y %m", "%m %Y"),
    *(form.format(month) for form, month in product(("%d {} %Y", "{} %d %Y", "%d {} %y", "{} %Y"), ("%b", "%B"))),
)


def is_clock(text: str) -> bool:
    return _CLOCK.fullmatch(text.strip()) is not None


def time_readings(texts: Sequence[str], places: Sequence[str], remedy: str) -> list[list[float]]:
    """Return the times under each format that fits them all. There are several if day and month could be swapped."""
    texts = [text.strip() for text in texts]
    parsers: list[Callable[[str], float]] = [_clock_seconds, _iso_seconds]
    parsers += [partial(_dated_seconds, date_format=date_format) for date_format in _DATE_FORMATS]
    readings = []
    furthest = 0  # the row at which the best format fails
    for parse in parsers:
        seconds: dict[str, float] = {}
        try:
            for text in dict.fromkeys(texts):
                seconds[text] = parse(text)
        except (ValueError, OverflowError):
            furthest = max(furthest, texts.index(text))
            continue
        readings.append([seconds[text] for text in texts])
        if parse is _iso_seconds:
            break
    if not readings:
        raise InputError(f"{places[furthest]}: {texts[furthest][:40]!r} cannot be read as a time. {remedy}")
    return readings


def _clock_seconds(text: str) -> float:
    """Return a time in seconds. A fraction belongs to the seconds, so `1:02.5` has minutes first, and `1:02` hours."""
    match = _CLOCK.fullmatch(text)
    if not match:
        raise ValueError(text)
    first, second, third, fraction, half = match.groups("")
    if fraction and not third:
        return 60 * int(first) + float(second + fraction.replace(",", "."))
    hours = int(first)
    if half:
        hours %= 12
        if half.lower() == "p":
            hours += 12
    return 3600 * hours + 60 * int(second) + float((third or "0") + fraction.replace(",", "."))


def _iso_seconds(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _dated_seconds(text: str, date_format: str) -> float:
    match = _DATE_THEN_CLOCK.fullmatch(text)
    date, clock = (match[1], match[2]) if match else (text, "0:00")
    day = datetime.strptime(re.sub(r"[-/.,\s年月日]+", " ", date).strip(), date_format)
    return day.replace(tzinfo=UTC).timestamp() + _clock_seconds(clock)
