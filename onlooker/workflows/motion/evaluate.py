"""`eval track`: success and errors on synthesised motions, or on the user's."""

import math
from collections.abc import Sequence
from pathlib import Path

import mujoco

from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.progress import Progress
from onlooker.envs.humanoid import PERIOD
from onlooker.envs.robots.g1 import on_floor
from onlooker.policies.motion.tracking.evaluation import (
    TrackEvaluation,
    evaluate_tracker,
    unseen_motions,
)
from onlooker.policies.rates import check_episodes
from onlooker.runtime.tracker import Tracker
from onlooker.workflows.motion.inputs import load_motions
from onlooker.workflows.motion.motors import chosen_motors


def evaluate_track(
    policy: Path,
    paths: Sequence[Path],
    model_file: Path | None,
    rig: Path | None,
    odometry: bool,
    episodes: int,
    seed: int,
    device: str,
    progress: Progress,
) -> TrackEvaluation:
    check_episodes(episodes)
    motors = chosen_motors(rig, Tracker(policy).motors)
    model = None if model_file is None else _read_model(model_file)
    motions = load_motions(paths, progress) if paths else unseen_motions(seed)[:episodes]
    return evaluate_tracker(
        policy,
        motions,
        episodes,
        seed,
        odometry=odometry,
        model=model,
        motors=motors,
        device=device,
        progress=progress,
    )


def _read_model(path: Path) -> mujoco.MjModel:
    """It keeps its own shapes and time step."""
    try:
        spec = mujoco.MjSpec.from_file(str(path))
    except ValueError as error:
        raise OnlookerError(
            f"{path} cannot be read as MJCF ({error}). Give a G1's .xml file."
        ) from error
    joints, bodies = [joint.name for joint in spec.joints], {body.name for body in spec.bodies}
    if joints[1:] != list(g1.JOINT_NAMES) or not bodies >= {*g1.KEY_BODIES, "torso_link"}:
        raise OnlookerError(
            f"{path} is not a free-standing G1 with 29 joints alone. Give a model with the names "
            "and the order of MuJoCo Menagerie's g1.xml."
        )
    timestep = spec.option.timestep
    if not 0 < timestep <= PERIOD or abs(math.remainder(PERIOD / timestep, 1)) > 1e-6:
        raise OnlookerError(f"The time step of {path} does not divide 20 ms. Set one that does.")
    try:
        return on_floor(spec, timestep)
    except ValueError as error:
        raise OnlookerError(
            f"{path} cannot be compiled ({error}). Put right that cause."
        ) from error
