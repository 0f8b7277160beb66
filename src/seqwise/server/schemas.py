"""The types of requests and answers. Those of `predict` follow from each model's own."""

import inspect
from typing import Annotated, Any, get_args

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, create_model

from seqwise.core.model import Model
from seqwise.server import limits

Roll = list[list[Annotated[int, Field(ge=0, le=127)]]]

# A string is a path to the models that read files or rolls, so none ever reaches those.
ITEMS: dict[str, Any] = {
    "text": str,
    "series": list[list[float | None]] | list[float | None],
    "roll": Roll,
}
# The keywords of `predict` that a request may set. `lm` is not among them, since it names a file.
_OPTIONS: dict[str, Any] = {
    "tokenized": bool,
    "explain": bool,
    "attention": bool,
    "beam": Annotated[int, Field(ge=1, le=limits.BEAM)],
    "alternatives": Annotated[int, Field(ge=0, le=limits.BEAM)],
    "alpha": Annotated[float, Field(ge=0, le=1)],
    "threshold": Annotated[float, Field(gt=0, lt=1)],
}

Word = Annotated[str, Field(max_length=200)]
Neighbours = Annotated[int, Field(ge=1, le=limits.NEIGHBOURS)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=limits.CHARACTERS)


class SampleRequest(Request):
    n: Annotated[int, Field(ge=1, le=limits.SAMPLES)] = 1
    length: Annotated[int, Field(ge=1, le=limits.SAMPLE_LENGTH)] | None = None
    temperature: float = 1.0
    top_k: int | None = None
    top_p: float = 1.0
    seed: int | None = None


class TextSampleRequest(SampleRequest):
    prefix: Annotated[str, Field(max_length=10 * limits.SAMPLE_LENGTH)] = ""


class TuneSampleRequest(SampleRequest):
    prefix: Annotated[Roll, Field(max_length=limits.SAMPLE_LENGTH)] = []


class SimilarRequest(Request):
    word: Word
    count: Neighbours = 10


class AnalogyRequest(Request):
    """`a` is to `b` as `c` is to what?"""

    a: Word
    b: Word
    c: Word
    count: Neighbours = 10


class Neighbour(BaseModel):
    word: str
    similarity: float


class Tune(BaseModel):
    notes: list[tuple[int, int, int]] = Field(description="The start, end and pitch of each")
    steps: int
    steps_per_beat: int
    tempo: float


class Served(BaseModel):
    name: str
    task: str
    reads: str


class Problem(BaseModel):
    detail: str


def predict_request(model: Model[Any]) -> type[Request]:
    """Return the type of a request to `predict`, with those options that this model takes."""
    keywords = inspect.signature(model.predict).parameters
    fields: dict[str, Any] = {name: (kind | None, None) for name, kind in _OPTIONS.items() if name in keywords}
    if model.reads in ITEMS:
        item = ITEMS[model.reads]
        fields["inputs"] = Annotated[list[item], Field(max_length=limits.ITEMS)]  # type: ignore[valid-type]
    else:
        fields["files"] = Annotated[list[UploadFile], Field(max_length=limits.FILES)]
    return create_model(f"{model.task.title()}{model.reads.title()}Request", __base__=Request, **fields)


def answer_of(result: Any) -> type[BaseModel]:
    """Return the type of an answer that lists results of this type."""
    return create_model(f"{result.__name__.title()}Results", results=list[result])


def result_of(model: Model[Any]) -> Any:
    """Return the type of a model's results: the `Result` in its base class, `Model[Result]`."""
    return get_args(type(model).__orig_bases__[0])[0]  # type: ignore[attr-defined]
