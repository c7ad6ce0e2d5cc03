import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.g1_rehearsal import Rehearsal
from onlooker.core import g1
from onlooker.envs.humanoid import ODOMETRY_LAG_STEPS
from onlooker.envs.robots.g1 import g1_model
from onlooker.sim2real.g1.legs import Legs
from onlooker.sim2real.g1.modes import STAND, TRACK
from onlooker.sim2real.g1.odometry import LAG_STEPS


def errors_over(rehearsal, seconds):
    """Of the estimate since now, against the truth at its state; and the distance walked."""
    data, controller = rehearsal.body.data, rehearsal.pilot.controller
    truths, errors, end = {}, [], rehearsal.body.time + seconds
    while rehearsal.body.time < end:
        truths[rehearsal.body.time] = np.r_[data.qpos[:3], data.qvel[:3]]
        rehearsal.tick()
        if controller.estimated in truths:
            estimate = np.r_[controller.estimator.position, controller.estimator.velocity]
            errors.append(estimate - truths[controller.estimated])
    first, *_, last = truths.values()
    return np.array(errors) - np.r_[errors[0][:2], [0] * 4], np.linalg.norm((last - first)[:2])


def test_the_legs_agree_with_mujoco():
    model, rng = g1_model(), np.random.default_rng(0)
    data, turn = mujoco.MjData(model), Rotation.random(random_state=0)
    data.qpos = np.r_[0, 0, 0, turn.as_quat(scalar_first=True), rng.uniform(-0.2, 0.2, 29)]
    data.qpos[7:] += 2 * g1.STANDING_JOINTS
    mujoco.mj_forward(model, data)
    ankles, pushes = [data.body(name) for name in g1.KEY_BODIES[3:]], (0.3, 0.7)
    weight, forces = 9.81 * model.body_mass.sum(), np.zeros(model.nv)
    for ankle, share in zip(ankles, pushes, strict=True):
        up = np.array([0, 0, share * weight])
        mujoco.mj_applyFT(model, data, up, np.zeros(3), ankle.xpos, ankle.id, forces)
    feet = Legs().feet(data.qpos[7:], -forces[6:], turn.as_matrix())
    assert feet.ankles == pytest.approx(np.array([ankle.xpos for ankle in ankles]), abs=1e-6)
    assert feet.turns.ravel() == pytest.approx(np.ravel([a.xmat for a in ankles]), abs=1e-6)
    assert feet.loads == pytest.approx(pushes, abs=0.03)


@pytest.mark.parametrize("rate_hz", [50, 500])
def test_a_walk_is_followed_from_legs_and_imu_at_any_rate_of_states(rate_hz, staged, clip):
    if rate_hz == 50:
        rehearsal = staged(False, "").fork()
    else:
        rehearsal = Rehearsal(rate_hz=rate_hz, ramp_seconds=1).stand_up(1.0)
    rehearsal.play(clip(), 0.1)
    began = rehearsal.body.time
    errors, walked = errors_over(rehearsal, 4)
    assert rehearsal.status[0] == TRACK and walked > 0.5
    assert np.abs(errors[:, :2]).max() < 0.06 and np.abs(errors[:, 2]).max() < 0.02
    assert errors[:, 3:].std() < 0.08  # The noise that trackers are trained with.
    gaps = np.diff([time for time, _ in rehearsal.commands if time > began])
    assert gaps == pytest.approx(0.02, abs=0.0021) and gaps.mean() == pytest.approx(0.02, abs=1e-4)


def test_outside_odometry_in_a_frame_of_its_own_removes_drift(staged, clip):
    rehearsal = staged(False, "/odometry").fork()
    frame = Rotation.from_euler("z", 90, degrees=True)

    def capture(qpos):
        turn = frame * Rotation.from_quat(qpos[3:], scalar_first=True)
        return np.r_[
            frame.apply(qpos[:3].copy()) + np.array([7, -3, 1]), turn.as_quat(scalar_first=True)
        ]

    rehearsal.capture = capture
    rehearsal.wait(0.1)
    rehearsal.play(clip(), 0.1)
    estimator = rehearsal.pilot.controller.estimator
    rehearsal.each_tick = lambda: estimator.shift(np.array([0.002, 0, 0]))  # 0.4 m in all.
    errors, walked = errors_over(rehearsal, 4)
    assert rehearsal.status[0] == TRACK and walked > 0.5
    assert np.abs(errors[:, :2]).max() < 0.08


def test_no_motion_begins_on_old_odometry(staged, clip):
    rehearsal = staged(False, "/odometry").fork()
    rehearsal.capture = lambda _: None
    rehearsal.send(clip())
    rehearsal.wait(0.4)
    done, why = rehearsal.pilot.request("play", "a test")
    assert not done and "the odometry is 0.40 s old" in why
    assert rehearsal.status[0] == STAND


def test_the_robot_delays_its_odometry_as_training_does():
    assert LAG_STEPS == ODOMETRY_LAG_STEPS
