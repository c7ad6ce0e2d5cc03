"""A lens described in a file beside the frames: as ROS, OpenCV or RealSense's library saves it."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from onlooker.core.bounded_yaml import BoundedLoader
from onlooker.core.camera import UNTURNED, Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.files import folder_contents
from onlooker.core.parsing import MALFORMED, bounded_bytes, load_json
from onlooker.perception.datasets.calibration import (
    Calibration,
    RigCamera,
    uncalibrated,
    with_rig,
)
from onlooker.perception.datasets.names import listed, subject, words

_SUFFIXES = (".yaml", ".yml", ".json")
_NAMES = {"camera", "calib", "calibration", "intrinsic", "intrinsics", "ost"}
_MAX_BYTES = 1_000_000
_DISTORTION = re.compile(r"d|coeffs|dist(ortion)?(_?coef\w*)?")
_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")


class _Loader(BoundedLoader):
    """It reads OpenCV's matrices too."""


_Loader.yaml_constructors = {
    **yaml.SafeLoader.yaml_constructors,
    "tag:yaml.org,2002:opencv-matrix": yaml.SafeLoader.construct_yaml_map,
}


def user_calibration(
    path: Path, name: str, folders: Sequence[Path], depth: str | None, rig: RigCamera | None
) -> Calibration | None:
    """For the camera `name`, from the first of `folders` that has a file, and from the rig."""
    if depth is None and rig is None:
        return None
    own = next(filter(None, (_file_in(folder, name) for folder in folders)), None)
    calibration = with_rig(read_calibration(own) if own else None, rig)
    if depth is not None and calibration is None:
        texts = [file.name for folder in folders for file in _texts_in(folder)]
        others = f" (only {listed(texts)})" if texts else ""
        found = f"depth in {depth}, and no camera_info.yaml or intrinsics.json beside it{others}"
        raise uncalibrated(path, found, rig)
    return calibration


def read_calibration(path: Path) -> Calibration:
    content = _content(path)
    try:
        calibration = _calibration(path, {str(key).lower(): content[key] for key in content})
    except MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise OnlookerError(
            f"{path} is no calibration: {cause}. It has: {listed(content)}. Write ROS's camera "
            "info, or the numbers width, height, fx, fy, cx and cy."
        ) from error
    camera = calibration.camera
    in_pixels = all(1 < focal < math.inf for focal in (camera.fx, camera.fy))
    if not (in_pixels and 1 < camera.cx < camera.width and 1 < camera.cy < camera.height):
        raise OnlookerError(
            f"{path} gives fx {camera.fx:g}, fy {camera.fy:g}, cx {camera.cx:g} and cy "
            f"{camera.cy:g} for {camera.width} x {camera.height}. Give them in pixels, with the "
            "centre inside the image."
        )
    return calibration


def _texts_in(folder: Path) -> list[Path]:
    return [path for path in folder_contents(folder) if path.suffix.lower() in _SUFFIXES]


def _file_in(folder: Path, name: str) -> Path | None:
    """Any further word in a file's name must be the recording's: `left_camera.yaml` for `left`."""
    fitting: dict[Path, int] = {}
    for path in _texts_in(folder):
        said = set(words(path.stem))
        further = set(subject(path.stem)) - _NAMES - {"info"}
        if said & _NAMES and "depth" not in said and further <= set(words(name)):
            fitting[path] = len(further)
    best = [path for path in fitting if fitting[path] == max(fitting.values())]
    if len(best) > 1:
        raise OnlookerError(
            f"{folder} has several calibrations: {listed(path.name for path in best)}. Keep one."
        )
    return best[0] if best else None


def _content(path: Path) -> dict[Any, Any]:
    try:
        if path.suffix.lower() == ".json":
            content = load_json(path, _MAX_BYTES)
        else:  # OpenCV's first line is no YAML, and `ros2 topic echo` writes many documents.
            text = bounded_bytes(path, _MAX_BYTES).replace(b"%YAML:", b"#", 1)
            content = next(yaml.load_all(text, _Loader), None)
        if not isinstance(content, dict):
            raise ValueError("it has no named values")
    except (*MALFORMED, yaml.YAMLError) as error:
        raise OnlookerError(
            f"{path} cannot be read as a calibration ({error}). Correct it, and save it as UTF-8."
        ) from error
    return content


def _calibration(path: Path, content: dict[str, Any]) -> Calibration:
    def first(*keys: str) -> Any:
        return content[next((key for key in keys if key in content), keys[0])]

    width, height = int(first("width", "image_width")), int(first("height", "image_height"))
    if "camera_matrix" in content or "k" in content:
        fx, _, cx, _, fy, cy, _, _, _ = _numbers(first("camera_matrix", "k"))
    else:
        fx, fy, cx, cy = _numbers(
            [first("fx"), first("fy"), first("cx", "ppx"), first("cy", "ppy")]
        )
    distortion = _distortion(content)
    usual = "rational_polynomial" if len(distortion) > 5 else "plumb_bob"
    usual = "equidistant" if content.get("fisheye_model") else usual
    model = content.get("distortion_model", content.get("model", usual))
    # RealSense's own ROS driver passes its Brown-Conrady models on as plumb_bob.
    if not isinstance(model, str) or "brown" in model.lower():
        model = "plumb_bob"
    scale = float(content["depth_scale"]) if "depth_scale" in content else None
    if scale is not None and not 0 < scale < math.inf:
        raise ValueError(f"depth_scale is {scale}")
    return Calibration(
        str(path),
        Camera(width, height, fx, fy, cx, cy, (0.0, 0.0, 0.0), UNTURNED),
        model,
        distortion,
        # RealSense gives metres per unit, and Open3D units per metre.
        min(scale, 1 / scale) if scale else None,
    )


def _distortion(content: dict[str, Any]) -> tuple[float, ...]:
    """One that went unnoticed would bend every position."""
    if key := next(filter(_DISTORTION.fullmatch, content), None):
        return _numbers(content[key])
    if content.keys().isdisjoint(_COEFFICIENTS):
        return ()
    if "k4" in content and "p1" not in content:
        raise ValueError("k1 to k4 without p1 are a fisheye's, which cannot be undone")
    return _numbers([content.get(name, 0) for name in _COEFFICIENTS[: 8 if "k4" in content else 5]])


def _numbers(values: Any) -> tuple[float, ...]:
    values = values["data"] if isinstance(values, dict) else values
    rows = (row if isinstance(row, list) else [row] for row in values)
    return tuple(float(number) for row in rows for number in row)
