"""Batched physics, the Panda and the tasks. Importing this registers the tasks with Gymnasium."""

import gymnasium

from onlooker.core.errands import ERRANDS
from onlooker.envs.tasks import MUG, REGIONS, TRACK, table_tasks

for _name in table_tasks():
    gymnasium.register(
        f"onlooker/{_name}-v0",
        entry_point="onlooker.envs.gym:TaskEnv",
        vector_entry_point="onlooker.envs.gym:TaskVectorEnv",
        kwargs={"task": _name},
    )
gymnasium.register(
    f"onlooker/{REGIONS}-v0",
    entry_point="onlooker.envs.regions.gym:RegionsEnv",
    vector_entry_point="onlooker.envs.regions.gym:RegionsVectorEnv",
)
gymnasium.register(
    f"onlooker/{MUG}-v0",
    entry_point="onlooker.envs.mugs.gym:MugEnv",
    vector_entry_point="onlooker.envs.mugs.gym:MugVectorEnv",
)
gymnasium.register(
    f"onlooker/{TRACK}-v0",
    entry_point="onlooker.policies.motion.tracking.gym:TrackEnv",
    vector_entry_point="onlooker.policies.motion.tracking.gym:TrackVectorEnv",
)
for _name in ERRANDS:
    gymnasium.register(
        f"onlooker/{_name}-v0",
        entry_point="onlooker.policies.motion.errands.gym:ErrandEnv",
        vector_entry_point="onlooker.policies.motion.errands.gym:ErrandVectorEnv",
        kwargs={"task": _name},
    )
