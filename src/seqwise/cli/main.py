"""The list of commands, and how failures reach the user."""

import contextlib
import io
import logging
import os
import re
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from seqwise.errors import InputError, TrainingError
from seqwise.flags import naming_flags

# PyTorch and ONNX Runtime raise errors of their own.
_OUT_OF_MEMORY = re.compile("can't allocate memory|not enough memory|out of memory|Failed to allocate|bad_alloc")

_FAILED = 1
_BAD_INPUT = 2
_INTERRUPTED = 130  # as a shell reports SIGINT
_BROKEN_PIPE = 141  # as a shell reports SIGPIPE


def _version() -> str:
    from importlib.metadata import version

    return version("seqwise")


app = App(
    name="seqwise",
    help="Train small recurrent sequence models on your own data, and run them anywhere.",
    version=_version,
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
    result_action="return_none",
)
# Each command is imported only when it runs.
app.command("seqwise.cli.train:app", name="train", help="Train a model.", sort_key=1)
app.command("seqwise.cli.run:run", name="run", help="Apply a model.", sort_key=2)
app.command("seqwise.cli.evaluate:evaluate", name="eval", help="Score a model on labelled data.", sort_key=3)
app.command("seqwise.cli.info:info", name="info", help="Describe a model.", sort_key=4)
app.command("seqwise.cli.sample:sample", name="sample", help="Let a model write text or music.", sort_key=5)
app.command("seqwise.cli.vectors:app", name="vectors", help="Query, map, debias and convert word vectors.", sort_key=6)
app.command("seqwise.cli.listen:listen", name="listen", help="Listen for a wake word.", sort_key=7)
app.command("seqwise.cli.serve:serve", name="serve", help="Serve models over HTTP, or to Home Assistant.", sort_key=8)
app.command("seqwise.cli.export:export", name="export", help="Write ONNX files for other runtimes.", sort_key=9)
app.command("seqwise.cli.demo:demo", name="demo", help="Train and run a model, with no data of your own.", sort_key=10)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # Looked up now, so that a progress bar can redirect it.


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and turn each expected failure into a message and an exit status."""
    _configure_stdout()
    logger = logging.getLogger("seqwise")
    handler = _StderrHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with naming_flags():
            _check_background(sys.argv[1:] if arguments is None else arguments)
            app(arguments)
        sys.stdout.flush()
    except CycloptsError as error:
        error.verbose = False
        _fail(f"{error} Add --help to see the options.", _BAD_INPUT)
    except InputError as error:
        _fail(str(error), _BAD_INPUT)
    except TrainingError as error:
        _fail(str(error), _FAILED)
    except KeyboardInterrupt as interrupt:
        _fail(str(interrupt) or "Interrupted.", _INTERRUPTED)
    except BrokenPipeError:  # The reader, such as `head`, has all it wants.
        _discard_output()
        sys.exit(_BROKEN_PIPE)
    except OSError as error:
        if error.filename is None:
            _discard_output()
        _fail(f"{error.filename or 'The output'}: {error.strerror}.", _FAILED)
    except Exception as error:
        is_out_of_memory = isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)) is not None
        if not is_out_of_memory:
            raise
        _fail(
            "The memory ran out. Give less data at a time; or in training, lower --hidden or --batch-tokens.", _FAILED
        )
    finally:
        logger.removeHandler(handler)


def _configure_stdout() -> None:
    is_unbuffered = isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase)
    if is_unbuffered:
        # Under PYTHONUNBUFFERED, Python drops whatever a write leaves over, as on a full disk.
        sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def _check_background(arguments: Sequence[str]) -> None:
    """Refuse `--background noise/*`: the first file would be background, and the rest recordings of the phrase."""
    for flag, following in zip(arguments, arguments[2:], strict=False):
        if flag == "--background" and not following.startswith("-"):
            raise InputError(
                f"{following}: this follows --background, which takes one file, folder or table. "
                "If it is background, give its folder or repeat the flag. If not, put it before the flags."
            )


def _discard_output() -> None:
    """Drop unwritten output, or Python would try to write it again as it exits, and report that failure too."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> None:
    print(message, file=sys.stderr)
    sys.exit(status)
