"""Opens files of named arrays: .npz, and on the user's word .pkl."""

import pickle
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.policies.motion.files.recording import MAX_BYTES

_PICKLE_ADVICE = (
    "which can run any code when it is opened. If you trust its source, convert it with "
    "`onlooker retarget --allow-pickle`."
)


def array_sizes(path: Path) -> dict[str, int]:
    """The unpacked bytes of each array in an .npz file, by name."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {e.filename.removesuffix(".npy"): e.file_size for e in archive.infolist()}
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise _damaged(path, error) from error


def read_arrays(path: Path, names: Collection[str], allow_pickle: bool) -> dict[str, np.ndarray]:
    """Those of `names` that the file has."""
    is_pickle = path.suffix.lower() == ".pkl"
    if is_pickle and not allow_pickle:
        raise OnlookerError(f"{path} is a pickle, {_PICKLE_ADVICE}")
    if not is_pickle and sum(n for key, n in array_sizes(path).items() if key in names) > MAX_BYTES:
        raise OnlookerError(
            f"{path} unpacks to over {MAX_BYTES >> 20} MiB. Cut it into shorter clips."
        )
    try:
        with path.open("rb") as file:
            content = pickle.load(file) if is_pickle else np.load(file, allow_pickle=allow_pickle)
            present = [name for name in names if name in content]
            return {name: np.asarray(content[name]) for name in present}
    except Exception as error:  # Damaged archives and pickles raise nearly anything.
        if "allow_pickle" in str(error):
            raise OnlookerError(f"{path} holds a pickle, {_PICKLE_ADVICE}") from error
        raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> OnlookerError:
    return OnlookerError(
        f"{path} is cut short, damaged or no file of named arrays ({error}). "
        "Copy or export it again."
    )
