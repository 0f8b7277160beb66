"""Flags that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqwise.errors import InputError
from seqwise.flags import flag

ModelPath = Annotated[Path, Parameter(help="A model file.")]
VectorsPath = Annotated[Path, Parameter(help="An `embed` model, or a word2vec or GloVe file.")]
VectorsOutput = Annotated[
    Path, Parameter(alias="-o", help="The file to write: .vec or .txt for text, .bin for binary, or else a model.")
]
IdColumn = Annotated[str | None, Parameter(help="Time series: the column that says which series a row belongs to.")]
Lm = Annotated[Path | None, Parameter(help="Speech: a language model that helps to choose the words.")]
LmWeight = Annotated[float | None, Parameter(help="How much --lm counts beside the sound. 0.5 by default.")]
Threshold = Annotated[
    float | None, Parameter(help="Wake words: the confidence that counts. The model's own by default.")
]
Force = Annotated[bool, Parameter(help="Replace a file that Seqwise did not write.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON.")]
Threads = Annotated[int | None, Parameter(help="How many cores to use. All of them by default.")]
Encoding = Annotated[str | None, Parameter(help="The text's encoding. For files it is detected by default.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SearchFlags:
    """How `run` and `eval` come to an answer."""

    beam: int | None = None
    """How many outputs the search keeps going, from 1 to 3,000. For text, 5 by default."""
    alpha: float | None = None
    """Rank outputs by log probability over length to this power. 1 by default."""
    lm: Lm = None
    lm_weight: LmWeight = None
    threshold: Threshold = None


def accepted_by(method: Callable[..., Any], task: str, **options: Any) -> dict[str, Any]:
    """Return the options that were given, and refuse any that this task's method does not take."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    unknown = given.keys() - inspect.signature(method).parameters.keys()
    if unknown:
        raise InputError(f"{flag(min(unknown))} does not apply to a `{task}` model. Leave it out.")
    return given
