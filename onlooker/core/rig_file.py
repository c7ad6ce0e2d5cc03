"""A rig from the user's TOML file, or from a policy's metadata."""

from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onlooker.core import g1, panda
from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.files import check_version
from onlooker.core.parsing import MALFORMED, load_toml
from onlooker.core.rig import Marker, Mount, Rig
from onlooker.core.rotations import matrix_of

FORMAT_VERSION = 1


class _Setting(NamedTuple):
    low: float
    high: float
    unit: str
    length: int = 1
    whole: bool = False


_POINT = _Setting(-5, 5, "metres", length=3)
_QUAT = _Setting(-1, 1, "a unit quaternion", length=4)
_SHARE = _Setting(0, 1, "fractions of one")
_FACTOR = _Setting(0.3, 3, "multiples of the commanded gain")
_SCATTER = _Setting(0, 0.05, "metres")
_SETTINGS: dict[str, Any] = {
    "format_version": _Setting(1, 1e6, "whole numbers", whole=True),
    "table_height": _Setting(-1, 0.5, "metres above the robot's base"),
    "camera": {
        "position": _POINT,
        "look_at": _POINT,
        "quat_wxyz": _QUAT,
        "width": _Setting(64, 8192, "pixels", whole=True),
        "height": _Setting(48, 8192, "pixels", whole=True),
        "fx": _Setting(30, 20000, "pixels"),
        "fy": _Setting(30, 20000, "pixels"),
        "cx": _Setting(1, 8192, "pixels"),
        "cy": _Setting(1, 8192, "pixels"),
    },
    "wrist_camera": {"position": _Setting(-0.5, 0.5, "metres", length=3), "quat_wxyz": _QUAT},
    "marker": {
        "side": _Setting(0.03, 1, "metres"),
        "position": _Setting(-3, 3, "metres", length=2),
        "heading": _Setting(-6.3, 6.3, "radians"),
    },
    "arm": {
        "rate_hz": _Setting(2, 100, "hertz"),
        "latency": _Setting(0, 0.5, "seconds"),
        "linear_stiffness": _Setting(50, 3000, "newtons per metre"),
        "linear_damping": _Setting(5, 500, "newton seconds per metre"),
        "angular_stiffness": _Setting(1, 300, "newton metres per radian"),
        "angular_damping": _Setting(0.1, 50, "newton metre seconds per radian"),
        "target_linear_speed": _Setting(0.01, panda.MAX_LINEAR_SPEED, "metres per second"),
        "target_angular_speed": _Setting(0.05, panda.MAX_ANGULAR_SPEED, "radians per second"),
        "max_lead": _Setting(0.005, 0.2, "metres"),
        "workspace_low": _Setting(-1.2, 1.2, "metres", length=3),
        "workspace_high": _Setting(-1.2, 1.2, "metres", length=3),
    },
    "gripper": {
        "delay": _Setting(0, 2, "seconds"),
        "speed": _Setting(0.005, 0.2, "metres per second"),
        "force": _Setting(1, 140, "newtons"),
    },
    "box_noise": {
        "lateral": _SCATTER,
        "depth": _SCATTER,
        "size": _SCATTER,
        "yaw": _Setting(0, 0.5, "radians"),
        "dropout": _SHARE,
    },
    "depth_noise": {
        "axial": _SCATTER,
        "correlated": _SHARE,
        "step": _Setting(0.001, 0.02, "metres"),
        "holes": _SHARE,
        "grazing_angle": _Setting(0.5, 1.57, "radians"),
        "edge_dropout": _SHARE,
        "flying": _SHARE,
    },
    "g1": {
        "variant": _Setting(23, 29, "joints", whole=True),
        "stiffness": _FACTOR,
        "damping": _FACTOR,
        "latency": _Setting(0, 0.06, "seconds"),
    },
}


