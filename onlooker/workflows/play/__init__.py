"""`play`: watch a policy in a browser, or film it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onlooker.core.progress import Progress, silent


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
    motions: Sequence[Path] = (),
    seed: int = 0,
    device: str = "auto",
    host: str = "127.0.0.1",
    port: int = 8080,
    progress: Progress = silent,
) -> PlayResult:
    """Without `episodes`, a film has one and the viewer runs until it is interrupted."""
    from onlooker.policies.devices import resolve_device
    from onlooker.policies.rates import check_episodes
    from onlooker.workflows.play.choosing import choose_rollout

    if episodes is not None:
        check_episodes(episodes)
    # One world is faster on a CPU.
    device = resolve_device("cpu" if device == "auto" else device)
    rollout = choose_rollout(policy, mugs, rig, motions, seed, device, progress)
    if video is None:
        from onlooker.workflows.play.viewer import show

        show(rollout, episodes, host, port, progress)
    else:
        from onlooker.workflows.play.film import film

        film(rollout, episodes or 1, video, progress)
    return PlayResult(len(rollout.outcomes), sum(rollout.outcomes), video)
