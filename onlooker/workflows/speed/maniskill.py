"""`bench maniskill`: picking up a cube, in our simulation and in ManiSkill's, on the same cores."""

import math

import torch

from onlooker.core.progress import Progress
from onlooker.envs.maniskill.instance import CONTROL_MODE
from onlooker.envs.maniskill.library import building, enable_gpu, find_task
from onlooker.policies.parallel import in_parallel
from onlooker.workflows.speed.subject import WORLDS, Stepper, Subject
from onlooker.workflows.speed.timing import SpeedBench, Timing, by_rate

_THEIRS, _OURS = "PickCube-v1", "rubbish"
_STEPS, _THEIR_SHARE = 32_768, 1 / 16


def bench_maniskill(steps: int | None, seed: int, progress: Progress) -> SpeedBench:
    find_task(_THEIRS)
    steps = steps or _STEPS
    progress(_OURS, 0.0, f"{WORLDS} worlds")
    ours = Stepper(Subject.for_stepping(_OURS, seed), WORLDS, f"{_OURS}, {WORLDS} worlds")
    while ours.timing.steps < steps:
        ours.step()
        progress(_OURS, min(ours.timing.steps / steps, 1.0), f"{WORLDS} worlds")

    # On a CPU it has one world to a process, so each of our threads is met with a process.
    progress(_THEIRS, 0.0, "a world to each process")
    jobs = [(math.ceil(_THEIR_SHARE * steps), seed + n) for n in range(torch.get_num_threads())]
    each = list(in_parallel(time_pick_cube, jobs))
    progress(_THEIRS, 1.0, "a world to each process")
    total = sum(timing.steps for timing in each)
    seconds = total / sum(timing.steps / timing.seconds for timing in each)
    theirs = Timing(_THEIRS, total, seconds, sum(timing.cpu_seconds for timing in each))
    return by_rate([ours.timing, theirs])


def time_pick_cube(steps: int, seed: int, worlds: int = 1, device: str = "cpu") -> Timing:
    """With state observations, its dense reward, its cheapest controller, and no renderer."""
    task, timing = find_task(_THEIRS), Timing(_THEIRS)
    if device == "cuda":
        enable_gpu()
    with building(_THEIRS):
        env = task.make(
            num_envs=worlds,
            obs_mode="state",
            control_mode=CONTROL_MODE,
            sim_backend=f"physx_{device}",
            render_backend="none",
        )
    env.reset(seed=seed)
    env.action_space.seed(seed)
    env.step(env.action_space.sample())
    for step in range(1, steps + 1):
        action = torch.as_tensor(env.action_space.sample(), device=device)
        with timing.running(worlds):
            env.step(action)
            if step % task.max_episode_steps == 0:
                env.reset()
            if device == "cuda":
                torch.cuda.synchronize()
    env.close()
    return timing
