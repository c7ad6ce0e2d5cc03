"""`eval`: true success of a policy on fresh scenes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from onlooker.core.progress import Progress, silent
from onlooker.policies.devices import resolve_device
from onlooker.policies.evaluation import Evaluation, evaluate_policy
from onlooker.policies.library import find_policy, is_for_mugs
from onlooker.runtime.policy import Policy

if TYPE_CHECKING:
    from onlooker.policies.grasping.evaluation import MugEvaluation


def evaluate(
    policy: str | Path,
    *,
    episodes: int = 200,
    mugs: Sequence[Path] = (),
    rig: Path | None = None,
    report: Path | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Evaluation | MugEvaluation:
    """Run a bundled policy, a run folder's or an .onnx file in its task.

    `auto` is the CPU, which is done with a few hundred episodes before a GPU has compiled.
    """
    device, path = resolve_device("cpu" if device == "auto" else device), find_policy(policy)
    if is_for_mugs(path, mugs=mugs, rig=rig, report=report):
        from onlooker.workflows.mug.evaluate import evaluate_mug

        return evaluate_mug(path, mugs, rig, report, episodes, seed, device, progress)
    return evaluate_policy(Policy(path), episodes, seed, device, progress)
