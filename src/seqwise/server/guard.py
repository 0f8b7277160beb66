"""Who may use the server, and how much they may send."""

import contextlib
import hmac
import ipaddress
import socket
from collections.abc import Collection
from urllib.parse import parse_qs, urlsplit

from starlette import status
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seqwise.server import limits

PAGE_PATHS = ("/", "/page.css", "/page.js", "/draw.js", "/sound.js", "/recorder.js")  # They say nothing of the models.
_PUBLIC_PATHS = ("/health", *PAGE_PATHS)


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    """Middleware that checks each request's host, origin, token and size.

    A browser lets any site send requests here, and a site can point its own name at this machine.
    So `Origin` must be this server, and `Host` must be an address or a name that is known to mean it.
    """

    def __init__(self, app: ASGIApp, token: str | None, names: Collection[str]) -> None:
        machine_names = [socket.gethostname(), f"{socket.gethostname()}.local"] if token else []
        self._app = app
        self._token = token.encode() if token else None
        self._names = {name.lower() for name in ("localhost", *machine_names, *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        headers = dict(scope["headers"])
        is_upload = headers.get(b"content-type", b"").startswith(b"multipart/")
        most_bytes = limits.UPLOAD_BYTES if is_upload else limits.JSON_BYTES
        declared_bytes = int(headers.get(b"content-length", 0))
        refusal = self._refusal(scope, headers)
        if refusal is None and declared_bytes > most_bytes:
            refusal = _too_large(most_bytes)
        if refusal is None:
            await self._app(scope, _limited(receive, most_bytes), send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": status.WS_1008_POLICY_VIOLATION})
        else:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await response(scope, receive, send)

    def _refusal(self, scope: Scope, headers: dict[bytes, bytes]) -> HTTPException | None:
        host = headers.get(b"host", b"").lower()
        origin = headers.get(b"origin")
        if not self._is_own(host.decode("latin-1")):
            return HTTPException(403, "This server does not go by that host name. To add it, give --allow-host.")
        is_from_other_site = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        has_other_origin = origin is not None and origin.lower().partition(b"://")[2] != host
        if has_other_origin or (is_from_other_site and scope["path"] != "/"):  # Other sites may link to the page.
            return HTTPException(403, "Pages of other sites may not use this server.")
        if self._token and scope["path"] not in _PUBLIC_PATHS:
            given = _bearer_token(scope, headers)
            if not hmac.compare_digest(given, self._token):
                return HTTPException(
                    401, "Send the header `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
                )
        return None

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in self._names:
                ipaddress.ip_address(name)  # Any address will do, since only a name can be pointed elsewhere.
        except ValueError:
            return False
        return True


def _bearer_token(scope: Scope, headers: dict[bytes, bytes]) -> bytes:
    """Return the token that a request carries, which is empty if there is none."""
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return token.strip()
    if scope["type"] == "websocket" and not scheme:  # A browser cannot add a header there.
        query = parse_qs(scope["query_string"].decode("latin-1"))
        return query.get("token", [""])[0].encode().strip()
    return b""


def _limited(receive: Receive, most_bytes: int) -> Receive:
    """Wrap `receive` to refuse a body that grows too large, whatever length it declared."""
    size = 0

    async def receive_limited() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most_bytes:
            raise _too_large(most_bytes)
        return message

    return receive_limited


def _too_large(most_bytes: int) -> HTTPException:
    return HTTPException(413, f"The request is over {most_bytes:,} bytes. Send less at a time.")
