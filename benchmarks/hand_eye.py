"""How well the hand-eye calibration recovers a simulated camera's pose, without ROS.

python benchmarks/hand_eye.py --cameras 10 --seed 1
"""

import numpy as np
import tyro

from onlooker.core.rig import Rig
from onlooker.core.rotations import angle_between, quat_of
from onlooker.sim2real.panda.kinematics import hand_pose
from onlooker.sim2real.seeing.calibration.board import find_corners
from onlooker.sim2real.seeing.calibration.guide import Guide
from onlooker.sim2real.seeing.calibration.simulated import GuidedPanda, true_camera
from onlooker.sim2real.seeing.calibration.solving import solve
from onlooker.sim2real.seeing.calibration.views import Lens, Sitting

SQUARE = 0.03


def collect(rig: Rig, wrist: bool, views: int, seed: int) -> Sitting:
    lens = Lens.of(rig.camera)
    robot, guide = GuidedPanda(rig, wrist, SQUARE, seed), Guide(Sitting(True, lens), views)
    while not guide.sitting.is_complete(views):
        joints = robot.next_pose()
        seen = find_corners(robot.photograph(joints))
        for time in (0, 1):
            guide.look(time, lens, hand_pose(joints), *seen)
    return guide.sitting


def main(cameras: int = 10, views: int = 15, seed: int = 1) -> None:
    for wrist in (False, True):
        rows = []
        for each in range(seed, seed + cameras):
            found = solve(collect(Rig(), wrist, views, each), wrist, SQUARE)
            true = true_camera(Rig(), wrist, each)
            metres = np.linalg.norm(found.camera[:3, 3] - true.position)
            radians = angle_between(quat_of(found.camera[:3, :3]), quat_of(true.rotation))
            rows.append(
                [1e3 * metres, np.degrees(radians), found.residual_px, 1e3 * found.residual_m]
            )
        print("wrist:" if wrist else "fixed:", "error in mm and degrees, residual in pixels and mm")
        print("  median", np.median(rows, 0).round(2), "worst", np.max(rows, 0).round(2))


if __name__ == "__main__":
    tyro.cli(main)
