"""Who may use the server, and how much they may send."""

import contextlib
import hmac
import ipaddress
import socket
from collections.abc import Collection
from urllib.parse import parse_qs, urlsplit

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seqwise.server import limits

PAGE_PATHS = ("/", "/page.css", "/page.js", "/draw.js", "/sound.js", "/recorder.js")  # They say nothing of the models.


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    """A browser lets any site send requests here, and a site can point its own name at this machine.

    So `Origin` must be this server, and `Host` must be an address or a name that is known to mean it.
    """

    def __init__(self, app: ASGIApp, token: str | None, names: Collection[str]) -> None:
        own = [socket.gethostname(), f"{socket.gethostname()}.local"] if token else []
        self._app = app
        self._token = token and token.encode()
        self._names = {name.lower() for name in ("localhost", *own, *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        most = limits.UPLOAD_BYTES if headers.get(b"content-type", b"").startswith(b"multipart/") else limits.JSON_BYTES
        too_large = HTTPException(413, f"The request is over {most:,} bytes. Send less at a time.")
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > most:
                raise too_large
            return message

        is_too_large = int(headers.get(b"content-length", 0)) > most
        refusal = self._refusal(scope, headers) or (too_large if is_too_large else None)
        if refusal is None:
            await self._app(scope, counted, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)(scope, receive, send)
        return None

    def _refusal(self, scope: Scope, headers: dict[bytes, bytes]) -> HTTPException | None:
        host = headers.get(b"host", b"").lower()
        origin = headers.get(b"origin")
        if not self._is_own(host.decode("latin-1")):
            return HTTPException(403, "This server does not go by that host name. To add it, give --allow-host.")
        is_foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and scope["path"] != "/"
        if is_foreign or (origin is not None and origin.lower().partition(b"://")[2] != host):
            return HTTPException(403, "Pages of other sites may not use this server.")
        if self._token and scope["path"] not in ("/health", *PAGE_PATHS):
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scope["type"] == "websocket" and not scheme:  # A browser cannot add a header there.
                query = parse_qs(scope["query_string"].decode("latin-1"))
                scheme = b"bearer"
                given = query.get("token", [""])[0].encode()
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._token):
                return HTTPException(
                    401, "Send the header `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
                )
        return None

    def _is_own(self, host: str) -> bool:
        with contextlib.suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        return False
