"""A page on which to click on things, or draw boxes round them. It listens on loopback only."""

from __future__ import annotations

import json
import sys
import threading
import webbrowser
from collections.abc import Callable, Sequence
from http import HTTPStatus
from importlib.resources import files
from urllib.parse import parse_qsl, urlsplit

import jinja2

from onlooker.core.errors import OnlookerError
from onlooker.perception.names import MAX_OBJECTS
from onlooker.perception.pointing import frame_at
from onlooker.perception.prompts import Prompt, episode_number
from onlooker.perception.store import Episode
from onlooker.workflows.secret_page import SecretPage, SecretRequest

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
    picker = _Picker(episodes, names)
    with picker.serving():
        show(picker.address)
        picker.done.wait()
    return picker.prompts


class _Picker(SecretPage):
    def __init__(self, episodes: Sequence[Episode], names: Sequence[str]) -> None:
        super().__init__(_LOOPBACK, 0, _Request)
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


class _Request(SecretRequest):
    server: _Picker

    def do_GET(self) -> None:
        name = self.name()
        if name == "":
            self.answer("text/html; charset=utf-8", self.server.html.encode())
        elif name == "frame":
            self._attempt(self._send_frame)
        else:
            self.refuse_unknown()

    def do_POST(self) -> None:
        if self.name() == "done":
            self._attempt(self._take_prompts)
        else:
            self.refuse_unknown()

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except OnlookerError as error:
            self.refuse(HTTPStatus.BAD_REQUEST, str(error))
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
            self.refuse(HTTPStatus.BAD_REQUEST, "The request cannot be read. Reload the page.")

    def _send_frame(self) -> None:
        query = dict(parse_qsl(urlsplit(self.path).query))
        _, image = frame_at(self.server.episodes[int(query["episode"])], float(query["time"]))
        self.answer_picture(image, _LONGEST_SIDE, quality=92)

    def _take_prompts(self) -> None:
        length = int(self.headers["Content-Length"])
        if not 0 <= length <= _MAX_REQUEST_BYTES:
            raise ValueError(length)
        prompts = [Prompt.parse(text) for text in json.loads(self.rfile.read(length))]
        if len(prompts) > MAX_OBJECTS:
            raise OnlookerError(f"The limit is {MAX_OBJECTS} objects. Remove some.")
        for prompt in prompts:
            prompt.episode_in(list(self.server.episodes.values()))
        self.answer("text/plain", b"")
        self.server.prompts = prompts
        self.server.done.set()
