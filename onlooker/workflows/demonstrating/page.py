"""The browser page of a live recording: a picture, a line of status, and buttons for the keys.

Its address holds a secret. Otherwise any site that is open in the browser could watch the camera.
"""

from __future__ import annotations

import json
import secrets
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from io import BytesIO
from socketserver import ThreadingTCPServer
from typing import Any

import jinja2
import PIL.Image

from onlooker.core.errors import OnlookerError
from onlooker.perception.video import Image

_MAX_PORT = 65535
_LONGEST_SIDE = 1280


@contextmanager
def served_page(
    host: str,
    port: int,
    keys: Mapping[str, str],
    moves: Mapping[str, str],
    press: Callable[[str], None],
) -> Iterator[Page]:
    """`moves` are the keys that repeat while they are held."""
    if not 0 <= port <= _MAX_PORT:
        raise OnlookerError(f"--port is {port}. Choose one from 0 (any) to {_MAX_PORT}.")
    try:
        page = Page(host, port, keys, moves, press)
    except (OSError, TypeError) as error:
        raise OnlookerError(
            f"The preview cannot listen on {host}:{port} ({error}). Choose another --port or "
            "--host."
        ) from error
    with page:
        threading.Thread(target=page.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield page
        finally:
            page.shutdown()


class Page(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(
        self,
        host: str,
        port: int,
        keys: Mapping[str, str],
        moves: Mapping[str, str],
        press: Callable[[str], None],
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Request)
        self.secret, self.keys, self.press = secrets.token_hex(8), {*keys, *moves}, press
        name = f"[{host}]" if ":" in host else host
        self.address = f"http://{name}:{self.server_address[1]}/{self.secret}/"
        template = (files(__package__) / "page.html.jinja").read_text("utf-8")
        self.html = jinja2.Template(template, autoescape=True).render(keys=keys, moves=moves)
        self.picture: Callable[[], Image] | None = None
        self.state: dict[str, Any] = {"status": "Starting.", "recording": False}

    def show(self, picture: Callable[[], Image], status: str, recording: bool) -> None:
        """The picture is drawn only if a browser asks for it."""
        self.picture, self.state = picture, {"status": status, "recording": recording}

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # A tab has been closed.
            super().handle_error(request, client_address)


class _Request(BaseHTTPRequestHandler):
    server: Page
    timeout = 10

    def do_GET(self) -> None:
        page, name = self.server, self._name()
        if name == "":
            self._answer("text/html; charset=utf-8", page.html.encode())
        elif name == "state":
            self._answer("application/json", json.dumps(page.state).encode())
        elif name == "picture" and page.picture:
            picture, encoded = PIL.Image.fromarray(page.picture()), BytesIO()
            picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            picture.save(encoded, "JPEG", quality=85)
            self._answer("image/jpeg", encoded.getvalue())
        else:
            self.send_error(HTTPStatus.NOT_FOUND, explain="Open the whole address that was printed")

    def do_POST(self) -> None:
        if (key := self._name()) and key in self.server.keys:
            self.server.press(key)
            self._answer("text/plain", b"")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests come many times a second."""

    def _name(self) -> str | None:
        secret, slash, name = self.path.removeprefix("/").partition("/")
        known = secrets.compare_digest(secret.encode(), self.server.secret.encode())
        return name if known and slash else None

    def _answer(self, kind: str, content: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)
