"""`seqwise listen`: a line for each time that the wake word is said."""

import os
import stat
import sys
from typing import Annotated, Any

from cyclopts import Parameter

from seqwise.cli.options import AsJson, Encoding, ModelPath, Threads, Threshold
from seqwise.core.results import to_json
from seqwise.io.audio.live import from_microphone, from_pipe
from seqwise.tasks.wake.listener import Detection
from seqwise.tasks.wake.model import WakeWord


def listen(
    model: ModelPath,
    /,
    *,
    threshold: Threshold = None,
    microphone: Annotated[str | None, Parameter(help="A device's number, or part of its name.")] = None,
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Listen for a wake word: to the microphone, or to raw 16 kHz 16-bit samples on standard input.

    For files, use `seqwise run`.
    """
    listener = WakeWord.load(model, threads=threads).stream(threshold=threshold)

    def show(detections: list[Detection]) -> None:
        for detection in detections:
            print(to_json(detection) if as_json else detection, flush=True)

    pipe: Any = sys.stdin and sys.stdin.buffer
    # A terminal is a device, and so is the /dev/null that a service is started with.
    is_piped = microphone is None and pipe and not stat.S_ISCHR(os.fstat(pipe.fileno()).st_mode)
    for chunk in from_pipe(pipe) if is_piped else from_microphone(microphone):
        show(listener(chunk))
    show(listener.finish())
