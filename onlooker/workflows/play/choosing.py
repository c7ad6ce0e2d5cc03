"""The rollout that suits a policy or a motion file."""

from collections.abc import Sequence
from pathlib import Path

from onlooker.core.errands import ERRANDS
from onlooker.core.progress import Progress
from onlooker.envs.tasks import MUG, TRACK
from onlooker.policies.grasping.driver import MugPolicy
from onlooker.policies.library import find_generator, find_policy, task_of
from onlooker.policies.motion.tracking.evaluation import unseen_motions
from onlooker.runtime.tracker import Tracker
from onlooker.workflows.motion.inputs import SUFFIXES, find_motion_files
from onlooker.workflows.motion.motors import chosen_motors
from onlooker.workflows.mug.inputs import chosen_mugs, chosen_rig
from onlooker.workflows.play.errands import ErrandRollout
from onlooker.workflows.play.humanoid import Clip, HumanoidRollout, read_clip
from onlooker.workflows.play.moment import Rollout
from onlooker.workflows.play.mug import MugRollout
from onlooker.workflows.task_flags import check_flags
from onlooker.workflows.venues import venue_for


def choose_rollout(
    subject: str | Path,
    meshes: Sequence[Path],
    rig: Path | None,
    motions: Sequence[Path],
    seed: int,
    device: str,
    progress: Progress,
) -> Rollout:
    if Path(subject).suffix.lower() in SUFFIXES:
        check_flags("a motion file", mugs=meshes, rig=rig, motions=motions)
        return HumanoidRollout(_clips([Path(subject)]), None, seed, device)
    path = find_policy(subject)
    task = task_of(subject)
    check_flags(task, mugs=meshes, rig=rig, motions=motions)
    if task == TRACK:
        clips = _clips(motions) or [Clip(motion) for motion in unseen_motions(seed)]
        tracker = Tracker(path)
        return HumanoidRollout(clips, tracker, seed, device, chosen_motors(rig, tracker.motors))
    if task in ERRANDS:
        tracker, generator = Tracker(path), find_generator(subject)
        motors = chosen_motors(rig, tracker.motors)
        return ErrandRollout(generator, tracker, ERRANDS[task], seed, device, motors)
    if task == MUG:
        policy, (mugs, loaded, _) = MugPolicy(path), chosen_mugs(meshes, seed, progress)
        return MugRollout(policy, mugs, loaded, chosen_rig(rig, policy.rig), seed, device)
    return venue_for(task).rollout(path, seed, device, rig)


def _clips(paths: Sequence[Path]) -> list[Clip]:
    return [read_clip(file) for file in find_motion_files(paths)]
