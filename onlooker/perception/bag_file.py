"""Opens a ROS 2 bag, with no ROS."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from onlooker.core.bounded_yaml import BoundedLoader
from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import bounded_bytes

_MAX_BYTES, _MAX_VALUES = 10_000_000, 200_000


@contextmanager
def read_bag(path: Path, parts: Iterable[Path] | None = None) -> Iterator[AnyReader]:
    """A bag's folder or file. `parts` are read in its place, if they are given."""
    try:
        files = [path] if parts is None else list(parts)
        if path.is_dir() and (described := path / "metadata.yaml").is_file():
            # The library would read it with no limit.
            BoundedLoader(bounded_bytes(described, _MAX_BYTES), _MAX_VALUES).get_single_node()
        with AnyReader(files, default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield reader
    except OnlookerError:
        raise
    except Exception as error:  # rosbags and its decompressors have no error in common.
        raise OnlookerError(
            f"{path} cannot be read as a bag ({error}). Copy it again or, if its version is too "
            "new, upgrade the package rosbags."
        ) from error


def stamp_of(message: Any) -> float:
    """The time in its header, in seconds."""
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)
