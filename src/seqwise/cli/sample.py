"""`seqwise sample`: let a model write."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqwise.cli.options import AsJson, Encoding, Force, ModelPath, Threads
from seqwise.core.outputs import check_output, open_output
from seqwise.core.results import to_json
from seqwise.decoding.sampling import Sampling
from seqwise.errors import InputError
from seqwise.tasks import load
from seqwise.tasks.music.midi import TUNE_SUFFIXES

_MOST_TUNES = 10_000


def sample(
    model: ModelPath,
    /,
    *,
    count: Annotated[int, Parameter(alias="-n", help="How many samples.")] = 1,
    prefix: Annotated[
        str | None, Parameter(help="The text to go on from; or for music, the file.", allow_leading_hyphen=True)
    ] = None,
    output: Annotated[
        Path | None, Parameter(alias="-o", help="The file to write. Music goes to .mid or .json, numbered if several.")
    ] = None,
    force: Force = False,
    sampling: Annotated[Sampling, Parameter(name="*")] = Sampling(),
    as_json: AsJson = False,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Write text with an `lm` model, or a tune with a `music` model."""
    loaded = load(model, threads=threads)
    if not hasattr(loaded, "sample"):
        raise InputError(f"{model}: a `{loaded.task}` model does not write by itself. Use `seqwise run`.")
    if as_json:
        if output is not None:
            raise InputError("--json is printed. Leave out -o, and redirect it with >.")
        print(to_json({"results": loaded.sample(count, prefix=prefix or "", **vars(sampling))}))
        return
    if loaded.reads == "roll":
        inputs = [model, prefix] if prefix else [model]
        paths = _tune_paths(output, count, inputs, force) if output else []
        _write_tunes(loaded.stream(count, prefix=prefix, **vars(sampling)), paths, force)
        return
    separator = "\n\n" if loaded.is_running else "\n"
    pieces = _separated(loaded.stream(count, prefix=prefix or "", **vars(sampling)), separator)
    if output is None:
        for piece in pieces:
            print(piece, end="", flush=True)
        return
    check_output(output, [model], force=force)
    with open_output(output, force=force) as file:
        file.writelines(piece.encode(errors="replace") for piece in pieces)


def _separated(pieces: Iterable[tuple[int, str]], separator: str) -> Iterator[str]:
    """Yield the text of pieces that are numbered by sample, with a separator between samples."""
    current = 0
    for index, piece in pieces:
        yield separator * (index - current) + piece
        current = index
    yield "\n"


def _tune_paths(output: Path, count: int, inputs: list[Any], force: bool) -> list[Path]:
    if output.suffix.lower() not in TUNE_SUFFIXES or count > _MOST_TUNES:
        raise InputError(
            f"{output}: music is written to .mid or .json files, up to {_MOST_TUNES:,} of them. Change -o or -n."
        )
    numbered = [output.with_stem(f"{output.stem}-{number}") for number in range(1, count + 1)]
    paths = [output] if count == 1 else numbered
    for path in paths:
        check_output(path, inputs, force=force)
    return paths


def _write_tunes(tunes: Iterable[Any], paths: list[Path], force: bool) -> None:
    for index, tune in enumerate(tunes):
        if paths:
            tune.save(paths[index], force=force)
            seconds = 60 * tune.steps / tune.steps_per_beat / tune.tempo
            print(f"Saved {paths[index]}: {len(tune.notes):,} notes, {seconds:.0f} s.", file=sys.stderr)
        else:
            print(tune, flush=True)
