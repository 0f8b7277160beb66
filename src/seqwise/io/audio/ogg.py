"""Walk an Ogg's pages, to find where it was cut or damaged, and where another was chained on."""

import mmap
import struct
import zlib
from typing import NamedTuple

from seqwise.io.audio.parts import CUT_SHORT, DAMAGED, DamageError, Part

_HEADER = struct.Struct("<4sxBqIIIB")
_BEGINS_STREAM = 2
_ENDS_STREAM = 4
_ALWAYS_MARK_THE_END = (b"Xiph.Org", b"Lavf", b"opusenc")  # encoders; Android's never does
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _Page(NamedTuple):
    end: int
    flags: int
    granule: int  # the time that it reaches, which is 0 for headers
    stream: int
    number: int


def links_in(content: mmap.mmap) -> list[Part]:
    """Return the links of a chain, which may have tags between them. Most files have one link."""
    links = [_link_at(content, 0)]
    while (start := content.find(b"OggS", links[-1].end)) > 0:
        links.append(_link_at(content, start))
    return links


def _link_at(content: mmap.mmap, start: int) -> Part:
    """Return the link that starts here: the first page of each of its streams, and then all their other pages."""
    latest = dict[int, _Page]()  # by stream
    is_opening = True
    overruns = False
    at = start
    while content[at : at + 4] == b"OggS":
        page = _page_at(content, at)
        if not page.flags & _BEGINS_STREAM:
            is_opening = False
            previous = latest.get(page.stream)
            # A recording of a broadcast jumps from its headers to where the broadcast was.
            if previous is None or (previous.granule and page.number != previous.number + 1):
                raise DamageError(DAMAGED)
            if previous.flags & _ENDS_STREAM:
                overruns = True
        elif not is_opening:
            break
        latest[page.stream] = page
        at = page.end

    has_ended = all(page.flags & _ENDS_STREAM for page in latest.values())
    if not has_ended:
        ends_cleanly = content[at : at + 4] in (b"", b"OggS")
        headers = content[start : start + 1000]
        if not ends_cleanly or any(encoder in headers for encoder in _ALWAYS_MARK_THE_END):
            raise DamageError("it is cut short or damaged")
    is_regular = has_ended and not overruns and len(latest) == 1  # libsndfile stops early in others, or fails.
    return Part(start, at, "ogg" if is_regular else "other")


def _page_at(content: mmap.mmap, at: int) -> _Page:
    _, flags, granule, stream, number, checksum, segments = _HEADER.unpack_from(content, at)
    body = at + _HEADER.size + segments
    end = body + sum(content[at + _HEADER.size : body])
    if end > len(content):
        raise DamageError(CUT_SHORT)
    if checksum_of(content[at:end]) != checksum:
        raise DamageError(DAMAGED)
    return _Page(end, flags, granule, stream, number)


def checksum_of(page: bytes) -> int:
    """Return Ogg's CRC, which is zlib's with the bits reversed, no inversions, and its own field as zeros."""
    page = page[:22] + bytes(4) + page[26:]
    crc = zlib.crc32(page.translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(crc.to_bytes(4, "little").translate(_REVERSED_BITS), "big")
