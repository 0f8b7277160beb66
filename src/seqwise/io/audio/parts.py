"""A stretch of a file that can be decoded alone, since files of sound are often joined end to end."""

import io
from typing import Any, BinaryIO, Literal, NamedTuple

CUT_SHORT = "it is cut short"
DAMAGED = "part of it is damaged"


class DamageError(Exception):
    """A file is not whole. The reader that catches this names the file."""


class Part(NamedTuple):
    start: int
    end: int
    kind: Literal["pcm", "streamed", "flac", "ogg", "mp3", "other"]  # "streamed" is a WAV longer than it says


class PartReader(io.RawIOBase):
    """Shows a decoder one part as if it were the whole file."""

    def __init__(self, file: BinaryIO, part: Part) -> None:
        self._file = file
        self._start = part.start
        self._size = part.end - part.start
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        self._file.seek(self._start + self._position)
        content = self._file.read(min(len(buffer), self._size - self._position))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)
