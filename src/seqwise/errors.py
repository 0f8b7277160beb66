"""The errors that users are meant to read. Each gives the place, what was found and what to do."""

import contextlib
from collections.abc import Iterator


class InputError(ValueError):
    """A file, an example or a setting cannot be used."""


class TrainingError(RuntimeError):
    """Training could not finish. Any earlier model file is as it was."""


@contextlib.contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'{purpose} needs the package {error.name}. In Seqwise\'s folder, run: pip install ".[{extra}]"'
        ) from None
