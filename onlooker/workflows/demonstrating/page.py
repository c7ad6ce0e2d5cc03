"""The browser page of a live recording: a picture, a line of status, and buttons for the keys.

Its address holds a secret. Otherwise any site that is open in the browser could watch the camera.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import jinja2

from onlooker.perception.video import Image
from onlooker.workflows.listening import explaining_bad_address
from onlooker.workflows.secret_page import SecretPage, SecretRequest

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
    with explaining_bad_address("The preview", host, port):
        page = Page(host, port, keys, moves, press)
    with page.serving():
        yield page


class Page(SecretPage):
    def __init__(
        self,
        host: str,
        port: int,
        keys: Mapping[str, str],
        moves: Mapping[str, str],
        press: Callable[[str], None],
    ) -> None:
        super().__init__(host, port, _Request)
        self.keys, self.press = {*keys, *moves}, press
        template = (files(__package__) / "page.html.jinja").read_text("utf-8")
        self.html = jinja2.Template(template, autoescape=True).render(keys=keys, moves=moves)
        self.picture: Callable[[], Image] | None = None
        self.state: dict[str, Any] = {"status": "Starting.", "recording": False}

    def show(self, picture: Callable[[], Image], status: str, recording: bool) -> None:
        """The picture is drawn only if a browser asks for it."""
        self.picture, self.state = picture, {"status": status, "recording": recording}


class _Request(SecretRequest):
    server: Page

    def do_GET(self) -> None:
        page, name = self.server, self.name()
        if name == "":
            self.answer("text/html; charset=utf-8", page.html.encode())
        elif name == "state":
            self.answer("application/json", json.dumps(page.state).encode())
        elif name == "picture" and page.picture:
            self.answer_picture(page.picture(), _LONGEST_SIDE, quality=85)
        else:
            self.refuse_unknown()

    def do_POST(self) -> None:
        if (key := self.name()) and key in self.server.keys:
            self.server.press(key)
            self.answer("text/plain", b"")
        else:
            self.refuse_unknown()
