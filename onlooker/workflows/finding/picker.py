"""A page on which to click on things, or draw boxes round them.

It listens on loopback only, and its address holds a secret, so no other site can read the frames.
"""

from __future__ import annotations

import json
import secrets
import sys
import threading
import webbrowser
from collections.abc import Callable, Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from io import BytesIO
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import jinja2
import PIL.Image

from onlooker.core.errors import OnlookerError
from onlooker.perception.names import MAX_OBJECTS
from onlooker.perception.pointing import frame_at
from onlooker.perception.prompts import Prompt, episode_number
from onlooker.perception.store import Episode

_LOOPBACK = "127.0.0.1"
_MAX_REQUEST_BYTES = 65536
_LONGEST_SIDE = 1600


def show_address(address: str) -> None:
    print(f"Point at the objects on {address}", file=sys.stderr, flush=True)
    try:
        browser = webbrowser.get()
    except webbrowser.Error:
        return
    if type(browser) is not webbrowser.GenericBrowser:  # That kind takes over the terminal.
        browser.open(address)


def pick_prompts(
    episodes: Sequence[Episode], names: Sequence[str], show: Callable[[str], None] = show_address
) -> list[Prompt]:
    """Serve the page until Done is pressed on it. `names` are offered for what is picked."""
    with _Picker(episodes, names) as picker:
        threading.Thread(target=picker.serve_forever, args=(0.1,), daemon=True).start()
        try:
            show(f"http://{_LOOPBACK}:{picker.server_port}/{picker.secret}/")
            picker.done.wait()
        finally:
            picker.shutdown()
    return picker.prompts


class _Picker(ThreadingHTTPServer):
    def __init__(self, episodes: Sequence[Episode], names: Sequence[str]) -> None:
        super().__init__((_LOOPBACK, 0), _Request)
        self.secret = secrets.token_hex(16)
        self.episodes = {episode_number(episode): episode for episode in episodes}
        self.prompts: list[Prompt] = []
        self.done = threading.Event()
        listed = [
            {
                "number": number,
                "source": episode.source,
                "seconds": float(episode.times[-1] - episode.times[0]),
                "width": episode.width,
                "height": episode.height,
            }
            for number, episode in self.episodes.items()
        ]
        template = (files(__package__) / "picker.html.jinja").read_text("utf-8")
        self.html = jinja2.Template(template, autoescape=True).render(episodes=listed, names=names)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # A tab has been closed.
            super().handle_error(request, client_address)


class _Request(BaseHTTPRequestHandler):
    server: _Picker
    timeout = 10

    def do_GET(self) -> None:
        name = self._name()
        if name == "":
            self._answer(HTTPStatus.OK, "text/html; charset=utf-8", self.server.html.encode())
        elif name == "frame":
            self._attempt(self._send_frame)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "Open the whole address that was printed.")

    def do_POST(self) -> None:
        if self._name() == "done":
            self._attempt(self._take_prompts)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "Open the whole address that was printed.")

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are no news to the user."""

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except OnlookerError as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
            self._refuse(HTTPStatus.BAD_REQUEST, "The request cannot be read. Reload the page.")

    def _send_frame(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        _, image = frame_at(self.server.episodes[int(query["episode"])], float(query["time"]))
        picture, encoded = PIL.Image.fromarray(image), BytesIO()
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        picture.save(encoded, "JPEG", quality=92)
        self._answer(HTTPStatus.OK, "image/jpeg", encoded.getvalue())

    def _take_prompts(self) -> None:
        length = int(self.headers["Content-Length"])
        if not 0 <= length <= _MAX_REQUEST_BYTES:
            raise ValueError(length)
        prompts = [Prompt.parse(text) for text in json.loads(self.rfile.read(length))]
        if len(prompts) > MAX_OBJECTS:
            raise OnlookerError(f"The limit is {MAX_OBJECTS} objects. Remove some.")
        for prompt in prompts:
            prompt.episode_in(list(self.server.episodes.values()))
        self._answer(HTTPStatus.OK, "text/plain", b"")
        self.server.prompts = prompts
        self.server.done.set()

    def _name(self) -> str | None:
        secret, slash, name = urlsplit(self.path).path.removeprefix("/").partition("/")
        known = secrets.compare_digest(secret.encode(), self.server.secret.encode())
        return name if known and slash else None

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._answer(status, "text/plain; charset=utf-8", reason.encode(errors="replace"))

    def _answer(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(content)
