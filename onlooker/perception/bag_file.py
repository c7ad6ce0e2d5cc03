"""Opens a ROS 2 bag, with no ROS."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from onlooker.core.errors import OnlookerError


@contextmanager
def read_bag(path: Path, parts: Iterable[Path] | None = None) -> Iterator[AnyReader]:
    """A bag's folder or file. `parts` are read in its place, if they are given."""
    try:
        files = [path] if parts is None else list(parts)
        with AnyReader(files, default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield reader
    except OnlookerError:
        raise
    except Exception as error:  # rosbags and its decompressors have no error in common.
        raise OnlookerError(
            f"{path} cannot be read as a bag ({error}). Copy it again or, if its version is too "
            "new, upgrade the package rosbags."
        ) from error
