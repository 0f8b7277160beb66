"""Open a file of sound or video with FFmpeg."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqwise.io.integrity import checked_parts


@contextlib.contextmanager
def open_container(path: Path) -> Iterator[Any]:
    """Open the file as a stream, since FFmpeg would also follow playlists and addresses if given a name."""
    checked_parts(path)
    with path.open("rb") as file, open_stream(file) as container:
        yield container


def open_stream(file: Any, **options: str) -> Any:
    import av

    return av.open(file, "r", options={"protocol_whitelist": "none", **options}, metadata_errors="replace")
