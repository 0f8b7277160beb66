"""The web application: every model's routes, the page, and how failures are reported."""

from collections.abc import Collection, Mapping
from importlib.metadata import version
from importlib.resources import files
from mimetypes import guess_type
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from seqwise.errors import InputError
from seqwise.flags import with_keywords
from seqwise.server import schemas
from seqwise.server.batching import BusyError
from seqwise.server.guard import PAGE_PATHS, Guard
from seqwise.server.routes import ModelRoutes
from seqwise.server.scheduling import ClientLeftError
from seqwise.server.streams import Streams

_LONGEST_MESSAGE = 2000  # characters
_MOST_FAULTS = 3  # described in one message
_HINTS = {"body": " Send `Content-Type: application/json`.", "files": " Send a multipart form."}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    422: {"model": schemas.Problem, "description": "The input cannot be used"},
    503: {"model": schemas.Problem, "description": "Too many requests are waiting"},
}


def create_app(
    models: Mapping[str, Any], *, token: str | None = None, hosts: Collection[str] = (), **speech_options: Any
) -> FastAPI:
    """Return an application that serves each model under its name.

    `hosts` are other names that the server goes by. `speech_options` are keywords of `Transcriber.predict`.
    """
    # FastAPI's own pages of documentation fetch their scripts from elsewhere.
    app = FastAPI(title="Seqwise", version=version("seqwise"), docs_url=None, redoc_url=None, redirect_slashes=False)
    streams = Streams()
    for name, model in models.items():
        fixed_options = speech_options if model.task == "transcribe" else {}
        routes = ModelRoutes(model, fixed_options, streams)
        app.include_router(routes.router, prefix=f"/models/{name}", tags=[name], responses=_PROBLEMS)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/models")
    async def list_models() -> list[schemas.Served]:
        return [schemas.Served(name=name, task=model.task, reads=model.reads) for name, model in models.items()]

    for path in PAGE_PATHS:
        app.add_route(path, _page_file)
    app.add_exception_handler(InputError, _bad_input)
    app.add_exception_handler(RequestValidationError, _bad_input)
    app.add_exception_handler(BusyError, _busy)
    app.add_exception_handler(ClientLeftError, _client_left)
    app.add_middleware(Guard, token=token, names=hosts)
    return app


async def _page_file(request: Request) -> Response:
    name = request.scope["path"].rpartition("/")[2] or "index.html"
    kind = "text/javascript" if name.endswith(".js") else guess_type(name)[0]  # Windows may call it plain text.
    content = files(__package__).joinpath("page", name).read_bytes()
    return Response(content, headers=_PAGE_HEADERS, media_type=kind)


async def _bad_input(request: Request, error: Exception) -> Response:
    message = _describe(error)[:_LONGEST_MESSAGE]
    encodable = message.encode(errors="replace").decode()
    return JSONResponse({"detail": encodable}, 422)


def _describe(error: Exception) -> str:
    """Describe bad input in the request's terms. FastAPI's own message would send the input back whole."""
    if not isinstance(error, RequestValidationError):
        return with_keywords(str(error))
    sentences = []
    for fault in error.errors()[:_MOST_FAULTS]:
        field = ".".join(map(str, fault["loc"][1:])) or "body"
        sentences.append(f"{field}: {fault['msg']}.{_HINTS.get(field, '')}")
    return " ".join(sentences)


async def _busy(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": "Too many requests are waiting. Try again shortly."}, 503, {"Retry-After": "1"})


async def _client_left(request: Request, error: Exception) -> Response:
    return Response(status_code=499)  # Nobody reads it.