def read_rig(path: Path, defaults: Rig | None = None) -> Rig:
    """The rig that `path` describes, with `defaults` for whatever it leaves out."""
    defaults = defaults or Rig()
    try:
        content = load_toml(path)
    except MALFORMED as error:
        raise OnlookerError(
            f"{path} cannot be read as a rig ({error}). Give a TOML file saved as UTF-8."
        ) from error
    # A newer file's unknown keys are not the user's mistake.
    if isinstance(version := content.get("format_version"), int):
        check_version(path, version, FORMAT_VERSION)
    try:
        settings = _checked(content, _SETTINGS, prefix="")
        settings.pop("format_version", None)
        camera = _camera(settings.pop("camera", {}), defaults.camera)
        raised = settings.get("table_height", defaults.table_height) - defaults.table_height
        x, y, floor = defaults.arm.workspace_low
        arm = replace(defaults.arm, workspace_low=(x, y, floor + raised))
        mount = _mount(settings.pop("wrist_camera", None)) or defaults.wrist_camera
        marker = _marker(settings.pop("marker", None)) or defaults.marker
        rig = replace(defaults, camera=camera, arm=arm, wrist_camera=mount, marker=marker)
        rig = _updated(rig, settings)
        _check_agreement(rig)
    except OnlookerError as error:
        raise OnlookerError(f"{path}: {error}") from None
    return rig


def stated_camera_keys(path: Path) -> set[str]:
    """Those that a valid rig file gives itself, and does not leave to the simulated camera."""
    return set(load_toml(path).get("camera", {}))


def plausible_range(section: str, key: str) -> tuple[float, float]:
    setting = _SETTINGS[section][key]
    return setting.low, setting.high


def rig_from_dict(content: Mapping[str, Any]) -> Rig:
    """The inverse of `dataclasses.asdict`, also after a trip through JSON."""
    rest = dict(content)
    mount, marker = _mount(rest.pop("wrist_camera", None)), _marker(rest.pop("marker", None))
    return _updated(Rig(wrist_camera=mount, marker=marker), rest)


def _marker(settings: Mapping[str, Any] | None) -> Marker | None:
    if settings is None:
        return None
    if missing := sorted({"side", "position"} - set(settings)):
        raise OnlookerError(
            f"marker.{missing[0]} is missing. Give the black square's side, and its centre as "
            "position = [x, y], in metres."
        )
    return Marker(settings["side"], tuple(settings["position"]), settings.get("heading", 0.0))


def _mount(settings: Mapping[str, Any] | None) -> Mount | None:
    if not settings:
        return None
    if missing := {"position", "quat_wxyz"} - set(settings):
        raise OnlookerError(f"wrist_camera.{missing.pop()} is missing. Run `onlooker calibrate`.")
    _check_unit("wrist_camera", settings["quat_wxyz"])
    return Mount(tuple(settings["position"]), tuple(settings["quat_wxyz"]))


def _updated(old: Any, new: Any) -> Any:
    if is_dataclass(old) and not isinstance(old, type):
        return replace(old, **{key: _updated(getattr(old, key), new[key]) for key in new})
    return tuple(_updated(None, item) for item in new) if isinstance(new, list | tuple) else new


def _checked(content: dict[str, Any], known: dict[str, Any], prefix: str) -> dict[str, Any]:
    checked = {}
    for key, value in content.items():
        name = prefix + key
        if key not in known:
            choices = ", ".join(get_close_matches(key, known, n=1) or known)
            raise OnlookerError(f"{name} is not a setting. Remove it, or write {choices}.")
        if isinstance(known[key], _Setting):
            checked[key] = _numbers(name, value, known[key])
        elif isinstance(value, dict):
            checked[key] = _checked(value, known[key], prefix=f"{name}.")
        else:
            raise OnlookerError(f"{name} is a section. Write [{name}] with its keys below it.")
    return checked


