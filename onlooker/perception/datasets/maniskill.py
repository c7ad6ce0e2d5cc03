"""ManiSkill's trajectories: an HDF5 file, and a JSON file of the same name."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from onlooker.core.camera import UNTURNED, Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.parsing import MALFORMED, load_json
from onlooker.core.rotations import matrix_of
from onlooker.perception.datasets.calibration import Calibration, uncalibrated, with_rig
from onlooker.perception.datasets.names import choose, listed
from onlooker.perception.datasets.recording import MAX_FPS, NO_DEPTH, Choices, Recording, Shot
from onlooker.perception.video import check_length, check_resolution

_USUAL_FPS = 20
_BLOCK_BYTES = 24_000_000
_ROOT_STATE, _WIDEST_STATE = 13, 1000
_STILL = 1e-4


class Trajectory(NamedTuple):
    source: str
    states: dict[str, dict[str, np.ndarray]]
    """Under `actors` and `articulations`, each one's state in every frame."""
    seed: int
    fps: float


def has_images(path: Path) -> bool:
    with _opened(path) as file:
        return any(_cameras(_member(file, name)) for name in _trajectories(file)[:1])


def maniskill_recordings(path: Path, choices: Choices) -> list[Recording]:
    with _opened(path) as file:
        names = _some_trajectories(path, file)
        return [_recording(path, name, _member(file, name), choices) for name in names]


def maniskill_trajectories(path: Path, env_id: str) -> Iterator[Trajectory]:
    """The states of each episode that is not marked a failure. Actions are never read."""
    with _opened(path) as file:
        names = _some_trajectories(path, file)
        seeds, fps = _episode_seeds(path, env_id), _control_rate(path)
        for name in names:
            verdicts = _member(file, f"{name}/success")
            if verdicts is None or verdicts[-1:].any():
                yield Trajectory(
                    f"{path}#{name}", _states(path, file, name, fps), seeds.get(name, 0), fps
                )


def _episode_seeds(path: Path, env_id: str) -> dict[str, int]:
    description = path.with_suffix(".json")
    try:
        described = load_json(description)
        shown = (described["env_info"] or {}).get("env_id", env_id)
        seeds = {
            f"traj_{episode['episode_id']}": int(np.ravel(episode["episode_seed"])[0]) % 2**32
            for episode in described["episodes"]
        }
    except MALFORMED as error:
        raise OnlookerError(
            f"{description} does not describe the episodes of {path.name} ({error!r}). Restore it: "
            "ManiSkill writes the two together."
        ) from error
    if shown != env_id:
        raise OnlookerError(f"{path} shows {shown}, not {env_id}. Teach maniskill:{shown}.")
    return seeds


def _states(path: Path, file: h5py.File, name: str, fps: float) -> dict[str, dict[str, np.ndarray]]:
    states: dict[str, dict[str, np.ndarray]] = {}
    for kind in ("actors", "articulations"):
        group = _member(file, f"{name}/env_states/{kind}")
        for body in group or ():
            rows = _member(group, body)
            check_length(path, len(rows) / fps, len(rows))
            if rows.ndim != 2 or not _ROOT_STATE <= rows.shape[1] <= _WIDEST_STATE:
                raise ValueError(f"{rows.name} has shape {rows.shape}")
            states.setdefault(kind, {})[body] = rows[:].astype(np.float32)
    if not (arrays := [rows for named in states.values() for rows in named.values()]):
        raise OnlookerError(
            f"{path} has no env_states in {name}. It has: {listed(_member(file, name))}. Record it "
            "with RecordEpisode(record_env_state=True)."
        )
    if len(set(map(len, arrays))) > 1 or not all(np.isfinite(rows).all() for rows in arrays):
        raise ValueError(f"the env_states of {name} differ in length or are not finite")
    return states


def _some_trajectories(path: Path, file: h5py.File) -> list[str]:
    if not (names := _trajectories(file)):
        raise OnlookerError(
            f"{path} has no traj_0, traj_1 and so on, as ManiSkill writes. It has: "
            f"{listed(file)}. Give a ManiSkill file, or save the frames as videos."
        )
    return names


def _recording(path: Path, name: str, episode: h5py.Group, choices: Choices) -> Recording:
    if not (cameras := _cameras(episode)):
        raise OnlookerError(
            f"{path} has no colour images in {name}. It has: {listed(episode)}. Render them with "
            f"`python -m mani_skill.trajectory.replay_trajectory --traj-path {path} --save-traj "
            "--use-env-states -o rgbd`."
        )
    camera = choose(path, "camera", cameras, choices.camera)
    sensor = _member(episode, f"obs/sensor_data/{camera}")
    count, height, width, _ = _member(sensor, "rgb").shape
    fps = choices.fps or _control_rate(path)
    check_resolution(path, width, height)
    check_length(path, count / fps, count)
    depths = ["depth"] * ("depth" in sensor)
    with_depth = choices.depth != NO_DEPTH and bool(depths or choices.depth)
    if with_depth:
        choose(path, "depth", depths, choices.depth)
    calibration = _calibration(path, episode, camera, width, height) or with_rig(None, choices.rig)
    if with_depth and calibration is None:
        found = f"{listed(_member(episode, 'obs'))} in {name}/obs, and no sensor_param of {camera}"
        raise uncalibrated(path, found, choices.rig)
    shots = partial(_shots, path, sensor.name, with_depth, fps)
    whole_millimetres = with_depth and _member(sensor, "depth").dtype.kind != "f"
    scale = 0.001 if whole_millimetres else None
    return Recording(path, f"{path.name}#{name}", shots, calibration, scale)


