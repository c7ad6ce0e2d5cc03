import json
from dataclasses import replace

import numpy as np
import onnx
import pytest

from benchmarks.g1_rehearsal import Rehearsal
from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import G1Motors
from onlooker.policies.library import find_policy
from onlooker.runtime.blending import heading_of
from onlooker.runtime.motion_file import read_motion
from onlooker.sim2real.g1.launch import g1_track
from onlooker.sim2real.g1.modes import DAMP, FINISHED, HOLDING, PASSIVE, RAMP, STAND, TRACK
from onlooker.sim2real.g1.settings import Settings
from onlooker.sim2real.g1.wire import Button, Command
from onlooker.sim2real.launching.description import Arguments


def hanging(**parameters):
    rehearsal = Rehearsal(**parameters)
    rehearsal.wait(0.3)
    return rehearsal


def refusal(rehearsal, request):
    done, why = rehearsal.pilot.request(request, "a test")
    assert not done and rehearsal.statuses[-1]["refusal"] == why
    return why


def press(rehearsal, buttons):
    rehearsal.tick()
    rehearsal.tick(buttons)


def rewritten(file, **changes):
    arrays = dict(np.load(file))
    np.savez(file, **arrays | {name: change(arrays[name]) for name, change in changes.items()})
    return file


def test_nothing_is_sent_until_it_is_armed_and_the_built_in_controller_is_released():
    rehearsal = Rehearsal()
    for buttons in [Button.START] * 5 + [Button.A, Button.X, Button.B, Button.SELECT]:
        rehearsal.tick(buttons)  # A button that is down from the start was not pressed for us.
    press(rehearsal, Button.L2 | Button.START)
    assert rehearsal.status[0] == PASSIVE and not rehearsal.commands
    assert rehearsal.firmware.mode == "ai"

    press(rehearsal, Button.START)
    rehearsal.wait(0.2)  # The firmware raises at a command that comes before the release.
    assert rehearsal.status[0] == RAMP and rehearsal.firmware.mode == ""
    time, first = rehearsal.commands[0]
    assert first.target == pytest.approx(dict(rehearsal.states)[time].joint_pos, abs=0.05)
    assert "ramp is not over" in refusal(rehearsal, "stand")

    rehearsal.wait(2)
    assert rehearsal.status == (RAMP, HOLDING)
    targets = np.array([command.target for _, command in rehearsal.commands])
    assert targets[-1] == pytest.approx(g1.STANDING_JOINTS, abs=1e-6)
    assert np.abs(np.diff(targets, axis=0)).max() < 0.03
    assert "Lower the robot" in refusal(rehearsal, "stand")
    assert "damp first" in refusal(rehearsal, "disarm")

    press(rehearsal, Button.B)
    assert rehearsal.status == (DAMP, "stop from the remote")  # It cannot stand in the hoist.
    assert rehearsal.pilot.request("disarm", "a test")[0]
    sent = len(rehearsal.commands)
    rehearsal.wait(0.1)
    assert len(rehearsal.commands) == sent


def test_arming_is_refused_while_it_would_be_unsafe(standing):
    rehearsal = Rehearsal()
    assert "no supervisor" in refusal(rehearsal, "arm")
    rehearsal.garble = lambda _: None
    rehearsal.wait(0.1)
    assert "sends no state" in refusal(rehearsal, "arm")
    rehearsal.garble = lambda state: replace(state, motor_errors=(0, 0, 0, 2, *[0] * 25))
    rehearsal.tick()
    assert "left_knee_joint reports error 2" in refusal(rehearsal, "arm")
    rehearsal.garble = lambda state: replace(state, machine=15)
    rehearsal.tick()
    assert "set `machine` to 15" in refusal(rehearsal, "arm")
    rehearsal.pilot.stop_button(True)
    assert "stop button" in refusal(rehearsal, "arm")
    assert not rehearsal.commands

    assert "lacks waist_roll_joint" in refusal(hanging(motors=G1Motors(variant=23)), "arm")
    # To release the controller of a robot that is on its feet would drop it.
    standing.pilot.request("damp", "a test")
    assert "Hoist it" in refusal(standing, "arm")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"quat_wxyz": np.array([1, 0, 1, 0]) / np.sqrt(2)}, "the pelvis is tilted 90°"),
        ({"motor_errors": (2, *[0] * 28)}, "left_hip_pitch_joint reports error 2"),
    ],
)
def test_a_robot_that_is_down_or_broken_leaves_the_ramp_and_is_not_armed_again(change, why):
    rehearsal = hanging()
    press(rehearsal, Button.START)
    rehearsal.wait(0.3)
    assert rehearsal.status[0] == RAMP
    rehearsal.garble = lambda state: replace(state, **change)
    rehearsal.wait(0.04)
    assert rehearsal.status == (DAMP, why) and not rehearsal.commands[-1][1].stiffness.any()
    assert why in refusal(rehearsal, "arm")


