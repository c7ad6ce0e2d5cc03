"""A Panda that is guided by hand, a printed board, and a camera whose pose is kept secret."""

from importlib.resources import files
from itertools import product

import cv2
import mujoco
import numpy as np

from onlooker.core import panda
from onlooker.core.camera import Camera
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Mount, Rig
from onlooker.core.rotations import matrix_of
from onlooker.envs.depth_camera import displaced
from onlooker.envs.rendering import Renderer
from onlooker.sim2real.seeing.calibration import board
from onlooker.sim2real.seeing.calibration.views import Lens

_WRIST = Mount((0.06, 0.0, -0.06), (0.7071, 0.0, 0.0, 0.7071))
_SECRET_METRES, _SECRET_RADIANS = 0.015, 0.03
_USUAL_JOINTS = (0.0, 0.0, 0.0, -1.9, 0.0, 2.1, 0.8)
_JOINT_SPREAD = (0.4, 0.4, 0.3, 0.4, 0.7, 0.7, 1.2)
_TRIES, _CLEARANCE, _STEEPEST, _LEAST_SQUARE_PIXELS = 200_000, 0.05, 0.8, 28
# Play in the gears: the arm never rests quite where its encoders say.
_JOINT_PLAY = 5e-4
_INK, _PAPER, _BLUR_PIXELS, _PIXEL_NOISE = 30, 220, 0.7, 3.0
_OUTLINE = np.array([(x, y, 0) for x, y in product((0, board.COLUMNS), (0, board.ROWS))])


def true_camera(rig: Rig, wrist: bool, seed: int) -> Camera:
    """Some centimetres from where the rig has it. A wrist camera's pose is in the hand's frame."""
    camera = rig.camera
    if wrist:
        mount = rig.wrist_camera or _WRIST
        camera = camera.placed(matrix_of(mount.quat_wxyz), np.array(mount.position))
    return displaced(camera, np.random.default_rng(seed), _SECRET_METRES, _SECRET_RADIANS)


class GuidedPanda:
    """It holds the board between its fingers or, with a wrist camera, looks at it on the table."""

    def __init__(self, rig: Rig, wrist: bool, square: float, seed: int) -> None:
        self._wrist, self._square, self._table = wrist, square, rig.table_height
        self._camera, self._rng = true_camera(rig, wrist, seed), np.random.default_rng([seed, 1])
        spec = mujoco.MjSpec.from_string(
            (files("onlooker.envs") / "robots" / "panda.xml").read_text("utf-8")
        )
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE, size=(2, 2, 1), pos=(0, 0, rig.table_height)
        )
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._hand = self._data.body("hand_tcp")
        self._print = np.interp(board.picture(), (0, 255), (_INK, _PAPER)).astype(np.float32)

    def next_pose(self) -> np.ndarray:
        """Joints at which the whole board is in the picture, and faces the camera."""
        for _ in range(_TRIES):
            joints = self._rng.normal(_USUAL_JOINTS, _JOINT_SPREAD)
            joints = joints.clip(panda.JOINT_LOW, panda.JOINT_HIGH)
            if self._shows_board(*self._move_to(joints)):
                return joints
        raise OnlookerError(
            "The simulated arm cannot show this camera the whole board from near enough. Change "
            "--square, or the camera in the rig file."
        )

    def photograph(self, joints: np.ndarray) -> np.ndarray:
        """An RGB image, with the encoders reading `joints`."""
        camera, origin, axes = self._move_to(self._rng.normal(joints, _JOINT_PLAY))
        geoms = self._data.geom_xpos, self._data.geom_xmat.reshape(-1, 3, 3)
        renderer = Renderer(self._model, camera)
        ink, depth = self._board_layer(camera, origin, axes)
        shown = (depth > 0) & (depth < renderer.depth(*geoms))
        image = np.where(shown[..., None], ink[..., None], renderer.render(*geoms))
        noise = _PIXEL_NOISE * self._rng.standard_normal((*image.shape[:2], 1), np.float32)
        blurred = cv2.GaussianBlur(image, (0, 0), _BLUR_PIXELS)
        return np.asarray((blurred + noise).clip(0, 255), np.uint8)

    def _move_to(self, joints: np.ndarray) -> tuple[Camera, np.ndarray, np.ndarray]:
        """The camera, and the board's top left corner and axes."""
        self._data.qpos[: len(joints)] = joints
        mujoco.mj_kinematics(self._model, self._data)
        at, turn, camera = self._hand.xpos, self._hand.xmat.reshape(3, 3), self._camera
        width, height = self._square * board.COLUMNS, self._square * board.ROWS
        if self._wrist:
            camera = camera.placed(turn @ camera.rotation, at + turn @ camera.position)
            corner = np.array([0.5 - width / 2, height / 2, self._table + 0.003])
            return camera, corner, np.diag([1.0, -1.0, -1.0])
        axes = turn @ [[1, 0, 0], [0, 0, -1], [0, 1, 0]]
        return camera, at + axes @ (-width / 2, 0.02, 0), axes

    def _shows_board(self, camera: Camera, origin: np.ndarray, axes: np.ndarray) -> bool:
        outline = origin + self._square * _OUTLINE @ axes.T
        sight = outline.mean(0) - camera.position
        distance = np.linalg.norm(sight)
        is_near = camera.fx * self._square / distance > _LEAST_SQUARE_PIXELS
        if not (is_near and sight @ axes[:, 2] > distance * np.cos(_STEEPEST)):
            return False
        pixels, lowest = camera.project(outline), self._hand.xpos if self._wrist else outline.T
        in_front = sight @ np.asarray(camera.rotation)[:, 2] > 0
        in_picture = ((pixels > 0) & (pixels < (camera.width, camera.height))).all()
        return bool(in_front and in_picture and np.min(lowest[2]) > self._table + _CLEARANCE)

    def _board_layer(
        self, camera: Camera, origin: np.ndarray, axes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The board's grey level and depth at each pixel. Beside the board, the depth is 0."""
        pitch = self._square / board.SQUARE_PIXELS
        first = origin - pitch * (board.MARGIN_PIXELS - 0.5) * axes[:, :2].sum(1)
        lens = Lens.of(camera).matrix
        plane = np.c_[pitch * axes[:, :2], first - camera.position]
        warp, size = lens @ np.transpose(camera.rotation) @ plane, (camera.width, camera.height)
        rows, columns = np.indices(self._print.shape, np.float32)
        depth = float(warp[2, 0]) * columns + float(warp[2, 1]) * rows + float(warp[2, 2])
        # A pixel gathers the light of all the print that it covers.
        soft = cv2.GaussianBlur(self._print, (0, 0), 0.4 * abs(depth.mean()) / (camera.fx * pitch))
        ink = cv2.warpPerspective(soft, warp, size, borderMode=cv2.BORDER_REPLICATE)
        return ink, cv2.warpPerspective(depth, warp, size, flags=cv2.INTER_NEAREST)
