"""Serves a page to a browser. Its address holds a secret, so that no other site can read it."""

from __future__ import annotations

import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from io import BytesIO
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import PIL.Image

from onlooker.workflows.listening import address_family, url_of


class SecretPage(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, request: type[SecretRequest]) -> None:
        self.address_family = address_family(host)
        super().__init__((host, port), request)
        self.secret = secrets.token_hex(16)
        self.address = f"{url_of(host, self.server_address[1])}/{self.secret}/"

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self:
            threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # A tab has been closed.
            super().handle_error(request, client_address)


class SecretRequest(BaseHTTPRequestHandler):
    server: SecretPage
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are no news to the user."""

    def name(self) -> str | None:
        """What follows the secret in the address, or None if the secret is wrong."""
        secret, slash, name = urlsplit(self.path).path.removeprefix("/").partition("/")
        known = secrets.compare_digest(secret.encode(), self.server.secret.encode())
        return name if known and slash else None

    def answer(self, kind: str, content: bytes, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(content)

    def answer_picture(self, image: np.ndarray, longest_side: int, quality: int) -> None:
        picture, encoded = PIL.Image.fromarray(image), BytesIO()
        picture.thumbnail((longest_side, longest_side))
        picture.save(encoded, "JPEG", quality=quality)
        self.answer("image/jpeg", encoded.getvalue())

    def refuse(self, status: HTTPStatus, reason: str) -> None:
        self.answer("text/plain; charset=utf-8", reason.encode(errors="replace"), status)

    def refuse_unknown(self) -> None:
        self.refuse(HTTPStatus.NOT_FOUND, "Open the whole address that was printed.")