def test_another_program_that_commands_the_robot_is_never_fought():
    rehearsal, theirs = hanging(), Command(5, g1.STANDING_JOINTS, g1.STIFFNESS, g1.DAMPING)
    rehearsal.each_tick = lambda: rehearsal.pilot.hear_command(theirs, rehearsal.body.time)
    press(rehearsal, Button.START)
    rehearsal.wait(1.5)
    assert "Another program" in rehearsal.statuses[-1]["refusal"] and not rehearsal.commands
    # A controller's last commands may still arrive as it is released.
    press(rehearsal, Button.START)
    rehearsal.each_tick = lambda: None
    rehearsal.wait(0.4)
    assert rehearsal.status[0] == RAMP


def test_a_controller_that_is_never_released_is_never_fought():
    rehearsal = hanging()
    rehearsal.firmware.answer = lambda _: (0, '{"name": "ai"}')
    press(rehearsal, Button.START)
    rehearsal.body.advance = lambda _, advance=rehearsal.body.advance: advance(0.04)
    rehearsal.wait(10.2)
    assert rehearsal.status == (PASSIVE, "arming failed") and not rehearsal.commands
    assert "'ai' goes on running" in rehearsal.statuses[-1]["refusal"]


def test_a_dry_run_shows_its_commands_and_nothing_can_take_it_over():
    rehearsal = hanging(dry_run=True, ramp_seconds=1)
    rehearsal.supervisor.settings = replace(rehearsal.supervisor.settings, dry_run=False)
    press(rehearsal, Button.START)
    rehearsal.wait(1.1)
    press(rehearsal, Button.A)
    assert rehearsal.status[0] == STAND and rehearsal.commands[-1][1].stiffness.all()
    rehearsal.alive.remove(rehearsal.pilot)
    rehearsal.wait(0.2)
    assert not rehearsal.supervisor.in_charge
    assert rehearsal.firmware.mode == "ai" and not rehearsal.body.data.actuator_force.any()


def test_it_turns_a_clip_to_its_own_heading_blends_in_and_still_stands_afterwards(clip):
    off = np.where(
        ["shoulder" in n or "elbow" in n or "wrist" in n for n in g1.JOINT_NAMES], 0.2, 0
    )
    file = clip(2, joint_pos=lambda joints: joints + off)
    motion = read_motion(file)
    heading = float(heading_of(motion.root_quat_wxyz[0])) + np.pi / 2
    rehearsal = Rehearsal(seed=1).stand_up(heading)
    qpos = rehearsal.body.data.qpos
    start, sent = qpos[:2].copy(), len(rehearsal.commands)
    assert np.abs(qpos[7:] - motion.joint_pos[0]).max() > 0.19

    rehearsal.send(file)
    assert rehearsal.run(rehearsal.operator.trial(file))["success"]
    before, first = (command.target for _, command in rehearsal.commands[sent - 1 : sent + 1])
    assert np.abs(first - before)[12:].max() < 0.15
    rehearsal.wait(5)
    assert rehearsal.status == (STAND, FINISHED) and rehearsal.upright
    way = complex(*(qpos[:2] - start)) / complex(*(motion.root_pos[-1] - motion.root_pos[0])[:2])
    assert np.degrees(np.angle(way)) == pytest.approx(90, abs=15)


