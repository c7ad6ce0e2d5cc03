"""`eval`: true success of a policy on fresh scenes."""

from pathlib import Path

from onlooker.core.progress import Progress, silent
from onlooker.policies.devices import resolve_device
from onlooker.policies.evaluation import Evaluation, evaluate_policy
from onlooker.policies.library import find_policy
from onlooker.runtime.policy import Policy


def evaluate(
    policy: str | Path,
    *,
    episodes: int = 200,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Evaluation:
    """Run a bundled policy, a run folder's or an .onnx file in its task.

    `auto` is the CPU, which is done with a few hundred episodes before a GPU has compiled.
    """
    device = resolve_device("cpu" if device == "auto" else device)
    return evaluate_policy(Policy(find_policy(policy)), episodes, seed, device, progress)
