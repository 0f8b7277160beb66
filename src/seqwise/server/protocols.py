"""Uvicorn, with deadlines. Its only timeout starts after an answer, and ends at the next byte."""

from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from seqwise.server import limits
from seqwise.server.connections import Connection, Connections


def http_server(app: ASGIApp, connections: Connections) -> uvicorn.Server:
    """Return a server whose HTTP and WebSocket connections are all kept in `connections`."""

    class Http(_Http):
        pool = connections

    class WebSocket(_WebSocket):
        pool = connections

    # Not `limit_concurrency`: it counts silent connections, and then refuses everyone else.
    config = uvicorn.Config(
        app,
        http=Http,
        ws=WebSocket,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws_max_size=limits.CHUNK_BYTES,
        timeout_graceful_shutdown=30,
    )
    return uvicorn.Server(config)


class _Http(HttpToolsProtocol):
    pool: Connections

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._connection = Connection(self.pool, transport, limits.REQUEST_SECONDS)
        self._unanswered = 0  # whole requests; -1 while the body of a refused one is still arriving

    def connection_lost(self, exc: Exception | None) -> None:
        self._connection.forget()
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._update_deadline(is_in_use=True)

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        if self._unanswered >= 0:
            self._connection.transferred(len(body))

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._unanswered += 1
        self._update_deadline(is_in_use=False)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._unanswered -= 1
        self._update_deadline(is_in_use=self.flow.write_paused)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._update_deadline(is_in_use=True)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._update_deadline(is_in_use=True)

    def handle_websocket_upgrade(self) -> None:
        self._connection.forget()
        super().handle_websocket_upgrade()

    def _update_deadline(self, *, is_in_use: bool) -> None:
        if self._unanswered > 0 and not self.flow.write_paused:
            self._connection.wait_for_server()
        else:
            self._connection.wait_for_client(is_in_use=is_in_use)


class _WebSocket(WebSocketsSansIOProtocol):
    pool: Connections

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._connection = Connection(self.pool, transport, limits.STREAM_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connection.forget()
        super().connection_lost(exc)

    async def receive(self) -> Any:
        """Restart the deadline on messages only, since a client's library answers pings even when it is idle."""
        message = await super().receive()
        if message["type"] == "websocket.receive":
            self._connection.wait_for_client(is_in_use=True)
        return message
