"""The errors that users are meant to read. Each gives the place, what was found and what to do."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

_MOST_FAULTS = 20


class InputError(ValueError):
    """A file, an example or a setting cannot be used."""


class TrainingError(RuntimeError):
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
    if faults := list(dict.fromkeys(faults)):
        raise InputError("\n".join(first_few(faults, _MOST_FAULTS, "more files have faults.")))


def first_few(lines: list[str], most: int, rest: str) -> list[str]:
    """Up to `most` lines, and then how many are left out."""
    return lines if len(lines) <= most else [*lines[:most], f"{len(lines) - most:,} {rest}"]


@contextlib.contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'{purpose} needs the package {error.name}. In Seqwise\'s folder, run: pip install ".[{extra}]"'
        ) from None


def listed(labels: Sequence[str], most: int = 12) -> str:
    return ", ".join(labels[:most]) + f" and {len(labels) - most} more" * (len(labels) > most)