def _control_rate(path: Path) -> float:
    description = path.with_suffix(".json")
    try:
        environment = load_json(description)["env_info"] or {}
        settings = environment.get("env_kwargs", {}).get("sim_config") or {}
        fps = float(settings.get("control_freq", _USUAL_FPS))
        if not 0 < fps <= MAX_FPS:
            raise ValueError(f"control_freq is {fps}")
    except MALFORMED as error:
        raise OnlookerError(
            f"{description} does not give the rate of {path.name} ({error}). Restore it, or give "
            f"--fps, which for most tasks is {_USUAL_FPS}."
        ) from error
    return fps


def _calibration(
    path: Path, episode: h5py.Group, camera: str, width: int, height: int
) -> Calibration | None:
    parameters = _member(episode, f"obs/sensor_param/{camera}")
    if parameters is None:
        return None
    (fx, _, cx), (_, fy, cy), _ = _member(parameters, "intrinsic_cv")[0].tolist()
    if not (fx > 0 and fy > 0 and math.isfinite(fx + fy + cx + cy)):
        return None
    # SAPIEN counts from the first pixel's corner, and we from its centre.
    lens = Camera(width, height, fx, fy, cx - 0.5, cy - 0.5, (0.0, 0.0, 0.0), UNTURNED)
    from_world = _member(parameters, "extrinsic_cv")[:, :3].astype(float)
    if np.ptp(from_world, axis=0).max() < _STILL:
        base_position, base_turn = _base_pose(episode)
        turn = from_world[0, :, :3].T
        position = base_turn.T @ (-turn @ from_world[0, :, 3] - base_position)
        lens = lens.placed(base_turn.T @ turn, position)
    return Calibration(str(path), lens)


def _base_pose(episode: h5py.Group) -> tuple[np.ndarray, np.ndarray]:
    """The robot is the articulation whose joints the agent reports. Without one, the world."""
    joints = _member(episode, "obs/agent/qpos")
    bodies = _member(episode, "env_states/articulations")
    if joints is not None and bodies is not None:
        for name in bodies:
            state = _member(bodies, name)[0]
            own = state[_ROOT_STATE : (len(state) + _ROOT_STATE) // 2]
            if own.shape == joints[0].shape and np.allclose(own, joints[0], atol=_STILL):
                return state[:3].astype(float), matrix_of(state[3:7])
    return np.zeros(3), np.eye(3)


def _shots(path: Path, sensor: str, with_depth: bool, fps: float) -> Iterator[Shot]:
    with _opened(path) as file:
        colours = _member(file, f"{sensor}/rgb")
        if colours.dtype != np.uint8 or colours.shape[3] != 3:
            raise ValueError(f"rgb is {colours.dtype} of shape {colours.shape}")
        depths: Iterator[np.ndarray | None] = repeat(None, len(colours))
        if with_depth:
            depths = (depth[..., 0] for depth in _frames(_member(file, f"{sensor}/depth")))
        for index, (image, depth) in enumerate(zip(_frames(colours), depths, strict=True)):
            yield Shot(index / fps, image, depth)


def _frames(images: h5py.Dataset) -> Iterator[np.ndarray]:
    """A compressed chunk spans many frames, and is unpacked whole for each read."""
    fitting = max(_BLOCK_BYTES // (math.prod(images.shape[1:]) * images.dtype.itemsize), 1)
    span = images.chunks[0] if images.chunks else 1
    for chunk in range(0, len(images), span):
        for start in range(chunk, min(chunk + span, len(images)), fitting):
            yield from map(np.copy, images[start : min(start + fitting, chunk + span)])


def _trajectories(file: h5py.File) -> list[str]:
    names = [name for name in file if re.fullmatch("traj_[0-9]+", name)]
    return sorted(names, key=lambda name: int(name.removeprefix("traj_")))


def _cameras(episode: h5py.Group) -> list[str]:
    sensors = _member(episode, "obs/sensor_data") or ()
    return [name for name in sensors if _member(episode, f"obs/sensor_data/{name}/rgb")]


def _member(group: h5py.Group, name: str) -> Any:
    """Or None. HDF5 has four ways to name data elsewhere, and ManiSkill uses none of them."""
    member = group
    for part in name.strip("/").split("/"):
        link = member.get(part, getlink=True) if isinstance(member, h5py.Group) else None
        if link is None:
            return None
        member = member[part] if isinstance(link, h5py.HardLink) else None
        borrowed = isinstance(member, h5py.Dataset) and (member.is_virtual or member.external)
        if member is None or borrowed:
            raise OnlookerError(
                f"{group.file.filename} has a link at {name}, which could lead outside it. "
                "Give a file that holds its own data."
            )
    return member


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (*MALFORMED, RuntimeError) as error:
        raise OnlookerError(
            f"{path} is damaged, cut short or not ManiSkill's HDF5 ({error}). Copy it again, or "
            "leave it out."
        ) from error
