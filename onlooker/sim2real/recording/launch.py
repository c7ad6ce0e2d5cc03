"""The nodes that every deployment shares."""

from pathlib import Path

from onlooker.sim2real.launching.description import Process
from onlooker.sim2real.recording import names
from onlooker.sim2real.ros.topics import STOP

_PACKAGE = "onlooker.sim2real.recording"


def logging_nodes(out: Path, sim: bool) -> list[Process]:
    """The logger and, for a real robot, the keys that mark a trial or stop it."""
    # A rare turn keeps the simulated robot from starting without the logger, or outrunning it.
    parameters = {"out": out, "sim": sim} | ({"turn_period": 0.5} if sim else {})
    logger = Process("logger", f"{_PACKAGE}.logger", "logger", parameters)
    keys = {"y": names.MARK_SUCCESS, "n": names.MARK_FAILURE, "u": names.UNDO_MARK, " ": STOP}
    return [logger] if sim else [logger, _keys(keys)]


def _keys(services: dict[str, str]) -> Process:
    bindings = [f"{key}={service}" for key, service in services.items()]
    return Process("keys", f"{_PACKAGE}.keys", parameters={"keys": bindings}, lockstep=False)
