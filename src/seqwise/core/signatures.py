"""Methods that take their keywords from a dataclass or another method, so that each keyword is written once.

Type checkers and editors follow the keywords through a `ParamSpec`, and `help` follows them through `__signature__`.
"""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from seqwise.core.evaluation import Evaluation
from seqwise.io.sources import Data
from seqwise.io.text import Source

Keywords = ParamSpec("Keywords")
Owner = TypeVar("Owner")
Returned = TypeVar("Returned")
Prefix_contra = TypeVar("Prefix_contra", contravariant=True)
Returned_co = TypeVar("Returned_co", covariant=True)


def check_keywords(given: Iterable[str], known: Collection[str], method: str) -> None:
    """Refuse a keyword that `method` does not take, and name the nearest that it does."""
    for keyword in given:
        if keyword in known:
            continue
        import difflib

        nearest = difflib.get_close_matches(keyword, known, n=1)
        remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"It takes: {', '.join(known)}."
        raise TypeError(f"{method}() got an unexpected keyword argument {keyword!r}. {remedy}")


def keywords_of(signature: inspect.Signature) -> list[str]:
    by_name = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return [name for name, parameter in signature.parameters.items() if parameter.kind in by_name and name != "self"]


def checking_keywords(method: Callable[Keywords, Returned]) -> Callable[Keywords, Returned]:
    """Make a method name the nearest keyword to a misspelt one."""
    signature = inspect.signature(method)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        return method
    known = keywords_of(signature)

    @functools.wraps(method)
    def checked(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Returned:
        check_keywords(keywords, known, method.__qualname__)
        return method(*arguments, **keywords)

    return checked


def signature_with_fields(function: Callable[..., Any], options: Callable[..., Any]) -> inspect.Signature:
    """Return a function's signature with the fields of the dataclass `options` in place of its `**keywords`."""
    signature = inspect.signature(function)
    own = [parameter for parameter in signature.parameters.values() if parameter.kind is not parameter.VAR_KEYWORD]
    return signature.replace(parameters=[*own, *inspect.signature(options).parameters.values()])


def evaluate_method(
    examine: Callable[Concatenate[Owner, Keywords], Evaluation],
) -> Callable[Concatenate[Owner, Keywords], dict[str, Any]]:
    """Return a model's `evaluate`, which takes what its `examine` takes and gives just the scores."""

    def evaluate(self: Any, /, *arguments: Keywords.args, **keywords: Keywords.kwargs) -> dict[str, Any]:
        return self.examine(*arguments, **keywords).scores

    signature = inspect.signature(examine).replace(return_annotation=dict[str, Any])
    vars(evaluate)["__signature__"] = signature
    evaluate.__module__ = examine.__module__
    evaluate.__qualname__ = examine.__qualname__.replace("examine", "evaluate")
    evaluate.__doc__ = f"Score the model on labelled data.\n\n{inspect.getdoc(examine) or ''}"
    return checking_keywords(evaluate)


class SamplingMethod(Protocol[Prefix_contra, Keywords, Returned_co]):
    """The type of `sample` and `stream`. A `ParamSpec` cannot follow `*`, so `prefix` looks positional here."""

    def __call__(
        self, n: int = 1, prefix: Prefix_contra = ..., *arguments: Keywords.args, **keywords: Keywords.kwargs
    ) -> Returned_co: ...


class _SamplingFunction(Protocol[Prefix_contra, Returned_co]):
    def __call__(_, self: Any, n: int = ..., *, prefix: Prefix_contra = ..., **options: Any) -> Returned_co: ...


class _SamplingDecorator(Protocol[Keywords]):
    def __call__(
        self, method: _SamplingFunction[Prefix_contra, Returned]
    ) -> SamplingMethod[Prefix_contra, Keywords, Returned]: ...


def sampling_method(options: Callable[Keywords, object]) -> _SamplingDecorator[Keywords]:
    """Declare that a method's `**options` are the fields of the dataclass `options`."""

    def decorate(method: Any) -> Any:
        method.__signature__ = signature_with_fields(method, options)
        return checking_keywords(method)

    return decorate


class _Examinable(Protocol[Keywords]):
    def examine(self, data: Data, *arguments: Keywords.args, **keywords: Keywords.kwargs) -> Evaluation: ...


class ReportFunction(Protocol):
    """The type of `seqwise.report`, which takes the keywords of the model's `evaluate`."""

    def __call__(
        self,
        model: _Examinable[Keywords],
        data: Data,
        path: Source,
        force: bool = False,
        *arguments: Keywords.args,
        **keywords: Keywords.kwargs,
    ) -> dict[str, Any]:
        """Evaluate `model` on `data`, write a page about it to `path`, and return the scores."""
