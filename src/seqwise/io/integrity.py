"""Check that a file of sound or video is whole, by the lengths and checksums that its format gives.

Decoders stop at a cut, or at the end of the first of several joined files, as they would at a proper end.
"""

import mmap
import re
import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from seqwise.io.audio import mp3, ogg
from seqwise.io.audio.parts import CUT_SHORT, DAMAGED, DamageError, Part

_SIGNATURE_BYTES = 12  # enough to tell the formats apart
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"wide", b"free")
_EBML = b"\x1a\x45\xdf\xa3"
_SEGMENT = b"\x18\x53\x80\x67"
_CLUSTER = b"\x1f\x43\xb6\x75"
_FLAC_START = re.compile(b"fLaC[\x00\x80]\x00\x00\x22")
_ASF = b"\x30\x26\xb2\x75"


def checked_parts(path: Path) -> list[Part]:
    """Return the file, or each of those that were joined to make it. Raise `DamageError` if one is not whole."""
    with path.open("rb", buffering=0) as file:
        start = file.read(_SIGNATURE_BYTES)
        if len(start) < _SIGNATURE_BYTES:
            raise DamageError("it is empty, or nearly")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            try:
                return _parts(start, content)
            except (struct.error, IndexError):  # It ends inside a header.
                raise DamageError(CUT_SHORT) from None


def _parts(start: bytes, content: mmap.mmap) -> list[Part]:
    if start.startswith(b"OggS"):
        return ogg.links_in(content)
    if start.startswith(b"fLaC"):
        return _flac_streams(content)
    if start[8:] in (b"WAVE", b"AIFF", b"AIFC"):
        return list(_pcm_files(content))
    if start[8:] == b"AVI ":
        _check_avi(content)
    elif start[4:8] in _MP4_BOXES:
        _check_mp4(content)
    elif start.startswith(_EBML):
        _check_matroska(content)
    elif start.startswith(_ASF):
        _check_asf(content)
    elif streams := mp3.streams_in(content):
        return streams
    return [Part(0, len(content), "other")]


def _flac_streams(content: mmap.mmap) -> list[Part]:
    """Return each FLAC stream. Its frames have no lengths, so a cut shows only in decoding."""
    starts = [0, *(found.start() for found in _FLAC_START.finditer(content, 1))]
    return [Part(start, end, "flac") for start, end in pairwise([*starts, len(content)])]


def _pcm_files(content: mmap.mmap) -> Iterator[Part]:
    """Yield each WAV or AIFF file. Both are made of chunks, each with a name and a size."""
    magic = content[:4]
    header = struct.Struct(">4sI" if magic in (b"FORM", b"RIFX") else "<4sI")
    start = 0
    while start >= 0:
        at = start + 12
        name, size = header.unpack_from(content, at)
        while name not in (b"data", b"SSND"):
            at += header.size + size
            if size % 2 and content[at] == 0:  # Not all writers pad a chunk to an even size.
                at += 1
            name, size = header.unpack_from(content, at)
        if magic == b"RF64":
            (size,) = struct.unpack_from("<Q", content, start + 28)
        samples = at + header.size
        end = samples + size
        if name == b"data" and _goes_on(content, end):
            yield Part(start, len(content), "streamed")
            return
        counts_header = size in (len(content), len(content) - header.size)  # as some writers wrongly do
        if end > len(content) and not counts_header and not _is_placeholder(size):
            raise DamageError(CUT_SHORT)
        following = _next_file(content, magic, end)
        yield Part(start, following if following > 0 else len(content), "pcm")
        start = following


def _is_placeholder(size: int) -> bool:
    """Return whether the size is near 2 or 4 GiB, as from a program that writes to a pipe and cannot go back."""
    return 0x7E000000 <= size <= 0x80000100 or size >= 0xFFFF0000


def _goes_on(content: mmap.mmap, end: int) -> bool:
    """Return whether samples follow the end that the header gives, as when a recorder stopped before updating it."""
    rest = content[end : end + 1024]
    if len(rest) < 1024:  # Tags and padding.
        return False
    chunk = rest.removeprefix(b"\0")
    is_named = all(32 <= byte < 127 for byte in chunk[:4])
    fits = end + int.from_bytes(chunk[4:8], "little") <= len(content)
    return not ((is_named and fits) or chunk.startswith((b"RIFF", b"ID3", b"APETAGEX")))


def _next_file(content: mmap.mmap, magic: bytes, at: int) -> int:
    """Return where a WAV or AIFF that was joined on begins, or -1."""
    start = content.find(magic, at)
    return start if start > 0 and content[start + 8 : start + 12] == content[8:12] else -1


def _check_avi(content: mmap.mmap) -> None:
    at = 0
    while content[at : at + 4] == b"RIFF":  # A long video has several.
        (size,) = struct.unpack_from("<I", content, at + 4)
        at += 8 + size
        if at > len(content) and not _is_placeholder(size):
            raise DamageError(CUT_SHORT)


def _check_mp4(content: mmap.mmap) -> None:
    at = 0
    while at + 8 <= len(content):
        size, name = struct.unpack_from(">I4s", content, at)
        if size == 1:
            (size,) = struct.unpack_from(">Q", content, at + 8)
        if size < 8:  # The box runs to the end.
            return
        at += size
        if at > len(content) and name in _MP4_BOXES:  # Cameras append data of their own, which is no box.
            raise DamageError(CUT_SHORT)


def _check_matroska(content: mmap.mmap) -> None:
    """Check the elements, each with an ID and a size. A segment holds clusters, which hold the frames."""
    at = 0
    end = len(content)
    while at < end:
        name = _ebml_field(content, at)
        size_field = _ebml_field(content, at + len(name))
        at += len(name) + len(size_field)
        unknown = 2 ** (7 * len(size_field)) - 1  # as in a live recording
        size = int.from_bytes(size_field) & unknown
        if size == unknown:
            continue
        if at + size > len(content):
            raise DamageError(CUT_SHORT)
        if name == _SEGMENT:
            end = at + size
        elif name != _CLUSTER:
            at += size


def _ebml_field(content: mmap.mmap, at: int) -> bytes:
    """Return the field that starts here. The zeros that lead its first byte count the bytes that follow."""
    if not content[at]:
        raise DamageError(DAMAGED)
    return content[at : at + 9 - content[at].bit_length()]


def _check_asf(content: mmap.mmap) -> None:
    """Check the header object and the data object after it. Each has a name of 16 bytes and a size."""
    (header_size,) = struct.unpack_from("<Q", content, 16)
    (data_size,) = struct.unpack_from("<Q", content, min(header_size + 16, len(content)))
    if header_size + data_size > len(content):
        raise DamageError(CUT_SHORT)
