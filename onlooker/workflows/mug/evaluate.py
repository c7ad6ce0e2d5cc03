"""`eval mug`: true success on generated mugs, or on the user's."""

from collections.abc import Sequence
from pathlib import Path

from onlooker.core.files import check_new_file
from onlooker.core.progress import Progress
from onlooker.policies.grasping.driver import MugPolicy
from onlooker.policies.grasping.evaluation import MugEvaluation, run_trials, summarise
from onlooker.policies.rates import check_episodes
from onlooker.workflows.mug.inputs import chosen_mugs, chosen_rig


def evaluate_mug(
    policy: Path,
    meshes: Sequence[Path],
    rig_file: Path | None,
    report: Path | None,
    episodes: int,
    seed: int,
    device: str,
    progress: Progress,
) -> MugEvaluation:
    check_episodes(episodes)
    if report is not None:
        check_new_file(report, "--report", ".html")
    rig = chosen_rig(rig_file, MugPolicy(policy).rig)
    mugs, loaded, skipped = chosen_mugs(meshes, seed, progress)
    trials = run_trials(
        policy, mugs, episodes, seed, true_shapes=loaded, rig=rig, device=device, progress=progress
    )
    found = summarise(trials, mugs, seed, skipped)
    if report is not None:
        from onlooker.workflows.report.mug import write_mug_report

        write_mug_report(report, policy, found, trials, mugs, true_shapes=loaded, rig=rig)
    return found
