"""One ManiSkill environment, and the bodies of each of its worlds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from onlooker.envs.maniskill.library import Blueprints, building, enable_gpu, find_task
from onlooker.envs.maniskill.shapes import Shape, shape_of

# ManiSkill's default for the Panda, so that a policy gets no action that its own baselines lack.
CONTROL_MODE = "pd_joint_delta_pos"


class Prop(NamedTuple):
    body: Any
    shape: Shape


class Instance:
    """On a CPU it has one world. With `same_shapes` no reset draws new shapes."""

    def __init__(
        self,
        env_id: str,
        worlds: int = 1,
        device: str = "cpu",
        *,
        same_shapes: bool = False,
        robot: str | None = None,
    ) -> None:
        task, self._env_id = find_task(env_id), env_id
        if device != "cpu":
            enable_gpu()
        with building(env_id) as blueprints:
            self.env = task.make(
                num_envs=worlds,
                obs_mode="none",
                reward_mode="none",
                control_mode=CONTROL_MODE,
                sim_backend=f"physx_{device}",
                render_backend="none",
                **({"robot_uids": robot} if robot else {}),
            )
            if same_shapes:
                self.env.reconfiguration_freq = 0
                if worlds > 1:
                    self.env.reset(seed=[0] * worlds, options={"reconfigure": True})
            self._survey(blueprints)

    @property
    def draws_shapes(self) -> bool:
        return bool(self.env.reconfiguration_freq)

    def reset(self, seeds: Sequence[int]) -> None:
        if not self.draws_shapes:
            self.env.reset(seed=list(seeds))
            return
        with building(self._env_id) as blueprints:
            self.env.reset(seed=list(seeds), options={"reconfigure": True})
            self._survey(blueprints)

    def _survey(self, blueprints: Blueprints) -> None:
        """An actor keeps its name, and a link is named `articulation/link`."""
        env, robot = self.env, self.env.agent.robot
        registry = env.scene.state_dict_registry
        bodies: list[dict[str, Any]] = [{} for _ in range(env.num_envs)]
        for name, actor in registry.actors.items():
            for world, entity in _per_world(actor):
                bodies[world][name] = next(c for c in entity.components if c in blueprints)
        for name, articulation in registry.articulations.items():
            for world, parts in () if articulation is robot else _per_world(articulation):
                bodies[world] |= {f"{name}/{link.entity.name}": link for link in parts.links}
        self.props = [
            {
                name: Prop(body, shape)
                for name, body in found.items()
                if (shape := shape_of(blueprints[body])) and not shape.is_scenery
            }
            for found in bodies
        ]
        self.robots = [parts for _, parts in _per_world(robot)]


def _per_world(view: Any) -> list[tuple[int, Any]]:
    return list(zip(view._scene_idxs.tolist(), view._objs, strict=True))
