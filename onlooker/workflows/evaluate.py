"""`eval`: true success of a policy on fresh scenes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from onlooker.core.errands import ERRANDS
from onlooker.core.progress import Progress, silent
from onlooker.envs.tasks import MUG, TRACK
from onlooker.policies.devices import resolve_device
from onlooker.policies.evaluation import Evaluation
from onlooker.policies.library import find_generator, find_policy, task_of
from onlooker.workflows.task_flags import check_flags
from onlooker.workflows.venues import venue_for

if TYPE_CHECKING:
    from onlooker.policies.grasping.evaluation import MugEvaluation
    from onlooker.policies.motion.errands.evaluation import ErrandEvaluation
    from onlooker.policies.motion.tracking.evaluation import TrackEvaluation


def evaluate(
    policy: str | Path,
    *,
    episodes: int = 200,
    mugs: Sequence[Path] = (),
    rig: Path | None = None,
    report: Path | None = None,
    motions: Sequence[Path] = (),
    model: Path | None = None,
    without_odometry: bool = False,
    variant: str | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Evaluation | MugEvaluation | TrackEvaluation | ErrandEvaluation:
    """Run a bundled policy, a run folder's or an .onnx file in its task.

    `auto` is the CPU, which is done with a few hundred episodes before a GPU has compiled.
    """
    device, path = resolve_device("cpu" if device == "auto" else device), find_policy(policy)
    task = task_of(policy)
    check_flags(task, mugs=mugs, rig=rig, report=report, variant=variant)
    check_flags(task, motions=motions, model=model, without_odometry=without_odometry)
    if task == TRACK:
        from onlooker.workflows.motion.evaluate import evaluate_track

        odometry = not without_odometry
        return evaluate_track(path, motions, model, rig, odometry, episodes, seed, device, progress)
    if task in ERRANDS:
        from onlooker.policies.motion.errands.evaluation import evaluate_errands
        from onlooker.runtime.tracker import Tracker
        from onlooker.workflows.motion.motors import chosen_motors

        asked = (ERRANDS[task], episodes, seed, variant, device)
        motors = chosen_motors(rig, Tracker(path).motors)
        return evaluate_errands(path, find_generator(policy), *asked, motors, progress)
    if task == MUG:
        from onlooker.workflows.mug.evaluate import evaluate_mug

        return evaluate_mug(path, mugs, rig, report, episodes, seed, device, progress)
    return venue_for(task, variant).evaluate(path, episodes, seed, device, rig, progress)
