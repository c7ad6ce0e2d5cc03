"""Measured values, written into the user's rig file."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from onlooker.core.errors import OnlookerError
from onlooker.core.files import atomic_path
from onlooker.core.rig import Rig
from onlooker.core.rig_file import FORMAT_VERSION, read_rig


def update_rig(path: Path, changes: Mapping[str, Mapping[str, Any]], defaults: Rig) -> Rig:
    """Set keys by section, or remove those that are None. Comments and all else stay.

    A file that is absent is made. One that would not be a valid rig afterwards is left alone.
    """
    real = path.resolve()  # A link stays a link.
    text = f"format_version = {FORMAT_VERSION}\n"
    if real.exists():
        read_rig(path, defaults)
        text = real.read_bytes().decode("utf-8-sig")
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    for name, values in changes.items():
        section = document.setdefault(name, tomlkit.table())
        for key, value in values.items():
            if value is None:
                section.pop(key, None)
            else:
                section[key] = value
    real.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(real) as temporary:
        line_end = "\r\n" if "\r\n" in text else "\n"
        temporary.write_text(tomlkit.dumps(document), "utf-8", newline=line_end)
        if real.exists():
            shutil.copymode(real, temporary)
        try:
            return read_rig(temporary, defaults)
        except OnlookerError as error:
            cause = str(error).removeprefix(f"{temporary}: ")
            raise OnlookerError(f"{path} is left as it was, because then {cause}") from None
