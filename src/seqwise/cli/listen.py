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

    if microphone is None and _input_is_piped():
        pipe: Any = sys.stdin.buffer
        chunks = from_pipe(pipe)
    else:
        chunks = from_microphone(microphone)
    for chunk in chunks:
        show(listener(chunk))
    show(listener.finish())


def _input_is_piped() -> bool:
    if sys.stdin is None:
        return False
    # A terminal is a device, and so is the /dev/null that a service is started with.
    is_device = stat.S_ISCHR(os.fstat(sys.stdin.buffer.fileno()).st_mode)
    return not is_device
