import numpy as np
import pytest

from benchmarks.g1_faults import FAULTS, past_limits, suffer
from onlooker.sim2real.g1.modes import DAMP, STAND, TRACK
from onlooker.sim2real.g1.wire import Button


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_in_mid_stride_leads_to_the_safe_state(name, staged):
    fault = FAULTS[name]
    walking = staged(True, "/odometry" if fault.needs_odometry else "")
    assert np.linalg.norm(walking.body.data.qvel[:2]) > 0.2
    outcome = suffer(walking, fault)
    assert outcome.delay <= 0.1
    assert fault.says in outcome.reason
    assert outcome.past_limits == []
    assert outcome.ended_well


def test_a_wild_policy_is_held_to_the_limits_until_it_falls(walking):
    rng, controller = np.random.default_rng(0), walking.pilot.controller
    controller.balance.course.playback.act = lambda *_: rng.normal(size=29) * 100
    walking.wait(2)
    assert past_limits(walking) == []
    assert walking.status[0] == DAMP and "a fall" in walking.status[1]
    # The check itself can fail.
    walking.commands[-100][1].target[0] += 20
    assert past_limits(walking) == ["range", "speed", "acceleration", "jerk"]


@pytest.mark.parametrize(
    ("offset", "why"), [(0.9, "m off the motion"), (0, "has left its workspace")]
)
def test_a_robot_that_is_not_where_it_should_be_stands(walking, offset, why):
    controller = walking.pilot.controller
    controller.estimator.shift(np.array([offset, 0, 0]))
    controller._home = controller._home + (0 if offset else 30)
    walking.wait(0.04)
    assert walking.status[0] == STAND and why in walking.status[1]


def test_a_short_gap_in_the_states_ends_the_motion_but_not_the_balance(walking):
    walking.garble = lambda _: None
    walking.wait(0.06)
    walking.garble = lambda state: state
    walking.wait(2.5)
    assert walking.status == (STAND, "no usable state for 0.06 s") and walking.upright


def test_a_launch_that_ends_stands_the_robot_hands_it_over_and_then_damps(walking):
    pilot, supervisor = walking.pilot, walking.supervisor
    began = walking.body.time
    pilot.end("SIGTERM", began)
    walking.wait(3.1)
    assert walking.alive == {supervisor} and walking.upright
    assert walking.status == (STAND, "the policy node has ended after SIGTERM")
    assert not supervisor.request("play", "a test")[0]

    supervisor.end("SIGTERM", walking.body.time)
    walking.wait(2.9)
    assert walking.upright
    assert np.diff([time for time, _ in walking.commands if time > began]).max() < 0.021
    assert past_limits(walking) == []
    walking.wait(0.3)
    last = walking.commands[-1][1]
    assert not walking.alive and not last.stiffness.any() and (last.damping == 8).all()


def test_a_policy_node_that_wakes_from_a_pause_leaves_the_robot_to_the_supervisor(walking):
    walking.alive.remove(walking.pilot)
    walking.wait(0.1)
    assert walking.supervisor.in_charge
    # It has yet to read that, and its own state is still `track`.
    pilot, now = walking.pilot, walking.body.time
    pilot.relieved = False
    pilot.sense(walking.body.sense(), now)
    assert pilot.controller.mode == TRACK and pilot.command(now) is None
    pilot.hear_supervisor(walking.supervisor.stance, now)
    assert pilot.command(now + 0.02) is None and pilot.last_command() is None


@pytest.mark.parametrize("states_come", [True, False])
def test_a_pause_of_the_process_in_charge_is_not_taken_for_a_silent_robot(standing, states_come):
    standing.alive.remove(standing.pilot)
    standing.wait(0.2)
    supervisor = standing.supervisor
    standing.body.advance(0.16)
    supervisor.command(standing.body.time)  # Its timer wakes first.
    standing.garble = lambda state: state if states_come else None
    standing.tick()
    assert supervisor.in_charge and standing.status[0] == (STAND if states_come else DAMP)


def test_select_damps_even_if_it_went_down_as_the_policy_node_died(walking):
    walking.alive.remove(walking.pilot)
    for _ in range(6):
        walking.tick(Button.SELECT)
    assert walking.status == (DAMP, "damp from the remote")
    assert not walking.commands[-1][1].stiffness.any()
