"""Finds the policy file that a user means."""

from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.runtime.policy import open_policy

POLICY_FILE = "policy.onnx"


def bundled_policies() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / "bundled").glob("*.onnx"))}


def find_policy(name_or_path: str | Path) -> Path:
    """A bundled policy by name, a run folder's policy, or an .onnx file.

    A bare name is the bundled policy; `./drawer` is the folder.
    """
    bundled, path = bundled_policies(), Path(name_or_path)
    if name_or_path in bundled:
        return bundled[str(name_or_path)]
    if path.is_file():
        return path
    if (path / POLICY_FILE).is_file():
        return path / POLICY_FILE
    if path.is_dir():
        raise OnlookerError(
            f"{path} holds no {POLICY_FILE}. If training was cut short, finish it with --resume."
        )
    raise OnlookerError(
        f"There is no policy {str(name_or_path)!r}. Give a run folder, an .onnx file, or one of "
        f"the bundled policies: {', '.join(bundled)}."
    )


def task_of(path: Path) -> str:
    return str(open_policy(path)[1].get("task"))
