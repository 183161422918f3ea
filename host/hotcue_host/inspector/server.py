"""HTTP on a thread of its own, which never touches the game: it only leaves jobs on the desk."""

from __future__ import annotations

import asyncio
import inspect
import json
import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from uvicorn.protocols.http.h11_impl import H11Protocol

from ..errors import HotcueError, suggest
from .desk import Conflict, Desk, Job

Calls = Mapping[str, Callable[..., Any]]
"""By method and name, as in "GET state"."""
PATIENCE = 5.0
MOST_BYTES = 256 * 1024
MOST_CLIENTS = 32
MOST_JOBS = 64
#: How much of the interpreter's time the server may take, once it has used up a burst of `_BURST` seconds.
_SHARE, _BURST = 0.04, 0.1
_OF_THE_CLOCK = ("POST time", "POST step", "POST rewind", "POST loop")
_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class Server:
    def __init__(self, port: int, calls: Calls, desk: Desk) -> None:
        self._calls, self._desk, self._token = calls, desk, secrets.token_urlsafe(18)
        files = (path for path in _PAGE.rglob("*") if path.suffix in _TYPES)
        self._files = {path.relative_to(_PAGE).as_posix(): path for path in files}
        self._signature = cache(_signature)
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            cause = f"the inspector cannot use port {port} ({error}). Give another, or True for any free one."
            raise HotcueError(cause) from None
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/{self._token}/"
        app = Starlette(routes=[Route("/{path:path}", self._respond, methods=["GET", "POST"])])
        options: dict[str, Any] = {"ws": "none", "lifespan": "off", "proxy_headers": False, "backlog": 128}
        self._uvicorn = _Uvicorn(uvicorn.Config(app, http=_protocol(), log_config=None, **options))
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._uvicorn.serve([listener])), name="hotcue-inspector", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        if not self._uvicorn.stop.done():
            self._uvicorn.stop.set_result(None)
        self._thread.join(PATIENCE)

    async def _respond(self, request: Request) -> Response:
        try:
            path = self._admit(request)
            if path.startswith("api/"):
                return await self._call(request, f"{request.method} {path[4:]}")
            if file := self._files.get(path or "index.html"):
                return Response(file.read_bytes(), headers=_HEADERS, media_type=_TYPES[file.suffix])
            raise HTTPException(404, "there is no such page")
        except HTTPException as refusal:
            return _json({"error": refusal.detail}, refusal.status_code)

    def _admit(self, request: Request) -> str:
        """The rest of the path. Checking Host defeats a name that another page has pointed at loopback."""
        host = request.headers.get("host", "")
        if host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            raise HTTPException(403, "the inspector answers only as 127.0.0.1 or localhost")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            raise HTTPException(403, "another web page may not use the inspector")
        token, slash, path = str(request.path_params["path"]).partition("/")
        if not (secrets.compare_digest(token.encode(errors="replace"), self._token.encode()) and slash):
            raise HTTPException(403, "open the whole address that the game printed; it is new in each run")
        return path

    async def _call(self, request: Request, name: str) -> Response:
        if name not in self._calls:
            raise HTTPException(404, f"there is no call {name[:80]!r}. {suggest(name[:80], self._calls)}")
        try:
            async with asyncio.timeout(PATIENCE):
                given = await _body(request) if request.method == "POST" else dict(request.query_params)
            work = partial(self._calls[name], **self._arguments(self._calls[name], given))
        except (TypeError, ValueError, RecursionError, TimeoutError, ClientDisconnect) as error:
            raise HTTPException(400, f"bad request: {str(error) or 'it did not arrive whole'}") from None
        if len(self._desk.jobs) >= MOST_JOBS:
            raise HTTPException(503, "the game is not ticking, or has too many requests to answer")
        self._desk.jobs.append(job := Job(work, request.method == "POST" and name not in _OF_THE_CLOCK))
        answer = asyncio.wrap_future(job.answer)
        deadline = time.monotonic() + PATIENCE
        while (await asyncio.wait([answer], timeout=0.1))[1]:
            # Each letter typed into a search box drops the search before it.
            job.abandoned = request.method == "GET" and await request.is_disconnected()
            if job.abandoned or (time.monotonic() > deadline and job.answer.cancel()):
                raise HTTPException(503, "the game is not ticking, so nothing was done")
        try:
            response = _json(await answer or {})
        except HotcueError as error:
            raise HTTPException(409 if isinstance(error, Conflict) else 422, str(error)) from None
        response.headers["server-timing"] = f"game;dur={job.seconds * 1000:.3f}"
        return response

    def _arguments(self, call: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
        """A call's signature is its schema."""
        signature, types = self._signature(call)
        signature.bind(**given)
        for name, value in given.items():
            try:
                given[name] = msgspec.convert(value, types[name], strict=False)
            except msgspec.ValidationError as error:
                raise ValueError(f"{name}: {error}") from None
        return given


def _signature(call: Callable[..., Any]) -> tuple[inspect.Signature, dict[str, Any]]:
    return inspect.signature(call), get_type_hints(call, include_extras=True)


async def _body(request: Request) -> dict[str, Any]:
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "send Content-Type: application/json")
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MOST_BYTES:
            raise HTTPException(413, f"a request may have at most {MOST_BYTES >> 10} kB")
    return msgspec.json.decode(body or b"{}", type=dict[str, Any])


def _json(content: object, status: int = 200) -> Response:
    # Unlike msgspec, this takes half of a surrogate pair, which any name from a mod may hold.
    return Response(json.dumps(content, separators=(",", ":")), status, _HEADERS, "application/json")


class _Uvicorn(uvicorn.Server):
    """Sleeps until it is stopped, and then waits for no client."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stop: Future[None] = Future()

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self.stop)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)


def _protocol() -> type[H11Protocol]:
    """Whatever clients do, they hold few of the game's file descriptors and little of its time."""
    clients: dict[H11Protocol, None] = {}
    credit, used, then = _BURST, 0.0, time.monotonic()
    quiet = logging.Logger("hotcue.inspector.http", logging.CRITICAL)

    def ration() -> None:
        nonlocal credit, used, then
        now, cpu = time.monotonic(), time.thread_time()
        credit = min(_BURST, credit + (now - then) * _SHARE) - (cpu - used)
        used, then = cpu, now
        if credit < 0:
            time.sleep(min(-credit / _SHARE, 0.25))  # Stopping the whole loop is the point.

    class Protocol(H11Protocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            self.logger, self.access_log = quiet, False  # The log would hold the token, and could be flooded.
            super().connection_made(transport)
            clients[self] = None
            if len(clients) > MOST_CLIENTS:
                del clients[quietest := next(iter(clients))]
                quietest.transport.abort()
            ration()

        def handle_events(self) -> None:
            if self in clients:
                clients[self] = clients.pop(self)
            ration()
            super().handle_events()

        def connection_lost(self, exc: Exception | None) -> None:
            clients.pop(self, None)
            super().connection_lost(exc)

    return Protocol
