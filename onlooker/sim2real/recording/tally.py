"""The trials of a deployment, on disk after every mark."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onlooker.core.errors import OnlookerError
from onlooker.core.files import plain_json, read_json, write_json

FORMAT_VERSION = 1


class Tally:
    def __init__(self, path: Path) -> None:
        if path.exists():
            raise OnlookerError(f"{path} holds an earlier deployment's trials. Choose another out.")
        self._path = path
        self._save([], [])

    def __str__(self) -> str:
        successes = sum(trial["success"] for trial in self._trials)
        return f"{successes} of {len(self._trials)} trials succeeded."

    def add(self, trial: Any) -> None:
        if not _is_trial(trial):
            raise OnlookerError(f'{trial!r} is no trial. Give it "success": true or false.')
        self._save([*self._trials, plain_json(trial)], self._undone)

    def undo(self) -> None:
        if not self._trials:
            raise OnlookerError("No trial has been marked, so none is undone.")
        self._save(self._trials[:-1], [*self._undone, self._trials[-1]])

    def _save(self, trials: list[dict[str, Any]], undone: list[dict[str, Any]]) -> None:
        write_json(
            self._path, {"format_version": FORMAT_VERSION, "trials": trials, "undone": undone}
        )
        self._trials, self._undone = trials, undone


def read_trials(path: Path) -> list[dict[str, Any]]:
    trials = read_json(path, FORMAT_VERSION).get("trials")
    if not isinstance(trials, list) or not all(map(_is_trial, trials)):
        raise OnlookerError(f"{path} holds no list of trials. Restore it from a copy.")
    return trials


def _is_trial(trial: Any) -> bool:
    return isinstance(trial, Mapping) and isinstance(trial.get("success"), bool)