def test_joints_are_matched_by_name(standing, clip):
    order = np.random.default_rng(0).permutation(29)
    shuffled = rewritten(clip(), joint_names=lambda n: n[order], joint_pos=lambda q: q[:, order])
    twin = standing.fork()
    standing.play(clip(), 1)
    twin.play(shuffled, 1)
    assert np.array_equal(standing.commands[-1][1].target, twin.commands[-1][1].target)

    twin.send(rewritten(clip(), joint_names=lambda n: n[1:], joint_pos=lambda q: q[:, 1:]))
    twin.tick()
    assert "lacks left_hip_pitch_joint" in twin.statuses[-1]["refusal"]


def test_a_bad_motion_is_refused_and_the_robot_walks_on(walking, clip, tmp_path):
    unknown_order = clip()
    arrays = dict(np.load(unknown_order))
    np.savez(unknown_order, root_quat=arrays.pop("root_quat_wxyz"), **arrays)
    late = np.arange(100)[:, None] >= 50
    for file, why in (
        (tmp_path / "absent.npz", "does not exist"),
        (unknown_order, "lacks root_quat_wxyz"),
        (clip(joint_pos=lambda q: q + 4 * np.eye(29)[3]), "past the range of left_knee_joint"),
        (clip(2, joint_pos=lambda q: q + late * np.eye(29)[19]), "faster than the motor"),
        (clip(2, root_pos=lambda p: p + late * (1, 0, 0)), "leaps after frame 49"),
        (rewritten(clip(), fps=lambda _: 30.0), "30 frames a second"),
    ):
        walking.send(file)
        walking.tick()
        assert (
            why in walking.statuses[-1]["refusal"] and str(file) in walking.statuses[-1]["refusal"]
        )
    assert walking.status[0] == TRACK and walking.statuses[-1]["queue"] == []


def test_motions_that_are_sent_while_it_moves_wait_for_their_turn(walking, clip):
    walking.send(clip(2))
    press(walking, Button.X)
    assert walking.statuses[-1]["queue"] == ["walk"]
    assert "Cannot play in track" in walking.statuses[-1]["refusal"]
    walking.pilot.stop_button(True)
    assert "stop button" in refusal(walking, "play")
    walking.pilot.stop_button(False)
    assert "still coming to a stand" in refusal(walking, "play")
    walking.wait(2.5)
    assert walking.status[0] == STAND
    press(walking, Button.X)
    assert walking.status[0] == TRACK and walking.statuses[-1]["queue"] == []


def test_a_motion_that_would_leave_the_workspace_is_declined(standing, clip):
    assert "no motion" in refusal(standing, "play")
    controller = standing.pilot.controller
    controller.settings = replace(controller.settings, workspace_radius=0.5)
    standing.send(clip())
    standing.tick()
    assert "widen workspace_radius" in refusal(standing, "play")
    assert standing.status[0] == STAND


def test_a_policy_for_another_body_is_refused_by_name(tmp_path):
    def launch(policy):
        return g1_track(Arguments(tmp_path, policy=policy))

    def altered(**changes):
        model = onnx.load(find_policy("track"))
        (entry,) = (each for each in model.metadata_props if each.key == "onlooker")
        entry.value = json.dumps(json.loads(entry.value) | changes)
        onnx.save(model, tmp_path / "policy.onnx")
        return tmp_path / "policy.onnx"

    with pytest.raises(OnlookerError, match="for the robot panda"):
        launch(find_policy("drawer"))
    for changes, why in (
        ({"joints": ["tail_joint", *g1.JOINT_NAMES[1:]]}, "left_hip_pitch_joint, tail_joint"),
        ({"rate_hz": 30}, "runs at 30 Hz"),
        ({"stiffness": [0] * 29}, "gains are not all above zero"),
    ):
        with pytest.raises(OnlookerError, match=why):
            launch(altered(**changes))
    with pytest.raises(OnlookerError, match="pace is 2"):
        Settings(find_policy("track"), pace=2)
