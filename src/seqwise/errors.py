"""The errors that users are meant to read. Each gives the place, what was found and what to do."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from seqwise.flags import for_caller

_MOST_FAULTS = 20


class _UserError(Exception):
    """An error whose message is written with flags, and names keywords instead when Python is the caller."""

    def __init__(self, message: str = "") -> None:
        super().__init__(for_caller(str(message)))


class InputError(_UserError, ValueError):
    """A file, an example or a setting cannot be used."""


class TrainingError(_UserError, RuntimeError):
    """Training could not finish. Any earlier model file is as it was."""


def missing_file(path: object) -> InputError:
    return InputError(f"{path}: No such file. Check the path, which in a table starts from the table's folder.")


def check_each(check: Callable[[Any], object], items: Iterable[Any]) -> None:
    """Name the faults of many files in one message, so that they can be mended in one go."""
    faults = []
    for item in items:
        try:
            check(item)
        except InputError as error:
            faults.append(str(error))
    raise_faults(faults)


def raise_faults(faults: list[str]) -> None:
    distinct = list(dict.fromkeys(faults))
    if distinct:
        raise InputError("\n".join(first_few(distinct, _MOST_FAULTS, "more files have faults.")))


def first_few(lines: list[str], most: int, rest: str) -> list[str]:
    """Return up to `most` lines, and then a line that says how many are left out."""
    if len(lines) <= most:
        return lines
    return [*lines[:most], f"{len(lines) - most:,} {rest}"]


@contextlib.contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Say which extra to install, if the import of an optional dependency fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'{purpose} needs the package {error.name}. In Seqwise\'s folder, run: pip install ".[{extra}]"'
        ) from None


def listed(labels: Sequence[str], most: int = 12) -> str:
    """Return the first labels with commas between, and how many more there are."""
    shown = ", ".join(labels[:most])
    if len(labels) <= most:
        return shown
    return f"{shown} and {len(labels) - most} more"
