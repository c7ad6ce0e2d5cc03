"""A process under `torchrun` other than the first: it adds its worlds to the leader's training."""

import time
from dataclasses import replace

from onlooker.core.errors import OnlookerError
from onlooker.core.progress import silent
from onlooker.envs.tasks import MUG, TRACK
from onlooker.policies import team
from onlooker.policies.grasping.training import train_teacher
from onlooker.policies.seeds import training_seed
from onlooker.workflows.motion.train import trained_tracker
from onlooker.workflows.reward import load_reward
from onlooker.workflows.run_folder import CONFIG_JSON, read_config
from onlooker.workflows.schooling import pupil_for, trainer_for
from onlooker.workflows.training_result import seconds_left
from onlooker.workflows.venues import venue_of


def follow(device: str, minutes: float | None) -> None:
    """Wait until the leader's run folder holds all that training needs. Nothing is written."""
    started, run = time.monotonic(), team.await_summons()
    if run is None:
        return
    if not (run / CONFIG_JSON).is_file():
        raise OnlookerError(
            f"Process {team.rank()} cannot see {run}. Put --out where every machine can read it."
        )
    config = replace(read_config(run), device=device)
    if config.task == TRACK:
        trained_tracker(run, config, started, minutes, silent)
    elif config.task == MUG:
        train_teacher(
            run,
            config.stored_rig(),
            seed=training_seed(config.seed),
            device=device,
            num_worlds=config.num_envs,
            seconds=seconds_left(started, minutes),
            progress=silent,
        )
    else:
        pupil, _ = pupil_for(venue_of(config), run, config, load_reward(run))
        trainer_for(pupil, run, config).train(seconds_left(started, minutes), silent)
