"""Success and world-frame errors of an exported tracker."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.core.progress import Progress, silent
from onlooker.core.rig import G1Motors
from onlooker.envs.humanoid import G1Worlds
from onlooker.policies.motion.synthesis.library import synthesise
from onlooker.policies.motion.tracking.episodes import run_playback, stand_at_start
from onlooker.policies.parallel import in_parallel
from onlooker.policies.rates import Rate, check_episodes
from onlooker.policies.seeds import evaluation_seed
from onlooker.runtime.tracker import Tracker


@dataclass(frozen=True)
class ClipResult:
    name: str
    episodes: int
    success_rate: float
    key_part_error_m: float
    mpjpe_m: float
    frames: int
    """How many, over all episodes, the errors are means of."""
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class TrackEvaluation:
    success_rate: float
    interval: tuple[float, float]
    episodes: int
    seed: int
    key_part_error_m: float
    """From pelvis, wrists and feet to their targets."""
    mpjpe_m: float
    """From every link to where the motion has it."""
    clips: list[ClipResult]


def unseen_motions(seed: int) -> list[Motion]:
    """One of each kind that the synthesiser makes."""
    return synthesise(14, evaluation_seed(seed))


def evaluate_tracker(
    policy: Path,
    motions: Sequence[Motion],
    episodes: int,
    seed: int,
    *,
    odometry: bool = True,
    model: mujoco.MjModel | None = None,
    motors: G1Motors | None = None,
    device: str = "cpu",
    progress: Progress = silent,
) -> TrackEvaluation:
    """Every motion gets an equal share of the episodes, and at least one."""
    check_episodes(episodes)
    trials = max(episodes // len(motions), 1)
    seeds = np.random.SeedSequence(evaluation_seed(seed)).generate_state(len(motions)).tolist()
    jobs = [
        (policy, m, trials, own, odometry, model, motors, device)
        for m, own in zip(motions, seeds, strict=True)
    ]
    clips: list[ClipResult] = []
    progress("evaluate", 0.0, f"{trials} trials of {len(motions)} motions")
    for clip in in_parallel(_run_clip, jobs, serial=device != "cpu"):
        clips.append(clip)
        progress("evaluate", len(clips) / len(motions), clip.name)
    return summarise(clips, seed)


def summarise(clips: Sequence[ClipResult], seed: int) -> TrackEvaluation:
    episodes = sum(clip.episodes for clip in clips)
    successes = round(sum(clip.success_rate * clip.episodes for clip in clips))
    overall = Rate.of("success", np.arange(episodes) < successes)
    errors = [(clip.key_part_error_m, clip.mpjpe_m) for clip in clips]
    key_parts, links = np.average(errors, axis=0, weights=[clip.frames for clip in clips]).tolist()
    return TrackEvaluation(
        overall.rate, overall.interval, episodes, seed, key_parts, links, list(clips)
    )


def _run_clip(
    policy: Path,
    motion: Motion,
    trials: int,
    seed: int,
    odometry: bool,
    model: mujoco.MjModel | None,
    motors: G1Motors | None,
    device: str,
) -> ClipResult:
    """Errors count the motion's own frames up to a failure, or the lead-in's if it came earlier."""
    tracker = Tracker(policy)
    worlds = G1Worlds(
        trials, seed=seed, device=device, model=model, motors=motors or tracker.motors
    )
    playback = tracker.start(motion)
    whole, model, wanted = playback.motion, worlds.model, mujoco.MjData(worlds.model)
    keys = [model.body(name).id for name in g1.KEY_BODIES]
    links = model.jnt_bodyid
    stand_at_start(worlds, playback)
    errors = np.zeros((len(whole), trials, 2))
    counted, alive = np.zeros((len(whole), trials), bool), np.ones(trials, bool)
    for still_alive in run_playback(worlds, playback, odometry):
        at = playback.frame
        wanted.qpos = np.r_[whole.root_pos[at], whole.root_quat_wxyz[at], whole.joint_pos[at]]
        mujoco.mj_kinematics(model, wanted)
        worlds.physics.refresh()
        places = worlds.physics.xpos.cpu().numpy()
        for column, offsets in enumerate(
            (places[:, keys] - whole.key_pos[at], (places - wanted.xpos)[:, links])
        ):
            errors[at, :, column] = np.linalg.norm(offsets, axis=-1).mean(axis=1)
        counted[at], alive = alive, still_alive
    worlds.physics.check_capacity()
    own = playback.own_frames
    counted[: own.start] &= ~counted[own.start]
    counted[own.stop :] = False
    key_parts, all_links = errors[counted].mean(axis=0).tolist()
    return ClipResult(
        motion.name,
        trials,
        float(alive.mean()),
        key_parts,
        all_links,
        int(counted.sum()),
        motion.warnings,
    )
