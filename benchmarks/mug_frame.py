"""Accuracy and speed of the mug frame on simulated depth.

python benchmarks/mug_frame.py [--mugs PATH...] [--scenes N] [--seed N]
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

import mujoco
import numpy as np
import tyro
from scipy.spatial.transform import Rotation

from onlooker.core.camera import Camera
from onlooker.core.rig import mug_rig
from onlooker.envs.depth_camera import DepthCamera, Window
from onlooker.envs.mugs.generator import generate_mugs
from onlooker.envs.mugs.loader import load_mug
from onlooker.envs.mugs.mug import Mug
from onlooker.envs.robots.panda import READY_JOINTS, panda_spec
from onlooker.perception.mug.frame import MugFrame, NoMug
from onlooker.perception.mug.search import find_mug
from onlooker.perception.mug.tracker import MugTracker
from onlooker.policies.grasping.driver import MugPolicy
from onlooker.policies.library import find_policy

RIG = mug_rig()
RETRACTED = np.array([0.3, 0.0, 0.35])
ABOVE, SIDE = (0.75, 0.0, 0.8), (0.95, -0.38, 0.75)
_THINGS = {
    "box": '<geom type="box" size="0.04 0.03 0.05" pos="0 0 0.05"/>',
    "can": '<geom type="cylinder" size="0.033 0.06" pos="0 0 0.06"/>',
    "bowl": '<geom type="sphere" size="0.05"/>',
}
_THING_RADIUS = 0.05


@cache
def _model() -> mujoco.MjModel:
    things = "".join(
        f'<body name="{name}" mocap="true" pos="0 0 -1">{geom}</body>'
        for name, geom in _THINGS.items()
    )
    spec = mujoco.MjSpec.from_string(
        f'<mujoco><worldbody><geom type="plane" size="2 2 1"/>{things}</worldbody></mujoco>'
    )
    spec.attach(panda_spec(RIG), prefix="panda_", frame=spec.worldbody.add_frame())
    return spec.compile()


@dataclass
class Table:
    """A mug, the arm and a camera, placed without physics."""

    mug: Mug
    x: float
    y: float
    yaw: float
    inverted: bool
    camera: Camera = RIG.camera
    lift: float = 0.0

    def __post_init__(self) -> None:
        self._depth = DepthCamera(_model(), RIG, self.mug.mesh, self.camera)
        self._data = mujoco.MjData(_model())
        self._data.qpos[:] = (*READY_JOINTS, 0.04, 0.04)
        self.move_hand(RETRACTED, 0.0)

    @staticmethod
    def at_random(mug: Mug, rng: np.random.Generator, eye: tuple = ABOVE) -> "Table":
        position, target = np.add([eye, (0.53, 0, 0.05)], rng.uniform(-0.04, 0.04, (2, 3))).tolist()
        camera = Camera.looking_at(tuple(position), tuple(target), 640, 480, vertical_fov=0.74)
        x, y, yaw = rng.uniform((0.35, -0.16, -np.pi), (0.67, 0.16, np.pi))
        return Table(mug, x, y, yaw, bool(rng.integers(2)), camera)

    def on_mug(self, along: float, z: float) -> np.ndarray:
        return np.array([self.x + along * np.cos(self.yaw), self.y + along * np.sin(self.yaw), z])

    @property
    def grasp(self) -> np.ndarray:
        x, z = self.mug.handle_path.T
        top = (self.mug.height - z if self.inverted else z).max()
        return self.on_mug(x.max() - 0.004, top - 0.015)

    @property
    def hand(self) -> tuple[np.ndarray, np.ndarray]:
        tcp = self._data.body("panda_hand_tcp")
        return tcp.xpos.copy(), tcp.xquat.copy()

    def move_hand(self, position: np.ndarray, yaw: float, opening: float = 0.08) -> None:
        model, data, jacobian = _model(), self._data, np.zeros((6, _model().nv))
        tcp = data.body("panda_hand_tcp")
        wanted = Rotation.from_euler("xz", (np.pi, (yaw + np.pi / 2) % np.pi - np.pi / 2))
        data.qpos[7:] = opening / 2
        for _ in range(8):
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_jacBody(model, data, jacobian[:3], jacobian[3:], tcp.id)
            turn = (wanted * Rotation.from_matrix(tcp.xmat.reshape(3, 3)).inv()).as_rotvec()
            step = np.linalg.pinv(jacobian, rcond=0.01) @ np.r_[position - tcp.xpos, turn]
            data.qpos += step.clip(-0.4, 0.4)
        mujoco.mj_kinematics(model, data)

    def clutter(self, rng: np.random.Generator, gap: float = 0.02) -> None:
        """A box, a can and an upturned bowl, each from `gap` to 8 cm more away from the mug."""
        reach = self.mug.handle_path[:, 0].max() + self.mug.handle_thickness / 2
        handle = np.array([self.on_mug(along, 0) for along in np.linspace(0, reach - 0.01, 8)])
        for name in _THINGS:
            clear = 0.0
            while not gap < clear < gap + 0.08:
                place = np.r_[rng.uniform(-0.25, 0.25, 2) + handle[0, :2], 0]
                away = np.linalg.norm(handle - place, axis=1) - _THING_RADIUS
                clear = min(away[0] - self.mug.profile.max(), away.min() - 0.015)
            thing = _model().body(name).mocapid[0]
            self._data.mocap_pos[thing] = place
            self._data.mocap_quat[thing] = _quat(0.0, rng.uniform(0, np.pi))
        mujoco.mj_kinematics(_model(), self._data)

    def depth(self, rng: np.random.Generator, window: Window | None = None) -> np.ndarray:
        position = (self.x, self.y, self.lift + self.inverted * self.mug.height)
        quat, data = _quat(np.pi * self.inverted, self.yaw), self._data
        return self._depth.render(rng, position, quat, data.geom_xpos, data.geom_xmat, window)

    def errors(self, frame: MugFrame) -> tuple[float, float, bool]:
        """Of the axis in millimetres, of the yaw in degrees, and whether the pose is wrong."""
        axis = np.hypot(frame.origin[0] - self.x, frame.origin[1] - self.y)
        yaw = abs(np.angle(np.exp(1j * (frame.yaw - self.yaw)), deg=True))
        return 1000 * axis, yaw, frame.inverted != self.inverted

    def grasping(self, steps: int = 12) -> Iterator[None]:
        """Move the hand over the handle, down on it, and close the fingers."""
        above = self.grasp + np.array([0, 0, 0.1])
        for place in np.r_[np.linspace(RETRACTED, above, steps), np.linspace(above, self.grasp, 6)]:
            self.move_hand(place, self.yaw)
            yield
        self.move_hand(self.grasp, self.yaw, self.mug.handle_width)
        yield


def _quat(roll: float, yaw: float) -> np.ndarray:
    return Rotation.from_euler("xz", (roll, yaw)).as_quat()[[3, 0, 1, 2]]


_seconds: dict[str, list[float]] = defaultdict(list)


@contextmanager
def _timed(name: str) -> Iterator[None]:
    start = time.thread_time()
    yield
    _seconds[name].append(time.thread_time() - start)


def _first_sight(table: Table, rng: np.random.Generator) -> tuple[float, float, bool]:
    with _timed("render, first full image"):
        depth = table.depth(rng)
    with _timed("find_mug"):
        return table.errors(find_mug(depth, table.camera, 0.0))


def _among_things(table: Table, rng: np.random.Generator) -> tuple[float, float, bool]:
    table.clutter(rng)
    depth = table.depth(rng)
    with _timed("find_mug, three other things"):
        return table.errors(find_mug(depth, table.camera, 0.0))


def _worst_of_a_grasp(table: Table, rng: np.random.Generator) -> tuple[float, float, bool]:
    tracker, errors = MugTracker(table.camera, 0.0), []
    tracker.update(table.depth(rng), *table.hand)
    for _ in table.grasping():
        with _timed("render, window"):
            depth = table.depth(rng, tracker.window)
        with _timed("tracker update"):
            sighting = tracker.update(depth, *table.hand)
        errors.append(table.errors(sighting.frame))
    for _ in range(6):
        table.move_hand(table.hand[0] + (0, 0, 0.025), table.yaw, table.mug.handle_width)
        table.lift += 0.025
        with _timed("render, mug in the hand"):
            depth = table.depth(rng, tracker.window)
        errors.append(table.errors(tracker.update(depth, *table.hand).frame))
    return tuple(np.max(errors, axis=0))


def _time_the_policy(table: Table, rng: np.random.Generator, policy: MugPolicy) -> None:
    attempt, name = policy.start(replace(RIG, camera=table.camera)), "depth to action, first image"
    for _ in chain([None], table.grasping()):
        depth = table.depth(rng)
        if attempt.window is None:
            return
        with _timed(name):
            attempt.act(depth, *table.hand, 0.08)
        name = "depth to action, later images"


def main(mugs: tuple[Path, ...] = (), scenes: int = 1000, seed: int = 0) -> None:
    """Without `mugs`, every five scenes have another generated mug."""
    shapes = [load_mug(path) for path in mugs] or generate_mugs(scenes // 5, seed)
    print("| Scene | Count | Found | Pose right | Axis mm, 50% / 99% | Yaw °, 50% / 99% / worst |")
    print("|---|---|---|---|---|---|")
    refusals: Counter[str] = Counter()
    for name, measure, eye, count in (
        ("From above", _first_sight, ABOVE, scenes),
        ("Among three other things", _among_things, ABOVE, scenes // 2),
        ("From the side", _first_sight, SIDE, scenes // 2),
        ("Worst frame of a grasp and lift", _worst_of_a_grasp, ABOVE, scenes // 5),
    ):
        errors = []
        for index in range(count):
            rng = np.random.default_rng([seed, index])
            try:
                errors.append(measure(Table.at_random(shapes[index % len(shapes)], rng, eye), rng))
            except NoMug as refusal:
                refusals[f"{name}: {' '.join(str(refusal).split()[:3])}"] += 1
        axis, yaw, wrong = np.transpose(errors)
        print(
            f"| {name} | {count} | {len(errors) / count:.1%} | {1 - wrong.mean():.1%} "
            f"| {np.median(axis):.1f} / {np.quantile(axis, 0.99):.1f} "
            f"| {np.median(yaw):.1f} / {np.quantile(yaw, 0.99):.1f} / {yaw.max():.0f} |"
        )
    policy = MugPolicy(find_policy("mug"))
    for index in range(scenes // 5):
        rng = np.random.default_rng([seed, index])
        with suppress(NoMug):
            _time_the_policy(Table.at_random(shapes[index % len(shapes)], rng), rng, policy)
    print("\n| Step | CPU ms, 50% / 99% |\n|---|---|")
    for name, seconds in _seconds.items():
        median, slow = 1000 * np.quantile(seconds, (0.5, 0.99))
        print(f"| {name} | {median:.2f} / {slow:.2f} |")
    print(f"\nRefusals: {dict(refusals)}")


if __name__ == "__main__":
    tyro.cli(main)
