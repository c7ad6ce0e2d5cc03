"""Files that are whole or absent, and folders with one writer."""

import errno
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from filelock import FileLock, Timeout

from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED, load_json

LOCK_NAME = ".lock"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary name, with the same suffix, that becomes `path` if the block succeeds."""
    temporary = path.with_name(f".partial-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def copy_file(source: Path, path: Path) -> None:
    with atomic_path(path) as temporary:
        shutil.copyfile(source, temporary)


def is_out_of_room(error: BaseException | None) -> bool:
    """Whether it, or what caused it, is a full disk, a quota or a limit on a file's size."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return True
    return error is not None and is_out_of_room(error.__cause__)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, "utf-8")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def plain_json(content: Mapping[str, Any]) -> dict[str, Any]:
    """With paths as text, and null for NaN and infinity, which JSON lacks."""
    text = json.dumps(content, default=os.fspath)
    return dict(json.loads(text, parse_constant=lambda _: None))


def read_json(path: Path, newest_version: int) -> dict[str, Any]:
    """Read one of our own JSON files, which all carry a `format_version`."""
    try:
        content: dict[str, Any] = load_json(path)
        version = int(content["format_version"])
    except MALFORMED as error:
        raise OnlookerError(
            f"{path} cannot be read ({error}). Restore it from a copy, or make it again."
        ) from error
    check_version(path, version, newest_version)
    return content


def check_version(path: Path, version: int, newest_version: int) -> None:
    if version > newest_version:
        raise OnlookerError(
            f"{path} has format version {version}, and this Onlooker reads up to "
            f"{newest_version}. Upgrade Onlooker."
        )


def name_as_text(name: str) -> str:
    """A file's name may hold bytes that are no UTF-8, which plots and datasets cannot take."""
    return name.encode("utf-8", "backslashreplace").decode()


def folder_contents(folder: Path) -> list[Path]:
    """What a folder holds, apart from hidden files such as its lock."""
    return sorted(folder.glob("[!.]*"))


def default_run_folder(name: str, resume: bool = False) -> Path:
    """`runs/NAME`, then `runs/NAME-2` and so on: the newest to resume, else the first unused."""

    def numbered(number: int) -> Path:
        return Path("runs", name.replace(":", "-") + ("" if number == 1 else f"-{number}"))

    used = len(list(takewhile(folder_contents, map(numbered, count(1)))))
    return numbered(max(used, 1) if resume else used + 1)


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Create `folder` and be its only writer. The system frees the lock if the process dies."""
    lock = FileLock(folder / LOCK_NAME, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise OnlookerError(
            f"{folder} is in use by another onlooker command. Wait for it, or choose another --out."
        ) from error
    except OSError as error:
        raise OnlookerError(
            f"{folder} cannot be written as a folder ({error.strerror}). Choose another --out."
        ) from error
    try:
        yield
    finally:
        lock.release()


def require_empty(folder: Path) -> None:
    if folder_contents(folder):
        raise OnlookerError(f"{folder} is not empty. Choose a new or empty --out.")


@contextmanager
def locked_output(folder: Path, check: Callable[[Path], None] = require_empty) -> Iterator[None]:
    """Lock a command's output folder, whose contents `check` may refuse."""
    if not (folder / LOCK_NAME).exists():
        check(folder)  # Before a lock file is left in somebody's own folder.
    with locked_folder(folder):
        check(folder)
        yield


def check_new_file(path: Path, flag: str, suffix: str) -> None:
    """Refuse, before any long work, an output file that exists or could not be written."""
    if path.exists() or path.is_symlink():
        raise OnlookerError(f"{path} already exists. Give {flag} a new file, or remove that one.")
    if path.suffix.lower() != suffix:
        raise OnlookerError(
            f"{path} has the wrong ending. Give {flag} a name that ends in {suffix}."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise OnlookerError(
            f"{path} cannot be written ({error.strerror}). Give {flag} a file elsewhere."
        ) from error
