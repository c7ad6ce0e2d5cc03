"""The perception nodes and the monitor as processes, with this test as camera and arm."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from onlooker.core import panda
from onlooker.core.rig import Rig, mug_rig
from onlooker.core.scene_graph import NodeState
from onlooker.policies.library import find_policy
from onlooker.sim2real.panda import topics
from onlooker.sim2real.panda.kinematics import hand_matrix
from onlooker.sim2real.seeing import wire
from onlooker.sim2real.seeing.launch import graph_nodes, mug_nodes
from tests.perception.live.tabletop import Tabletop

JOINTS = np.array([0.0, -0.15, 0.0, -1.7, 0.0, 1.55, 0.785])


class Bench:
    def __init__(self, ros, processes, **parameters):
        from sensor_msgs.msg import CameraInfo, Image, JointState
        from std_msgs.msg import Empty
        from visualization_msgs.msg import MarkerArray

        for process in processes:
            own = parameters if process.name == "perception" else {}
            given = {**process.parameters, **own, "lockstep": True}
            ros.start_process(replace(process, parameters=given))
        ros.lead([process.name for process in processes], tick_seconds=0.1)
        self.ros = ros
        self.markers = ros.listen(MarkerArray, wire.MARKERS_TOPIC)
        self.pictures = ros.listen(Image, wire.DEBUG_IMAGE_TOPIC)
        self.forget = ros.publisher(Empty, wire.FORGET_TOPIC)
        self._arm = ros.publisher(JointState, topics.JOINT_STATES, 1000)
        self._fingers = ros.publisher(JointState, topics.FINGER_STATES)
        self._colour = ros.publisher(Image, f"{topics.COLOUR}/image_raw")
        self._depth = ros.publisher(Image, f"{topics.ALIGNED_DEPTH}/image_raw")
        self._info = ros.publisher(CameraInfo, f"{topics.ALIGNED_DEPTH}/camera_info")

    def show(self, camera, colour, depth, states=1):
        """The arm's joints come in reverse order. It moves on after the exposure."""
        from onlooker.sim2real.ros import messages

        now = self.ros.node.now()
        for later in range(states):
            joints, head = JOINTS + later / 500, messages.header(now + later / 1000)
            self._arm.publish(messages.to_joint_state(panda.JOINT_NAMES[::-1], joints[::-1], head))
        head = messages.header(now, topics.CAMERA_FRAME)
        self._fingers.publish(messages.to_joint_state(panda.FINGER_JOINT_NAMES, (0.03, 0.03), head))
        self._info.publish(messages.to_camera_info(camera, head))
        self._depth.publish(messages.to_image(depth, head))
        if colour is not None:
            self._colour.publish(messages.to_image(colour, head))
        self.ros.step()
        return now

    def show_until(self, condition, *frame):
        self.ros.until(condition, lambda: self.show(*frame))

    def lines(self, name):
        from visualization_msgs.msg import Marker

        markers = self.markers[-1].markers
        (lines,) = (m for m in markers if (m.ns, m.type) == (name, Marker.LINE_LIST))
        assert lines.header.frame_id == topics.BASE_FRAME
        return np.array([(point.x, point.y, point.z) for point in lines.points])


def test_a_wrist_camera_gives_graphs_markers_a_picture_and_complaints(ros, tmp_path):
    from std_msgs.msg import Empty, String

    from onlooker.perception.ros_images import colour_of

    rig, objects = tmp_path / "rig.toml", tmp_path / "objects.toml"
    rig.write_text("[wrist_camera]\nposition = [0.05, 0, -0.06]\nquat_wxyz = [0.8, 0, 0, 0.6]")
    objects.write_text('[block]\nsize = [0.07, 0.04, 0.04]\ncolours = ["#d9332b"]')
    bench = Bench(ros, graph_nodes(None, rig), objects=objects)
    graphs, table, hand = ros.listen(String, wire.GRAPH_TOPIC), Tabletop(), hand_matrix(JOINTS)
    camera = replace(
        Rig().camera.scaled(0.5),
        position=tuple((hand @ (0.05, 0, -0.06, 1))[:3]),
        rotation=hand[:3, :3] @ Rotation.from_quat((0, 0, 0.6, 0.8)).as_matrix(),
    )
    table.place("block", block := (0.55, 0.06, 0.02), 0.4)
    colour, depth = table.images(camera)
    bench.show_until(lambda: graphs and bench.markers and bench.pictures, camera, colour, depth)

    exposed = bench.show(camera, colour, depth, states=90)
    graph = wire.decode_graph(graphs[-1].data)
    assert graph.times[0] == pytest.approx(exposed)
    assert graph.track_ids == ("block", "hand")
    np.testing.assert_allclose(graph.center[0], [block, hand[:3, 3]], atol=0.004)
    assert graph.size[0, 1, 1] == pytest.approx(0.06)
    assert bench.lines("block").mean(0) == pytest.approx(block, abs=0.004)
    drawn = (colour_of(bench.pictures[-1]) == (255, 194, 26)).all(-1)
    assert np.median(np.argwhere(drawn), 0) == pytest.approx(camera.project(block)[::-1], abs=6)

    table.place("screen", (0.55, 0.06, 0.1))
    bench.show(camera, *table.images(camera))
    assert wire.decode_graph(graphs[-1].data).state[0, 0] == NodeState.INFERRED
    bench.ros.until(bench.forget.get_subscription_count)
    bench.forget.publish(Empty())
    graphs.clear()
    for cause, frame in {
        "depth unit": (colour, depth.astype(np.float32)),
        "aligned to colour": (colour[::2, ::2], depth),
    }.items():
        bench.show_until(lambda cause=cause: cause in ros.log("perception"), camera, *frame)
    ros.until(lambda: "No frame is coming" in ros.log("perception"))
    assert not graphs
    bench.show_until(lambda: graphs, camera, colour, depth)


def test_the_mug_is_published_from_depth_alone_and_so_is_its_absence(ros):
    from std_msgs.msg import Empty, String

    from onlooker.envs.depth_camera import DepthCamera
    from onlooker.envs.mugs.generator import generate_mugs

    bench = Bench(ros, mug_nodes(find_policy("mug"), None))
    heard, rig, rng = ros.listen(String, wire.MUG_TOPIC), mug_rig(), np.random.default_rng(0)
    (mug,), yaw = generate_mugs(1, seed=7), 1.0
    quat_wxyz = (np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))
    depth = DepthCamera(None, rig, mug.mesh).render(rng, (0.5, 0.1, 0), quat_wxyz)
    bench.show_until(lambda: heard and bench.markers and bench.pictures, rig.camera, None, depth)
    frame = wire.decode_mug(heard[-1].data)[1].frame
    assert frame.origin == pytest.approx((0.5, 0.1, 0), abs=0.004)
    assert frame.yaw == pytest.approx(yaw, abs=0.08) and not frame.inverted
    assert bench.lines("upright mug")[:48].mean(0) == pytest.approx(frame.origin, abs=1e-4)

    bench.ros.until(bench.forget.get_subscription_count)
    bench.forget.publish(Empty())
    bench.show(rig.camera, None, DepthCamera(None, rig, None).render(rng))
    assert isinstance(wire.decode_mug(heard[-1].data)[1], str)
    assert len(bench.markers[-1].markers) == 1
