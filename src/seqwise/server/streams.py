"""Live sound, whether it comes over a WebSocket or from Home Assistant."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from seqwise.server import limits


class Streams:
    """The live streams that are being listened to. A stream holds a slot only while it sends sound."""

    def __init__(self) -> None:
        self._last_chunk_at: dict[object, float] = {}

    def admit(self, stream: object) -> bool:
        """Return whether there is room for this stream's next chunk."""
        now = time.monotonic()
        if stream not in self._last_chunk_at and len(self._last_chunk_at) >= limits.STREAMS:
            quietest = min(self._last_chunk_at, key=self._last_chunk_at.__getitem__)
            if now - self._last_chunk_at[quietest] < limits.PAUSE_SECONDS:
                return False
            self.remove(quietest)
        self._last_chunk_at[stream] = now
        return True

    def remove(self, stream: object) -> None:
        self._last_chunk_at.pop(stream, None)


async def detect(listener: Callable[[bytes], list[Any]], chunk: bytes) -> list[Any]:
    """Return the detections in a chunk of 16-bit samples."""
    if len(chunk) <= limits.INLINE_CHUNK_BYTES:
        return listener(chunk)
    return await asyncio.to_thread(listener, chunk)
