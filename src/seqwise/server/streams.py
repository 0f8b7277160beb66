"""Live sound, whether it comes over a WebSocket or from Home Assistant."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from seqwise.server import limits


class Streams:
    """The live streams that are being listened to. Only sound takes a place, and a pause gives it up."""

    def __init__(self) -> None:
        self._last_heard: dict[object, float] = {}

    def admit(self, stream: object) -> bool:
        """Whether there is room for this stream's next chunk."""
        now = time.monotonic()
        if stream not in self._last_heard and len(self._last_heard) >= limits.STREAMS:
            quietest = min(self._last_heard, key=self._last_heard.__getitem__)
            if now - self._last_heard[quietest] < limits.PAUSE_SECONDS:
                return False
            self.remove(quietest)
        self._last_heard[stream] = now
        return True

    def remove(self, stream: object) -> None:
        self._last_heard.pop(stream, None)


async def hear(listener: Callable[[bytes], list[Any]], chunk: bytes) -> list[Any]:
    """The detections in a chunk of 16-bit samples."""
    if len(chunk) <= limits.INLINE_CHUNK_BYTES:
        return listener(chunk)
    return await asyncio.to_thread(listener, chunk)
