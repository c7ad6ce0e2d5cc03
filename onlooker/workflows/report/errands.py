"""The report on the G1's errands: success in each scene, why it failed, and the tokeniser."""

from pathlib import Path
from typing import Any

from onlooker.core.errands import ERRANDS
from onlooker.policies.checkpoint import load_checkpoint
from onlooker.policies.motion.errands.evaluation import ErrandEvaluation
from onlooker.runtime.tracker import Tracker
from onlooker.workflows.play.errands import ErrandRollout
from onlooker.workflows.report import charts, page


def write_errands_report(
    path: Path,
    task: str,
    policy: Path,
    generator: Path,
    found: ErrandEvaluation,
    seed: int,
    tuning: dict[str, Any] | None,
) -> None:
    rollout = ErrandRollout(generator, Tracker(policy), ERRANDS[task], seed)
    with charts.styled():
        title = "Episodes that end upright and on course"
        learning = tuning and charts.learning(["all lessons"], tuning["history"], title)
        page.write(
            path,
            "errands.html.jinja",
            {"learning": learning},
            task=task,
            found=found,
            notes=load_checkpoint(generator)[1],
            film=page.filmed(rollout, episodes=len(ERRANDS[task])),
        )
