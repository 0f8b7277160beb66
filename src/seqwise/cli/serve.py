"""`seqwise serve`: models behind an HTTP API and a page, or behind Home Assistant's protocol."""

import asyncio
import contextlib
import gc
import ipaddress
import logging
import re
import socket
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from seqwise.cli.options import Encoding, Lm, LmWeight, Threads
from seqwise.errors import InputError, needing_extra
from seqwise.server.connections import reserve_connections
from seqwise.tasks import load

_SHORTEST_TOKEN = 16
_HTTP_PORT = 8000
_WYOMING_PORT = 10400


def serve(
    models: Annotated[list[Path], Parameter(help="Model files. Each is served under its file's name.")],
    /,
    *,
    host: Annotated[str, Parameter(help="The address to listen on. 0.0.0.0 is every one.")] = "127.0.0.1",
    port: Annotated[int | None, Parameter(help="8000 by default, or 10400 with --wyoming. 0 is any free one.")] = None,
    token: Annotated[
        str | None, Parameter(help="What clients must send. Needed beyond loopback.", env_var="SEQWISE_TOKEN")
    ] = None,
    allow_host: Annotated[list[str] | None, Parameter(help="Another name of this server, such as a proxy's.")] = None,
    wyoming: Annotated[bool, Parameter(help="Serve wake words and speech to Home Assistant, and not HTTP.")] = False,
    allow_client: Annotated[
        list[str] | None, Parameter(help="--wyoming: an address or network to answer. Needed beyond loopback.")
    ] = None,
    language: Annotated[list[str] | None, Parameter(help="--wyoming: the models' language. `en` by default.")] = None,
    lm: Lm = None,
    lm_weight: LmWeight = None,
    threads: Threads = None,
    encoding: Encoding = None,
) -> None:
    """Serve models: a JSON API and a page to try them, or with --wyoming, services for Home Assistant."""
    with needing_extra("serve", "Serving"):
        from seqwise.server.guard import is_loopback

    flags_of_other_protocol = [allow_host] if wyoming else [allow_client, language]
    if any(flags_of_other_protocol):
        raise InputError("--allow-client and --language go with --wyoming, and --allow-host goes without it.")
    if wyoming and not is_loopback(host) and not allow_client:
        raise InputError("Wyoming has no token. Beyond loopback, list who may connect: --allow-client 192.168.1.20.")
    needs_token = not wyoming and (token is not None or bool(allow_host) or not is_loopback(host))
    if needs_token and len(token or "") < _SHORTEST_TOKEN:
        raise InputError(
            f"Serving to other machines needs a token of {_SHORTEST_TOKEN} characters or more. "
            "Set SEQWISE_TOKEN, or give --token."
        )
    try:
        clients = [ipaddress.ip_network(client, strict=False) for client in allow_client or ()]
    except ValueError as error:
        raise InputError(f"--allow-client: {error}. Give one such as 192.168.1.20 or 192.168.1.0/24.") from None

    loaded = _load_models(models, threads, encoding)
    speech = _speech_options(loaded, lm, lm_weight)
    if port is None:
        port = _WYOMING_PORT if wyoming else _HTTP_PORT
    with _listen(host, port) as listener:
        if wyoming:
            from seqwise.server.wyoming import Service

            _serve_wyoming(Service(loaded, clients, language or ["en"], **speech), listener)
        else:
            from seqwise.server.app import create_app

            hosts = [host, *(allow_host or ())]
            _serve_http(create_app(loaded, token=token, hosts=hosts, **speech), listener)


def _load_models(paths: list[Path], threads: int | None, encoding: str | None) -> dict[str, Any]:
    models: dict[str, Any] = {}
    for path in paths:
        name = re.sub(r"[^\w.-]+", "-", path.stem).strip(".") or "model"
        if name in models:
            raise InputError(f"{path}: another model would also be served as {name!r}. Rename one.")
        models[name] = load(path, threads=threads, encoding=encoding)
    return models


def _speech_options(models: dict[str, Any], lm: Path | None, lm_weight: float | None) -> dict[str, Any]:
    """Return the decoding options for `transcribe` models, having tried them on each."""
    options: dict[str, Any] = {}
    if lm is not None:
        options["lm"] = load(lm)  # Now, so that the process for long requests gets this very model.
    if lm_weight is not None:
        options["lm_weight"] = lm_weight
    transcribers = [model for model in models.values() if model.task == "transcribe"]
    for model in transcribers:
        model.predict([], **options)  # A language model that does not fit is refused now, and one that does is loaded.
    if options and not transcribers:
        raise InputError("--lm helps a `transcribe` model, but none is served. Leave it out.")
    return options


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error}). Change --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Each connection inherits it.
    return listener


def _announce(scheme: str, listener: socket.socket) -> None:
    host, port, *_ = listener.getsockname()
    if ":" in host:  # IPv6
        host = f"[{host}]"
    print(f"Serving at {scheme}://{host}:{port}  Ctrl-C stops.", file=sys.stderr)
    logging.getLogger("seqwise").setLevel(logging.ERROR)  # Warnings quote the clients' text.
    logging.getLogger("seqwise.server").setLevel(logging.INFO)
    gc.freeze()  # Vocabularies would be searched in every full collection.


def _serve_http(app: Any, listener: socket.socket) -> None:
    from seqwise.server.protocols import http_server

    server = http_server(app, reserve_connections())
    _announce("http", listener)
    with contextlib.suppress(KeyboardInterrupt):
        server.run([listener])


def _serve_wyoming(service: Any, listener: socket.socket) -> None:
    from uvicorn.loops.auto import auto_loop_factory

    connections = reserve_connections()
    _announce("tcp", listener)
    # asyncio's own loop accepts a whole burst before any can be closed, and then runs out of files.
    with contextlib.suppress(KeyboardInterrupt), asyncio.Runner(loop_factory=auto_loop_factory()) as runner:
        runner.run(service.serve(listener, connections))
