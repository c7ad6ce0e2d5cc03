"""The `record` launch, and the nodes that every deployment shares."""

from pathlib import Path

from onlooker.core.errors import OnlookerError
from onlooker.core.files import folder_contents
from onlooker.sim2real.launching.description import Arguments, Process
from onlooker.sim2real.recording import names
from onlooker.sim2real.ros.topics import STOP
from onlooker.sim2real.seeing.launch import graph_nodes

_PACKAGE = "onlooker.sim2real.recording"
_SEEDS = 2**32


def logging_nodes(out: Path, sim: bool, own_keys: dict[str, str] | None = None) -> list[Process]:
    """The logger and, for a real robot, the keys that mark a trial or stop it."""
    # A rare turn keeps the simulated robot from starting without the logger, or outrunning it.
    parameters = {"out": out, "sim": sim} | ({"turn_period": 0.5} if sim else {})
    logger = Process("logger", f"{_PACKAGE}.logger", "logger", parameters)
    keys = {"y": names.MARK_SUCCESS, "n": names.MARK_FAILURE, "u": names.UNDO_MARK, " ": STOP}
    return [logger] if sim else [logger, _keys(keys | (own_keys or {}))]


def record(arguments: Arguments) -> list[Process]:
    """The recorder. With a task, its objects are tracked and stored as scene graphs."""
    task, rig = arguments.task, arguments.rig
    if arguments.sim and not task:
        raise OnlookerError("A simulated recording needs a task. Name one, such as drawer.")
    if task and not (rig or arguments.sim):
        raise OnlookerError(
            f"The objects of {task} cannot be placed without the camera's pose. Give the rig file "
            "from `onlooker calibrate`, or leave out the task to record images alone."
        )
    parameters = {"task": task or None, "rig": rig}
    own = {"out": arguments.out, "sim": arguments.sim, "episodes": arguments.episodes}
    nodes = graph_nodes(None, rig, task) if task else []
    nodes.append(Process("recorder", f"{_PACKAGE}.recorder_node", "logger", parameters | own))
    if not arguments.sim:
        return [*nodes, _keys({"r": names.START, "s": names.STOP, "d": names.DISCARD})]
    # These are neither the scenes of `deploy --sim` with the same seed, nor of an earlier sitting.
    seed = (arguments.seed + _SEEDS // 2 + len(folder_contents(arguments.out))) % _SEEDS
    shown = parameters | {"seed": seed, "operator": False}
    return [Process("robot", f"{_PACKAGE}.demonstrator_node", "robot", shown), *nodes]


def _keys(services: dict[str, str]) -> Process:
    keys = {"keys": [f"{key}={service}" for key, service in services.items()]}
    return Process("keys", f"{_PACKAGE}.keys", parameters=keys, lockstep=False, terminal=True)