def _numbers(name: str, value: Any, setting: _Setting) -> Any:
    numbers = value if setting.length > 1 and isinstance(value, list) else [value]
    kinds = (int,) if setting.whole else (int, float)
    if len(numbers) != setting.length or any(type(number) not in kinds for number in numbers):
        single = "a whole number" if setting.whole else "a number"
        wanted = f"a list of {setting.length} numbers" if setting.length > 1 else single
        raise OnlookerError(f"{name} is {value!r}. Write {wanted}, without quotes.")
    if not all(setting.low <= number <= setting.high for number in numbers):
        raise OnlookerError(
            f"{name} = {value} is implausible. Give it in {setting.unit}, "
            f"from {setting.low:g} to {setting.high:g}."
        )
    if setting.length > 1:
        return tuple(map(float, numbers))
    return value if setting.whole else float(value)


def _camera(settings: dict[str, Any], default: Camera) -> Camera:
    target, quat = settings.pop("look_at", None), settings.pop("quat_wxyz", None)
    if target and quat:
        raise OnlookerError("camera.look_at and camera.quat_wxyz are both given. Keep one.")
    width, height = settings.get("width", default.width), settings.get("height", default.height)
    # Intrinsics that are left out keep the default's vertical field of view at the new size.
    scaled = default.scaled(height / default.height)
    scaled = replace(scaled, width=width, cx=scaled.cx + (width - scaled.width) / 2)
    resized = (width, height) != (default.width, default.height)
    camera = replace(scaled if resized else default, **settings)
    if quat:
        _check_unit("camera", quat)
        return _updated(camera, {"rotation": matrix_of(quat).tolist()})
    if target:
        if np.hypot(*np.subtract(target, camera.position)[:2]) < 1e-3:
            raise OnlookerError(
                "camera.look_at is straight above or below camera.position, which leaves the "
                "image's up open. Give camera.quat_wxyz instead."
            )
        aimed = Camera.looking_at(camera.position, target, width, height, vertical_fov=1.0)
        return replace(camera, rotation=aimed.rotation)
    return camera


def _check_unit(section: str, quat_wxyz: tuple[float, ...]) -> None:
    length = np.linalg.norm(quat_wxyz)
    if abs(length - 1) > 0.01:
        raise OnlookerError(f"{section}.quat_wxyz has length {length:.3f}. Give a unit quaternion.")


def _check_agreement(rig: Rig) -> None:
    camera, arm = rig.camera, rig.arm
    if camera.cx >= camera.width or camera.cy >= camera.height:
        raise OnlookerError(
            "camera.cx and camera.cy lie outside the image. Give camera.width and camera.height "
            "of the calibration that they come from."
        )
    if camera.position[2] <= rig.table_height:
        raise OnlookerError(
            "camera.position is not above table_height. Give both in the robot's base frame, z up."
        )
    if camera.rotation[2][2] >= 0:
        raise OnlookerError(
            "camera.quat_wxyz or camera.look_at points the camera away from the table. The "
            "quaternion is w first, and of the optical frame: x right, y down, z forward."
        )
    if not (100 / arm.rate_hz).is_integer():
        raise OnlookerError(
            f"arm.rate_hz = {arm.rate_hz:g} is no whole number of 10 ms physics steps. Choose 5, "
            "10, 20, 25 or 50."
        )
    if arm.latency >= 1 / arm.rate_hz:
        raise OnlookerError(
            f"arm.latency = {arm.latency:g} s is a whole control period or more. Lower it or "
            "arm.rate_hz."
        )
    if not np.less(arm.workspace_low, arm.workspace_high).all():
        raise OnlookerError(
            "arm.workspace_low is not below arm.workspace_high on every axis. Give the box's "
            "lowest and highest corner."
        )
    if rig.g1.variant not in g1.MISSING_JOINTS:
        raise OnlookerError(
            f"g1.variant = {rig.g1.variant} is no G1. Write 29, 27 (a locked waist) or 23."
        )
