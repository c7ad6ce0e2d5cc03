"""A tracker's report: success and errors for each motion."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onlooker.core.motion import Motion
from onlooker.policies.motion.tracking.evaluation import TrackEvaluation
from onlooker.runtime.tracker import Tracker
from onlooker.workflows.play.humanoid import Clip, HumanoidRollout
from onlooker.workflows.report import charts, page


def write_track_report(
    path: Path,
    policy: Path,
    found: TrackEvaluation,
    motions: Sequence[Motion],
    training: dict[str, Any],
) -> None:
    tracker = Tracker(policy)
    rollout = HumanoidRollout([Clip(motions[0])], tracker, found.seed, "cpu", tracker.motors)
    with charts.styled():
        learning = charts.learning(
            ["all motions"], training["history"], "Episodes that end upright and on course"
        )
        film = page.filmed(rollout, episodes=1)
        page.write(
            path,
            "track.html.jinja",
            {"learning": learning},
            found=found,
            training=training,
            film=film,
        )
