"""Opens files of named arrays: .npz, and on the user's word .pkl."""

import pickle
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MAX_BYTES

_PICKLE_ADVICE = (
    "which can run any code when it is opened. If you trust its source, convert it with "
    "`onlooker retarget --allow-pickle`."
)


class Arrays:
    """A file's arrays, each checked as it is taken."""

    def __init__(self, path: Path, arrays: dict[str, np.ndarray]) -> None:
        self.path, self.arrays = path, arrays

    def first(self, *keys: str) -> str | None:
        return next((key for key in keys if key in self.arrays), None)

    def numbers(self, key: str, dimensions: int) -> np.ndarray:
        if key not in self.arrays:
            raise OnlookerError(f"{self.path} lacks `{key}`. Export it again with that array.")
        values = self.arrays[key]
        if values.size == 1 and not dimensions:
            values = values.reshape(())
        if values.dtype.kind not in "fiu" or values.ndim != dimensions or not values.size:
            wanted = f"numbers in {dimensions} dimensions" if dimensions else "one number"
            raise OnlookerError(
                f"{self.path} has a `{key}` of type {values.dtype} and shape {values.shape}. "
                f"Export it as {wanted}."
            )
        return values.astype(float)

    def words(self, key: str) -> list[str]:
        words = self.arrays[key].ravel().tolist() if key in self.arrays else []
        return [w.decode(errors="replace") if isinstance(w, bytes) else str(w) for w in words]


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
