"""Walk an MP3's frames, to find where it was cut or damaged, and where another was joined on."""

import functools
import mmap
import re
from typing import NamedTuple

from seqwise.io.audio.parts import CUT_SHORT, DAMAGED, DamageError, Part

_MPEG_1 = 3
_MONO = 3
_RATES = {_MPEG_1: (44_100, 48_000, 32_000), 2: (22_050, 24_000, 16_000), 0: (11_025, 12_000, 8_000)}
_MPEG_1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG_2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
SYNC = re.compile(b"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")  # Layer III
_TAG = re.compile(b"ID3[\x02-\x04]|TAG|LYRICSBEGIN")  # "TAG" also finds APETAGEX


class _Frame(NamedTuple):
    size: int
    rate: int
    is_mono: bool


def streams_in(content: mmap.mmap) -> list[Part]:
    """Return each run of frames, without the tags around it. There are none if this is not an MP3."""
    streams = []
    start = _past_id3(content, 0)
    if not _frame_at(content, start):
        if not start:
            return []
        # Padding may follow the tag, or a broadcast may have been joined in the middle of a frame.
        start = _next_run(content, start, start + 4096)
    while start < len(content):
        end = _end_of_stream(content, start)
        streams.append(Part(start, end, "mp3"))
        start = _past_id3(content, end)
        if not _frame_at(content, start):
            start = _next_run(content, start, len(content))
        is_gap = end < start < len(content) and not _TAG.search(content, end, start)
        if is_gap and _declared_frames(content, start) is None:
            raise DamageError(DAMAGED)
    return streams


def _end_of_stream(content: mmap.mmap, start: int) -> int:
    first = _frame_at(content, start)
    assert first is not None
    at = start + first.size
    count = 1
    while frame := _frame_at(content, at):
        if (frame.rate, frame.is_mono) != (first.rate, first.is_mono) or _declared_frames(content, at) is not None:
            break
        at += frame.size
        count += 1
    ends_in_header = len(content) - at < 4 and content[at : at + 1] == b"\xff"
    if at > len(content) or ends_in_header:
        raise DamageError(CUT_SHORT)
    if count < (_declared_frames(content, start) or 0):
        raise DamageError("it is cut short or damaged")
    return at


def _frame_at(content: mmap.mmap | bytes, at: int) -> _Frame | None:
    return _frame(content[at : at + 4])


@functools.lru_cache(1024)
def _frame(header: bytes) -> _Frame | None:
    if len(header) < 4 or not SYNC.match(header):
        return None
    version = (header[1] >> 3) & 3
    bit_rates = _MPEG_1_KILOBITS if version == _MPEG_1 else _MPEG_2_KILOBITS
    kilobits = bit_rates[header[2] >> 4]
    rate_index = (header[2] >> 2) & 3
    if not kilobits or rate_index == 3:
        return None
    rate = _RATES[version][rate_index]
    samples = 1152 if version == _MPEG_1 else 576
    padding = (header[2] >> 1) & 1
    size = samples * kilobits * 1000 // (8 * rate) + padding
    channel_mode = header[3] >> 6
    return _Frame(size, rate, is_mono=channel_mode == _MONO)


def _declared_frames(content: mmap.mmap, at: int) -> int | None:
    """Return the count of frames that most encoders put in a silent first frame, or None if this is not one."""
    if content[at + 6 : at + 12] != bytes(6):
        return None
    found = content[at + 6 : at + 54].lstrip(b"\0")
    if found.startswith((b"Xing", b"Info")):
        has_count = int.from_bytes(found[4:8]) & 1
        return int.from_bytes(found[8:12]) if has_count else 0
    if found.startswith(b"VBRI"):
        return int.from_bytes(found[14:18])
    return None


def _past_id3(content: mmap.mmap, at: int) -> int:
    while content[at : at + 3] == b"ID3":
        size = 0
        for byte in content[at + 6 : at + 10]:
            size = (size << 7) | (byte & 0x7F)
        at += 10 + size
        if at > len(content):
            raise DamageError(CUT_SHORT)
    return at


def _next_run(content: mmap.mmap, start: int, end: int) -> int:
    """Return where frames begin again, or else the file's end."""
    places = (sync.start() for sync in SYNC.finditer(content, start, end))
    return next((at for at in places if is_run_at(content, at)), len(content))


def is_run_at(content: mmap.mmap | bytes, at: int) -> bool:
    """Return whether four frames in a row begin here, which does not happen by chance."""
    for _ in range(4):
        frame = _frame_at(content, at)
        if frame is None:
            return False
        at += frame.size
    return True
