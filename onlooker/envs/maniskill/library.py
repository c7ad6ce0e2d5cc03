"""ManiSkill itself: its tasks by ID, and what it takes to build them with no renderer."""

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from difflib import get_close_matches
from importlib import import_module
from itertools import product
from typing import Any, NoReturn
from unittest.mock import patch

from onlooker.core.errors import OnlookerError
from onlooker.core.extras import missing_extra

PANDAS = ("panda", "panda_wristcam")

Blueprints = dict[Any, Any]
"""The builder of each physics body. Nothing else keeps a marker's shape without a renderer."""

# SAPIEN's materials and textures need a Vulkan device, even in a scene that is never drawn.
_NEED_VULKAN = ("RenderMaterial", "RenderTexture2D")
_NAMED_IN = (
    *("sapien.render", "sapien.pysapien.render", "sapien.wrapper.urdf_loader"),
    "mani_skill.utils.building._mjcf_loader",
)


def find_task(env_id: str) -> Any:
    """ManiSkill's record of a task, among those that are registered in this process."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns of a missing Vulkan, which is not needed.
            from mani_skill.utils.registration import REGISTERED_ENVS
    except ImportError as error:
        raise missing_extra(env_id, "maniskill", error) from error
    if env_id not in REGISTERED_ENVS:
        near = get_close_matches(env_id, REGISTERED_ENVS, cutoff=0)
        raise OnlookerError(f"ManiSkill has no task {env_id!r}. The nearest: {', '.join(near)}.")
    return REGISTERED_ENVS[env_id]


def enable_gpu() -> None:
    """PhysX allows this only before the process makes its first scene."""
    from sapien import physx

    try:
        if not physx.is_gpu_enabled():
            with redirect_stdout(io.StringIO()):
                physx.enable_gpu()
    except (RuntimeError, OSError) as error:
        raise OnlookerError(
            f"ManiSkill's GPU physics cannot start ({error}). It downloads a library on first "
            "use, and must be started before any scene on the CPU. Or use --device cpu."
        ) from error


@contextmanager
def building(env_id: str) -> Iterator[Blueprints]:
    """While ManiSkill builds a scene: no Vulkan, no prompts, and only a Panda."""
    from mani_skill import logger
    from mani_skill.envs.sapien_env import BaseEnv
    from mani_skill.utils import download_asset
    from mani_skill.utils.building.actor_builder import ActorBuilder
    from sapien.wrapper.articulation_builder import LinkBuilder

    blueprints: Blueprints = {}
    load_agent = BaseEnv._load_agent

    def load_panda(env: Any, *args: Any, **kwargs: Any) -> None:
        _check_robot(env_id, env.robot_uids)
        load_agent(env, *args, **kwargs)

    def refuse_download(_question: str) -> NoReturn:
        raise OnlookerError(
            f"{env_id} needs assets that are not on this computer. Get them with "
            f"`python -m mani_skill.utils.download_asset {env_id}`."
        )

    def noting(build: Any) -> Any:
        def build_and_note(builder: Any, *args: Any, **kwargs: Any) -> Any:
            body = build(builder, *args, **kwargs)
            blueprints[body] = builder
            return body

        return build_and_note

    with ExitStack() as stack:
        stack.enter_context(patch.object(BaseEnv, "_load_agent", load_panda))
        stack.enter_context(patch.object(download_asset, "prompt_yes_no", refuse_download))
        for kind in (ActorBuilder, LinkBuilder):
            noted = noting(kind.build_physx_component)
            stack.enter_context(patch.object(kind, "build_physx_component", noted))
        for module, name in product(_NAMED_IN, _NEED_VULKAN):
            stack.enter_context(patch.object(import_module(module), name, _Undrawn))
        # It collects all garbage for each scene, which takes four times as long as the rest.
        stack.enter_context(patch("mani_skill.envs.sapien_env.gc"))
        stack.enter_context(redirect_stdout(io.StringIO()))
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        try:
            yield blueprints
        except OnlookerError:
            raise
        except Exception as error:  # A task's own code may raise anything.
            raise OnlookerError(
                f"ManiSkill cannot build {env_id} ({error!r}). It may lack assets, or need a "
                f"renderer. Try `python -m mani_skill.examples.demo_random_action -e {env_id}`."
            ) from error


def _check_robot(env_id: str, robot: Any) -> None:
    if robot not in PANDAS:
        has = " and ".join(map(str, robot)) if isinstance(robot, tuple) else robot
        raise OnlookerError(
            f"The robot of {env_id} is {has}, and a policy drives a single Panda arm with its "
            f"gripper. Choose a task for {' or '.join(PANDAS)}, such as PushCube-v1."
        )


class _Undrawn:
    """A material or texture that only remembers its colour."""

    def __init__(self, *_args: Any, base_color: Sequence[float] = (), **_kwargs: Any) -> None:
        self.base_color = base_color

    def set_base_color(self, colour: Sequence[float]) -> None:
        self.base_color = colour

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("set_"):
            raise AttributeError(name)
        return lambda *_: None
