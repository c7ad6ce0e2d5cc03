import json
import os
import pty
import subprocess
import sys
import termios
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import onlooker
from onlooker.core.errors import OnlookerError
from onlooker.core.rig import Rig
from onlooker.perception.store import open_episodes
from onlooker.sim2real.launching.description import Arguments
from onlooker.sim2real.launching.environment import node_command
from onlooker.sim2real.panda.topics import ALIGNED_DEPTH, COLOUR, JOINT_STATES
from onlooker.sim2real.recording import launch, names
from onlooker.sim2real.recording.bag import open_bag
from onlooker.sim2real.recording.tally import read_trials

CAMERA = Rig().camera.scaled(0.1)
GAPS = (0.03, 0.07, 0.2)


def test_a_recorder_that_is_killed_loses_only_its_running_episode(ros, tmp_path):
    from sensor_msgs.msg import CameraInfo, Image

    from onlooker.sim2real.ros.messages import header, to_camera_info, to_image

    out, sittings = tmp_path / "demos", count()
    recorder, _ = launch.record(Arguments(out))
    ros.lead([], tick_seconds=0.01)
    colour, depth = (ros.publisher(Image, f"{each}/image_raw") for each in (COLOUR, ALIGNED_DEPTH))
    info = ros.publisher(CameraInfo, f"{COLOUR}/camera_info")

    def show(stamp, shade):
        head = header(1.7e9 + stamp)
        info.publish(to_camera_info(CAMERA, head))
        depth.publish(to_image(np.full((48, 64), 0.5 + shade / 1000, np.float32), head))
        colour.publish(to_image(np.full((48, 64, 3), shade, np.uint8), head))
        ros.step()

    def begin():
        name = f"recorder{next(sittings)}"
        parameters = {**recorder.parameters, "lockstep": True}
        process = ros.start_process(replace(recorder, name=name, parameters=parameters))
        ros.node.leader.add(name)
        ros.until(ros.node.leader.gather, step=lambda: None)
        assert "No image comes" in ros.call(names.START).message
        show(0, 0)
        return process

    def demonstrate(shade):
        assert ros.call(names.START).message == "Recording colour, depth, calibration."
        for stamp in np.cumsum((shade, *GAPS)):
            show(stamp, shade)

    first = begin()
    for shade, end in ((40, names.STOP), (60, names.DISCARD), (80, names.STOP)):
        demonstrate(shade)
        assert ros.call(end).success
    demonstrate(120)
    ros.until(lambda: list(out.glob(".partial-episode_0002/depth/*.png")))
    first.kill()
    first.wait()

    second = begin()
    assert "episode_0002 unfinished. It is set aside" in ros.log("recorder1")
    assert list(out.glob("interrupted/episode_0002-1/depth/*.png"))
    demonstrate(160)
    assert "Saved episode_0002" in ros.call(names.STOP).message
    demonstrate(200)
    second.terminate()
    assert second.wait() == 0
    assert (out / "interrupted/episode_0003-1/video.mp4").exists()

    episodes = open_episodes(out)
    assert [episode.name for episode in episodes] == [f"episode_000{n}" for n in range(3)]
    for episode, shade in zip(episodes, (40, 80, 160), strict=True):
        assert np.diff(episode.times) == pytest.approx(GAPS, abs=1e-6)
        assert [image.mean() for image in episode.frames()] == pytest.approx([shade] * 4, abs=3)
        assert [each.max() for each in episode.depths()] == pytest.approx([0.5 + shade / 1000] * 4)
        assert episode.camera.fx == CAMERA.fx


