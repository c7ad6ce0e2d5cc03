"""The nodes' log files, shown as they grow."""

import sys
from collections.abc import Iterable
from pathlib import Path

_REFUSAL = "error: "


class Logs:
    def __init__(self, folder: Path, names: Iterable[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.paths = {name: folder / f"{name}.log" for name in names}
        for path in self.paths.values():
            path.touch()
        self._read = {name: path.stat().st_size for name, path in self.paths.items()}
        self._reasons: dict[str, str] = {}

    def echo(self) -> None:
        for name, path in self.paths.items():
            with path.open("rb") as file:
                file.seek(self._read[name])
                lines, newline, _ = file.read().rpartition(b"\n")
            self._read[name] += len(lines + newline)
            for line in lines.decode(errors="replace").splitlines():
                if line.startswith(_REFUSAL):
                    self._reasons[name] = line.removeprefix(_REFUSAL)
                print(f"{name}: {line}", file=sys.stderr, flush=True)

    def reason(self, name: str) -> str:
        """Why the node says that it ended, or where to look."""
        return self._reasons.get(name, f"See {self.paths[name]}.")
