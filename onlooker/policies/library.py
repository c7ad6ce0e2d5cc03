"""Finds the policy file that a user means."""

from pathlib import Path

from onlooker.core.errands import ALL_ERRANDS, ERRANDS
from onlooker.core.errors import OnlookerError
from onlooker.runtime.policy import open_policy

POLICY_FILE, GENERATOR_FILE = "policy.onnx", "generator.safetensors"
_BUNDLED = Path(__file__).parent / "bundled"


def bundled_policies() -> dict[str, Path]:
    """The G1's scenes share one file."""
    files = {path.stem: path for path in sorted(_BUNDLED.glob("*.onnx"))}
    return files | dict.fromkeys(ERRANDS, _BUNDLED / f"{ALL_ERRANDS}.onnx")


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


def task_of(policy: str | Path) -> str:
    if policy in ERRANDS:
        return str(policy)
    return str(open_policy(find_policy(policy))[1].get("task"))


def find_generator(policy: str | Path) -> Path:
    """The one beside an errand's policy, or that file itself."""
    path = Path(policy)
    if policy not in ERRANDS and path.suffix == Path(GENERATOR_FILE).suffix and path.is_file():
        return path
    folder = path if policy not in ERRANDS and path.is_dir() else find_policy(policy).parent
    if not (folder / GENERATOR_FILE).is_file():
        raise OnlookerError(
            f"{folder} holds no {GENERATOR_FILE}. Keep it beside the policy that it was trained "
            f"with, or make one with `onlooker train {ALL_ERRANDS}`."
        )
    return folder / GENERATOR_FILE