def test_the_operators_keys_mark_trials_and_a_killed_logger_leaves_its_bag(ros, tmp_path):
    from sensor_msgs.msg import JointState
    from std_msgs.msg import String

    from onlooker.sim2real.ros.messages import header, to_joint_state
    from onlooker.sim2real.ros.topics import TRIAL

    logger, keys = launch.logging_nodes(tmp_path, sim=False)
    logging = ros.start_process(replace(logger, remaps={JOINT_STATES: "/left/joints"}))
    keyboard, terminal = pty.openpty()
    typing, log = termios.tcgetattr(terminal), (tmp_path / "keys.log").open("w")
    command = node_command(Path(sys.executable), keys)
    ros.processes["keys"] = subprocess.Popen(command, stdin=terminal, stdout=log, stderr=log)
    ours, others = (
        ros.publisher(JointState, topic, 100) for topic in ("/left/joints", JOINT_STATES)
    )
    verdicts = ros.publisher(String, TRIAL)

    ros.until(lambda: ours.get_subscription_count() and verdicts.get_subscription_count())
    for number in range(50):
        ours.publish(to_joint_state(["elbow"], [number / 8], header(number)))
        others.publish(to_joint_state(["another robot's"], [0], header(number)))
    verdicts.publish(String(data="no JSON"))
    verdicts.publish(String(data='{"success": false, "by": "a judge"}'))
    ros.until(lambda: "is not counted" in ros.log("logger") and "Keys:" in ros.log("keys"))
    ros.until(lambda: read_trials(tmp_path / names.TRIALS))

    def press(key, trials):
        """Again, for as long as the node answers that it has not found the logger."""

        def refusals():
            return ros.log("keys").count("Press it again")

        def done():
            return len(read_trials(tmp_path / names.TRIALS)) == trials

        while not done():
            before = refusals()
            os.write(keyboard, key)
            ros.until(lambda before=before: done() or refusals() > before)

    for key, trials in ((b"y", 2), (b"n", 3), (b"u", 2)):
        press(key, trials)

    def logged():
        with open_bag(tmp_path / names.BAG) as bag:
            return [(c.topic, bag.deserialize(raw, c.msgtype)) for c, _, raw in bag.messages()]

    ros.until(lambda: (tmp_path / "bag/bag.mcap").stat().st_size)
    ros.until(lambda: sum(topic == JOINT_STATES for topic, _ in logged()) >= 50)
    logging.kill()
    logging.wait()
    ros.processes["keys"].terminate()
    assert ros.processes["keys"].wait() == 0
    assert termios.tcgetattr(terminal) == typing

    states = [message for topic, message in logged() if topic == JOINT_STATES]
    assert [(s.header.stamp.sec, *s.name, *s.position) for s in states] == [
        (number, "elbow", number / 8) for number in range(50)
    ]
    trials = read_trials(tmp_path / names.TRIALS)
    assert [(each["by"], each["success"]) for each in trials] == [
        ("a judge", False),
        ("operator", True),
    ]
    assert len(json.loads((tmp_path / names.TRIALS).read_text())["undone"]) == 1


def test_a_simulated_demonstration_is_recorded_with_tracked_objects(ros_python, tmp_path):
    params = tmp_path / "slow.yaml"
    params.write_text("robot: {ros__parameters: {camera_rate_hz: 2.0, state_rate_hz: 10.0}}")
    rig = tmp_path / "small.toml"
    rig.write_text("[camera]\nwidth = 320\nheight = 240")
    out = tmp_path / "demos"
    result = onlooker.record("drawer", out, ros=True, sim=True, episodes=1, params=params, rig=rig)
    (episode,) = open_episodes(out)
    assert (result.episodes, episode.task, episode.width) == (1, "drawer", 320)
    assert np.diff(episode.times) == pytest.approx(0.5)
    assert len(list(episode.depths())) == len(list(episode.frames())) == len(episode.times)
    graph = episode.graph()
    for name in ("drawer", "hand"):
        path = graph.center[graph.state[:, graph.index(name)] > 0, graph.index(name)]
        assert np.linalg.norm(path - path[0], axis=1).max() > 0.1


@pytest.mark.parametrize(
    ("task", "flags", "cause"),
    [
        (None, {"sim": True}, "needs a task"),
        ("drawer", {}, "without the camera's pose"),
        (None, {"episodes": -1}, "at least 1"),
        (None, {}, "notes.txt, which is no demonstration"),
    ],
)
def test_a_mistake_is_refused_before_any_node_starts(tmp_path, task, flags, cause):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(OnlookerError, match=cause):
        onlooker.record(task, tmp_path, ros=True, **flags)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
