import json
from concurrent.futures import wait
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import onlooker
from onlooker.core import g1
from onlooker.core.errors import OnlookerError
from onlooker.envs.rooms.camera import BODY_CAMERA
from onlooker.envs.rooms.errand import Errand
from onlooker.envs.rooms.kinds import make_thing
from onlooker.envs.rooms.layouts import Room
from onlooker.policies.library import find_policy
from onlooker.runtime.blending import heading_of, starting_at
from onlooker.runtime.motion_file import read_motion
from onlooker.sim2real.g1.errands.dispatcher import Dispatcher
from onlooker.sim2real.g1.errands.plan import Plan
from onlooker.sim2real.g1.errands.settings import Settings
from onlooker.sim2real.g1.errands.view import standing_camera
from onlooker.sim2real.g1.modes import DAMP, SEATED, STAND, TRACK
from onlooker.sim2real.g1.wire import State

PLACE, HEADING = np.array([3.0, -2.0, g1.STANDING_HEIGHT]), 2.0
AT_REST = np.zeros(29), np.zeros(29)
SEAT = replace(make_thing("seat", "sofa", "blue", np.random.default_rng(0)), x=1.3, y=0.2, yaw=0.1)
ROOM = Room((SEAT,), Errand("sit"), SEAT, None, False, 0)


@pytest.fixture(scope="module")
def plan():
    from onlooker.policies.motion.acting.actor import act
    from onlooker.policies.motion.acting.figure import figure_of
    from onlooker.policies.motion.retargeting.retarget import retarget

    return Plan(retarget(figure_of(act(ROOM).motion, 3)), "sit", [SEAT], [SEAT])


class Desk:
    """A dispatcher, with a robot and a camera that each test may spoil."""

    def __init__(self, plan, out):
        self.now, self.said, self.handed, self.views, self.plan = 100.0, [], [], [], plan
        self.place, self.turn = PLACE.copy(), Rotation.from_euler("z", HEADING)
        self.speed, self.playing, self.reports, self.films, self.skew = 0.0, "", True, True, 0.0
        self.image = SimpleNamespace(
            width=640, height=480, step=1920, encoding="rgb8", is_bigendian=False
        )
        self.image.data = bytes(640 * 480 * 3)
        self.dispatcher = Dispatcher(
            Settings(out, out, plan_timeout=5),
            self.planning,
            lambda: self.now,
            self.said.append,
            self.handed.append,
        )
        self.dispatcher.feed.info = SimpleNamespace(
            width=640, height=480, k=[400, 0, 319.5, 0, 400, 239.5], distortion_model="", d=[]
        )
        self.status()
        self.wait(1)

    def planning(self, sentence, view, _):
        self.views.append(view)
        self.now += 2
        if "fly" in sentence:
            raise OnlookerError("It has no skill for that.")
        return self.plan

    def status(self, **changes):
        status = {"state": STAND, "reason": "asked to stand", "barred": "", "seated": False}
        self.dispatcher.hear_status(status | changes)

    def wait(self, seconds):
        for tick in range(round(50 * seconds)):
            self.now += 0.02
            self.place[0] += 0.02 * self.speed
            quat = self.turn.as_quat(scalar_first=True) * (-1) ** tick
            state = State(tick, 5, g1.STANDING_JOINTS, *AT_REST, quat, np.zeros(3), np.zeros(3))
            if self.reports:
                beat = SimpleNamespace(position=self.place, playing=self.playing)
                self.dispatcher.stance.add(self.now, beat, state)
            if self.films:
                self.dispatcher.feed.add(self.image, self.now + self.skew, self.now)
            self.dispatcher.tend()

    def ask(self, sentence="sit down"):
        self.dispatcher.instruct(sentence)
        self.wait(1.6)
        return self.said[-1]

    def assert_nothing_can_move(self):
        with pytest.raises(OnlookerError, match="No plan is shown"):
            self.dispatcher.confirm()
        assert not self.handed


