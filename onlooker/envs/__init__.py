"""Batched physics, the Panda and the tasks. Importing this registers the tasks with Gymnasium."""

import gymnasium

from onlooker.envs.tasks import TASKS

for _name in TASKS:
    gymnasium.register(
        f"onlooker/{_name}-v0",
        entry_point="onlooker.envs.gym:TaskEnv",
        vector_entry_point="onlooker.envs.gym:TaskVectorEnv",
        kwargs={"task": _name},
    )
