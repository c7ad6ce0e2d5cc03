"""ROS 2 bags in MCAP that stay readable if their writer is killed."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory
from typing import cast

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter
from rosbags.typesys.store import Typestore

from onlooker.core.errors import OnlookerError
from onlooker.perception.bag_file import read_bag

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_FOOTER, _DATA_END = 0x02, 0x0F


class BagWriter:
    def __init__(self, path: Path) -> None:
        if path.exists():
            raise OnlookerError(f"{path} holds an earlier deployment's bag. Choose another out.")
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._topics: dict[str, Connection] = {}
        self._waiting: list[tuple[int, str, bytes]] = []
        self._written = 0

    def add_topic(self, topic: str, kind: str, types: Typestore) -> None:
        self._topics[topic] = self._writer.add_connection(topic, kind, typestore=types)

    def add(self, topic: str, nanoseconds: int, message: bytes) -> None:
        self._waiting.append((nanoseconds, topic, message))

    def flush(self, before: float = float("inf")) -> None:
        """Hand the system what came `before`. A file without an index must be in order of time."""
        due = sorted((each for each in self._waiting if each[0] < before), key=lambda e: e[0])
        self._waiting = [each for each in self._waiting if each[0] >= before]
        for nanoseconds, topic, message in due:
            self._written = max(self._written, nanoseconds)
            self._writer.write(self._topics[topic], self._written, message)
        # Left alone, rosbags keeps up to a megabyte in memory.
        storage = cast(McapWriter, self._writer.storage)
        if storage.chunk.msgs:
            storage.close_chunk()
            storage.bio.flush()

    def close(self) -> None:
        self.flush()
        self._writer.close()


@contextmanager
def open_bag(path: Path) -> Iterator[AnyReader]:
    """A bag's folder, or one of its files. One that was cut short is read as far as it goes."""
    with TemporaryDirectory() as scratch:
        whole = path.is_file() or (path / "metadata.yaml").is_file()
        files = [path] if whole else sorted(path.glob("*.mcap"))
        if not files:
            cause = "holds no bag" if path.exists() else "does not exist"
            raise OnlookerError(f"{path} {cause}. Give a deployment's folder, or a ROS 2 bag.")
        mended = (_mended(f, Path(scratch)) if f.suffix == ".mcap" else f for f in files)
        with read_bag(path, mended) as reader:
            yield reader


def _mended(file: Path, scratch: Path) -> Path:
    """The file if it has its ending, else a copy of its whole records that has one."""
    size, end = file.stat().st_size, len(_MAGIC)
    with file.open("rb") as original:
        original.seek(max(size - len(_MAGIC), 0))
        if original.read() == _MAGIC:
            return file
        while end + _RECORD.size <= size:
            original.seek(end)
            kind, length = _RECORD.unpack(original.read(_RECORD.size))
            if kind in (0, _DATA_END) or end + _RECORD.size + length > size:
                break
            end += _RECORD.size + length
    with copyfile(file, scratch / file.name).open("rb+") as copy:
        copy.truncate(end)
        copy.seek(end)
        for kind, length in ((_DATA_END, 4), (_FOOTER, 20)):
            copy.write(_RECORD.pack(kind, length) + bytes(length))
        copy.write(_MAGIC)
    return scratch / file.name