@pytest.fixture
def desk(plan, tmp_path):
    return Desk(plan, tmp_path)


def setting(**changes):
    return lambda desk: vars(desk).update(changes)


def test_one_confirmation_hands_over_one_plan_placed_where_the_picture_was_taken(desk, plan):
    desk.turn = Rotation.from_euler("ZY", [HEADING, 0.1])
    desk.wait(1)
    shown = desk.ask()
    assert shown["state"] == "shown" and "sit on the blue seat 1.3 m ahead" in shown["reason"]
    assert not desk.handed and desk.dispatcher.picture[192:].any()

    # The pelvis is bowed, so the camera looks further down. Its place and heading are left out.
    (view,) = desk.views
    bow = Rotation.from_euler("y", 0.1)
    assert view.camera.rotation == pytest.approx(bow.as_matrix() @ BODY_CAMERA.rotation, abs=1e-6)
    pelvis = np.array([0, 0, g1.STANDING_HEIGHT])
    assert view.camera.position == pytest.approx(pelvis + bow.apply(BODY_CAMERA.position - pelvis))
    assert view.pixels.shape == (384, 512, 3) and view.camera.fx == pytest.approx(320)

    desk.place += (0.02, 0.02, 0)
    desk.wait(0.5)
    desk.dispatcher.confirm()
    wanted = Rotation.from_euler("z", HEADING).apply(plan.motion.root_pos) + PLACE * (1, 1, 0)
    assert read_motion(desk.handed.pop()).root_pos == pytest.approx(wanted, abs=1e-5)
    desk.assert_nothing_can_move()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda desk: setattr(desk.dispatcher.feed, "info", None), "Nothing has come from"),
        (setting(films=False), "s old"),
        (setting(skew=-40.0), "stamped 40.00 s before it came"),
        (setting(skew=0.3), "stamped 0.30 s after it came"),
        (lambda desk: setattr(desk.image, "encoding", "16UC1"), "encoded as '16UC1'"),
        (lambda desk: setattr(desk.image, "data", bytes(99)), "came with 99 bytes"),
        (lambda desk: setattr(desk.image, "width", 320), "topics of one camera"),
        (setting(speed=0.1), "not standing still"),
        (setting(playing="3"), "still coming to a stand"),
        (setting(reports=False), "is silent"),
        (lambda desk: desk.status(state=TRACK), "is in track"),
        (lambda desk: desk.status(barred="no supervisor"), "no supervisor"),
        (lambda desk: desk.status(seated=True), "is seated"),
    ],
)
def test_without_a_good_picture_from_a_still_robot_it_refuses(desk, spoil, reason):
    spoil(desk)
    desk.wait(1)
    answer = desk.ask()
    assert answer["state"] == "refused" and reason in answer["reason"] and not desk.views
    desk.assert_nothing_can_move()


@pytest.mark.parametrize(
    ("spoil", "state", "reason"),
    [
        (lambda desk: desk.wait(5), "expired", "within 5 s"),
        (setting(place=PLACE + np.array([0, 0.08, 0])), "expired", "has moved"),
        (setting(turn=Rotation.from_euler("z", HEADING + 0.1)), "expired", "has moved"),
        (setting(reports=False), "expired", "is silent"),
        (lambda desk: desk.status(reason="stop from the remote"), "expired", "stop from"),
        (lambda desk: desk.ask("fly"), "refused", "no skill"),
        (lambda desk: desk.ask(" "), "refused", "no instruction"),
        (lambda desk: desk.dispatcher.discard(), "discarded", "Nothing will move"),
    ],
)
def test_a_plan_that_was_shown_is_lost(desk, spoil, state, reason):
    assert desk.ask()["state"] == "shown"
    spoil(desk)
    desk.wait(0.5)
    assert desk.said[-1]["state"] == state and reason in desk.said[-1]["reason"]
    desk.assert_nothing_can_move()


