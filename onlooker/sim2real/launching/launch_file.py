"""What the files in launch/ share. Each hands its arguments to one `onlooker` command.

`ros2 launch` would stop separate nodes all at once, and cannot give them a network of their own.
"""

import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onlooker.core.errors import OnlookerError
from onlooker.sim2real.launching.environment import tied_to_parent

_MEANINGS = {
    "policy": "A run folder, an .onnx file, or a bundled policy's name",
    "task": "A name from `onlooker list`",
    "sim": "true rehearses with a simulated robot, and false talks to the real one",
    "dry_run": "true shows what would be sent, and sends nothing",
    "params": "A parameter file",
    "rig": "A rig file",
    "out": "The folder to write into",
    "episodes": "End after this many",
    "seed": "Fixes every random choice",
    "mugs": "Meshes for the simulated table, with spaces between them",
    "motions": "Motion files, with spaces between them",
    "text": "The instruction to plan for, until another is published",
}
_POSITIONALS, _SWITCHES, _LISTS = ("policy", "task"), ("sim", "dry_run"), ("mugs", "motions")
# After Ctrl-C each role may take 12 s to stop.
_KILL_AFTER_SECONDS = "60"


@dataclass(frozen=True)
class LaunchFile:
    path: str
    command: Sequence[str]
    own_defaults: Mapping[str, str]

    def defaults(self) -> dict[str, str]:
        """`ros2 launch` passes over a mistyped name, so a real robot is never the default."""
        params = self.path.removesuffix(".launch.py") + ".yaml"
        shared = {"sim": "true", "params": str(Path(params).absolute())}
        return (
            shared | dict.fromkeys(("rig", "out", "episodes", "seed"), "") | {**self.own_defaults}
        )

    def command_line(self, given: Mapping[str, str]) -> list[str]:
        """The arguments of `onlooker`."""
        words = list(self.command)
        values = {name: given.get(name, default) for name, default in self.defaults().items()}
        words += [values.pop(name) for name in _POSITIONALS if values.get(name)]
        for name, value in values.items():
            flag = "--" + name.replace("_", "-")
            if name in _SWITCHES:
                if value.lower() not in ("true", "false"):
                    raise OnlookerError(f"{name} is {value!r}. Make it true or false.")
                words += [flag] if value.lower() == "true" else []
            elif value:
                words += [flag, *(shlex.split(value) if name in _LISTS else [value])]
        return words

    def describe(self) -> Any:
        from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction

        from launch import LaunchDescription  # type: ignore[attr-defined]  # It finds launch/.

        def start(context: Any) -> list[Any]:
            words = self.command_line(context.launch_configurations)
            process = ExecuteProcess(
                # `ros2 launch` leaves its children running when it gets SIGTERM.
                cmd=[*tied_to_parent(), sys.executable, "-m", "onlooker", *words],
                name="onlooker",
                output="screen",
                sigkill_timeout=_KILL_AFTER_SECONDS,
            )
            return [process]

        declarations = [
            DeclareLaunchArgument(name, default_value=default, description=_MEANINGS[name])
            for name, default in self.defaults().items()
        ]
        return LaunchDescription([*declarations, OpaqueFunction(function=start)])
