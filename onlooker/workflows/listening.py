"""The --host and --port on which a page is served."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from onlooker.core.errors import OnlookerError

_MAX_PORT = 65535


@contextmanager
def explaining_bad_address(server: str, host: str, port: int) -> Iterator[None]:
    """For the block that opens the socket."""
    if not 0 <= port <= _MAX_PORT:
        raise OnlookerError(f"--port is {port}. Choose one from 0 (any) to {_MAX_PORT}.")
    try:
        yield
    except (OSError, TypeError) as error:
        raise OnlookerError(
            f"{server} cannot listen on {host}:{port} ({error}). Choose another --port or --host."
        ) from error


def address_family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def url_of(host: str, port: int) -> str:
    name = f"[{host}]" if address_family(host) == socket.AF_INET6 else host
    return f"http://{name}:{port}"
