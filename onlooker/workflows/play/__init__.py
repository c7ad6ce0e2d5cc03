"""`play`: watch a policy in a browser, or film it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from onlooker.core.progress import Progress, silent

if TYPE_CHECKING:
    from onlooker.workflows.play.moment import Rollout


@dataclass(frozen=True)
class PlayResult:
    episodes: int
    successes: int
    video: Path | None


def play(
    policy: str | Path,
    *,
    video: Path | None = None,
    episodes: int | None = None,
    mugs: Sequence[Path] = (),
    rig: Path | None = None,
    seed: int = 0,
    device: str = "auto",
    host: str = "127.0.0.1",
    port: int = 8080,
    progress: Progress = silent,
) -> PlayResult:
    """Without `episodes`, a film has one and the viewer runs until it is interrupted."""
    from onlooker.policies.devices import resolve_device
    from onlooker.policies.library import find_policy
    from onlooker.policies.rates import check_episodes

    if episodes is not None:
        check_episodes(episodes)
    # One world is faster on a CPU.
    device = resolve_device("cpu" if device == "auto" else device)
    rollout = _rollout(find_policy(policy), mugs, rig, seed, device, progress)
    if video is None:
        from onlooker.workflows.play.viewer import show

        show(rollout, episodes, host, port, progress)
    else:
        from onlooker.workflows.play.film import film

        film(rollout, episodes or 1, video, progress)
    return PlayResult(len(rollout.outcomes), sum(rollout.outcomes), video)


def _rollout(
    path: Path, meshes: Sequence[Path], rig: Path | None, seed: int, device: str, progress: Progress
) -> Rollout:
    from onlooker.envs.tasks import MUG
    from onlooker.policies.grasping.driver import MugPolicy
    from onlooker.policies.library import task_of
    from onlooker.runtime.policy import Policy
    from onlooker.workflows.mug.inputs import chosen_mugs, chosen_rig
    from onlooker.workflows.play.mug import MugRollout
    from onlooker.workflows.play.staged import StagedRollout
    from onlooker.workflows.task_flags import check_flags

    task = task_of(path)
    check_flags(task, mugs=meshes, rig=rig)
    if task != MUG:
        return StagedRollout(Policy(path), seed, device)
    policy, (mugs, loaded, _) = MugPolicy(path), chosen_mugs(meshes, seed, progress)
    return MugRollout(policy, mugs, loaded, chosen_rig(rig, policy.rig), seed, device)