def test_a_confirmation_that_waited_while_it_planned_does_not_count(desk):
    desk.ask()
    desk.dispatcher.make()
    desk.wait(0.02)
    with pytest.raises(OnlookerError, match="only just been shown"):
        desk.dispatcher.confirm()
    assert not desk.handed
    desk.wait(0.6)
    assert desk.dispatcher.confirm() == "Confirmed plan-2."


def test_a_rig_places_the_camera_only_on_the_trunk(tmp_path):
    rig = tmp_path / "rig.toml"
    rig.write_text("[g1]\nlatency = 0.01")
    assert standing_camera(rig) == BODY_CAMERA
    rig.write_text("[camera]\nposition = [0.05, 0, 1.2]\nlook_at = [2, 0, 0]")
    assert standing_camera(rig).position == (0.05, 0, 1.2)
    rig.write_text("[camera]\nposition = [1.1, -0.5, 0.6]\nlook_at = [0.4, 0, 0]")
    with pytest.raises(OnlookerError, match="not on the G1's trunk"):
        standing_camera(rig)


def test_deploy_takes_an_instruction_only_for_an_errand():
    with pytest.raises(OnlookerError, match="--text is for"):
        onlooker.deploy("g1", "track", sim=True, text="sit down")
    with pytest.raises(OnlookerError, match="for the g1 and not for the panda"):
        onlooker.deploy("panda", "g1-kick", sim=True)


def send_placed(rehearsal, motion, folder):
    from onlooker.policies.motion.files.saving import save_motion

    save_motion(folder / "placed.npz", motion)
    rehearsal.pilot.send_placed(str(folder / "placed.npz"))
    wait([rehearsal.pilot._placed])


def pose_of(rehearsal):
    controller = rehearsal.pilot.controller
    return np.r_[controller.estimator.position, controller.state.quat_wxyz]


def test_a_placed_motion_plays_where_it_lies_once_or_never(standing, clip, tmp_path):
    pose, walk, controller = pose_of(standing), read_motion(clip(1)), standing.pilot.controller
    heading = heading_of(pose[3:])
    for aside, turn in ((0.4, 0), (0, 0.6)):
        send_placed(standing, starting_at(walk, pose[:3] + aside, heading + turn), tmp_path)
        standing.tick()
        assert "from where the robot stands" in standing.statuses[-1]["refusal"]

    near = starting_at(walk, pose[:3] + 0.05, heading + 0.1)
    send_placed(standing, near, tmp_path)
    standing.pilot.request("stop", "a test")
    standing.wait(0.1)
    assert controller.mode == STAND

    send_placed(standing, near, tmp_path)
    standing.tick()
    followed = controller.balance.course.playback.motion.root_pos
    assert controller.mode == TRACK and controller.next_clip is None
    assert np.linalg.norm(followed - near.root_pos[-1], axis=1).min() < 1e-4


@pytest.fixture(scope="module")
def before_the_seat(plan, tmp_path_factory):
    """A robot that has walked up to a sofa and turned, and now sinks onto it."""
    from benchmarks.g1_rehearsal import Rehearsal
    from onlooker.sim2real.g1.errands.sim.body import RoomBody

    rehearsal = Rehearsal(policy=find_policy("g1-sit"), body=RoomBody)
    rehearsal.body.enter(ROOM)
    rehearsal.stand_up(HEADING)
    send_placed(rehearsal, plan.placed_at(pose_of(rehearsal)), tmp_path_factory.mktemp("sit"))
    course = rehearsal.pilot.controller.balance.course
    rehearsal.tick()
    while course.pose[0][2] > plan.motion.root_pos[-1, 2] + 0.02:
        assert rehearsal.status[0] == TRACK, rehearsal.status
        rehearsal.tick()
    return rehearsal


def test_a_robot_that_has_sat_down_stays_so_whoever_holds_it(before_the_seat):
    rehearsal = before_the_seat

    def assert_seated():
        rehearsal.wait(2)
        for _ in range(30):
            rehearsal.tick()
            _, verdict = rehearsal.body.judge()
        status = rehearsal.statuses[-1]
        assert (verdict, status["state"], status["seated"]) == ("", STAND, True)

    assert_seated()
    assert rehearsal.status == (STAND, SEATED)
    done, answer = rehearsal.pilot.request("play", "a test")
    assert not done and "is seated" in answer
    rehearsal.alive.remove(rehearsal.pilot)
    assert_seated()
    assert rehearsal.supervisor.in_charge

    rehearsal.body.data.qpos[3:7] = Rotation.from_euler("x", 1.5).as_quat(scalar_first=True)
    rehearsal.wait(0.1)
    assert rehearsal.status[0] == DAMP and "a fall" in rehearsal.status[1]


@pytest.mark.generates_motion
def test_through_ros_nothing_moves_before_a_confirmation_or_after_a_refusal(ros, tmp_path):
    from nav_msgs.msg import Odometry
    from nav_msgs.msg import Path as Route
    from sensor_msgs.msg import Image
    from std_msgs.msg import String
    from visualization_msgs.msg import MarkerArray

    from onlooker.sim2real.g1.launch import g1_errands
    from onlooker.sim2real.launching.description import Arguments, Process
    from onlooker.sim2real.launching.runner import wired
    from onlooker.sim2real.ros.node import LATCHED

    # This test comes between the simulated operator and the generator node.
    arguments = Arguments(tmp_path, sim=True, task="g1-avoid", episodes=1)
    robot, *others, _logger = g1_errands(arguments)
    robot = replace(
        robot,
        parameters={**robot.parameters, "odometry_topic": "/truth"},
        remaps={"/onlooker/instruction": "/said", "/onlooker/plan": "/told"},
    )
    *nodes, _probe = wired([robot, *others, Process("probe", "")], arguments)
    for node in nodes:
        ros.start_process(node)
    ros.follow()
    said, plans = ros.listen(String, "/said"), ros.listen(String, "/onlooker/plan")
    poses, trials = ros.listen(Odometry, "/truth"), ros.listen(String, "/onlooker/trial")
    routes = ros.listen(Route, "/onlooker/plan/route")
    markers = ros.listen(MarkerArray, "/onlooker/markers")
    pictures = ros.listen(Image, "/onlooker/debug_image")
    say = ros.publisher(String, "/onlooker/instruction")
    tell = ros.publisher(String, "/told", LATCHED)

    def status():
        return json.loads(plans[-1].data) if plans else {"instruction": "", "state": ""}

    def ask(sentence, state):
        say.publish(String(data=sentence))
        ros.until(lambda: status()["instruction"] == sentence and status()["state"] != "looking")
        assert status()["state"] == state, status()

    def from_place(point):
        now = poses[-1].pose.pose.position
        return np.hypot(now.x - point.x, now.y - point.y)

    ros.until(lambda: said)
    ask("bake me a chocolate cake", "refused")
    assert "refused: It has no skill" in ros.call("/onlooker/plan/confirm").message
    ros.run_for(1)
    ask(said[0].data, "shown")
    ros.run_for(1)
    start, goal = (routes[-1].poses[end].pose.position for end in (0, -1))
    assert {"route", "steps"} < {marker.ns for marker in markers[-1].markers} and pictures
    assert from_place(start) < 0.1 and "track:" not in ros.log("policy")

    assert ros.call("/onlooker/plan/confirm").success
    ros.until(lambda: status()["state"] == "confirmed")
    tell.publish(plans[-1])
    ros.until(lambda: trials)
    assert from_place(start) > 2 and from_place(goal) < 0.3
    assert json.loads(trials[0].data)["success"] and ros.log("policy").count("track:") == 1
