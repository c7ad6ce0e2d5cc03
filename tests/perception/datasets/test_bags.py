import struct

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from onlooker import OnlookerError, import_demonstrations
from onlooker.perception.store import open_episodes
from tests.perception.datasets.make_samples import colour, depth

TYPES = get_typestore(Stores.ROS2_HUMBLE)
COLOUR, DEPTH, INFO = "/cam/color/image_raw", "/cam/depth/image_raw", "/cam/color/camera_info"


def message(kind, *fields):
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def header(time, frame="colour"):
    stamp = message("builtin_interfaces/Time", 100 + int(time), round(time % 1 * 1e9))
    return message("std_msgs/Header", stamp, frame)


def raw(head, pixels, encoding):
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    size = pixels.shape[:2]
    return message("sensor_msgs/Image", head, *size, encoding, 0, len(data) // size[0], data)


def compressed(head, pixels, layout, prefix=b""):
    data = prefix + cv2.imencode(".jpg" if "jpeg" in layout else ".png", pixels)[1].tobytes()
    return message("sensor_msgs/CompressedImage", head, layout, np.frombuffer(data, np.uint8))


def info(width=64, height=48):
    k = np.array([60, 0, width / 2, 0, 61, height / 2, 0, 0, 1], float)
    region = message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    lens = ("plumb_bob", np.zeros(5), k, np.eye(3).ravel(), np.zeros(12))
    return message("sensor_msgs/CameraInfo", header(0), height, width, *lens, 0, 0, region)


def rgbd(packed=False, depth_frame="colour"):
    """The third frame has no depth."""
    yield INFO, info()
    for index, time in enumerate([0, 0.1, 0.3, 0.4]):
        bgr, millimetres = colour(0, index)[..., ::-1], depth(0, index)
        first, second = header(time), header(time + 0.01, depth_frame)
        if packed:
            codes = np.uint16(np.where(millimetres, 1e7 / np.maximum(millimetres, 1) - 100, 0))
            layout, prefix = "32FC1; compressedDepth png", struct.pack("<iff", 0, 1e4, -100)
            yield f"{COLOUR}/compressed", compressed(first, bgr, "rgb8; jpeg compressed bgr8")
            reading = f"{DEPTH}/compressedDepth", compressed(second, codes, layout, prefix)
        else:
            yield COLOUR, raw(first, bgr, "bgr8")
            reading = DEPTH, raw(second, millimetres, "16UC1")
        yield from [reading] * (index != 2)


def write_bag(path, messages, storage=StoragePlugin.MCAP):
    with Writer(path, version=8, storage_plugin=storage) as writer:
        topics = {}
        for arrival, (topic, content) in enumerate(messages, 1):
            kind = content.__msgtype__
            topics[topic] = topics.get(topic) or writer.add_connection(topic, kind, typestore=TYPES)
            writer.write(topics[topic], arrival, TYPES.serialize_cdr(content, kind))
    return path


@pytest.mark.parametrize("packed", [False, True], ids=["raw", "compressed"])
@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_colour_depth_and_lens_are_matched_by_stamp(tmp_path, rig, storage, packed):
    bag = write_bag(tmp_path / "bag", rgbd(packed), storage)
    import_demonstrations(next(bag.glob("bag*")) if packed else bag, tmp_path / "demos", rig=rig)
    (episode,) = open_episodes(tmp_path / "demos")
    np.testing.assert_allclose(episode.times, [0, 0.1, 0.3, 0.4], atol=1e-6)
    np.testing.assert_allclose(list(episode.frames()), [colour(0, i) for i in range(4)], atol=9)
    expected = [depth(0, i) / 1000 * (i != 2) for i in range(4)]
    np.testing.assert_allclose(list(episode.depths()), expected, atol=1e-3)
    assert (episode.camera.fy, episode.camera.position) == (61, (1, 0, 0.5))


def fixed(parent, child, position, quat_xyzw=(0, 0, 0, 1)):
    shift = message("geometry_msgs/Vector3", *position)
    pose = message(
        "geometry_msgs/Transform", shift, message("geometry_msgs/Quaternion", *quat_xyzw)
    )
    link = message("geometry_msgs/TransformStamped", header(0, parent), child, pose)
    return "/tf_static", message("tf2_msgs/TFMessage", [link])


# It looks straight down, with the image's right along the world's x.
LENS = fixed("camera_link", "colour", (0, 0.1, 0), (1, 0, 0, 0))
ARM = fixed("world", "panda_link0", (1, 0, 0.7), (0, 0, 0.5**0.5, 0.5**0.5))


def test_static_transforms_place_the_camera_unless_the_rig_does(tmp_path, rig):
    stand = fixed("world", "camera_link", (1, 0.4, 1.5))
    bag = write_bag(tmp_path / "bag", [LENS, ARM, stand, *rgbd()])
    import_demonstrations(bag, tmp_path / "demos")
    import_demonstrations(bag, tmp_path / "demos", rig=rig)
    own, overruled = (episode.camera for episode in open_episodes(tmp_path / "demos"))
    np.testing.assert_allclose(own.position, (0.5, 0, 0.8), atol=1e-9)
    np.testing.assert_allclose(own.rotation, [(0, -1, 0), (-1, 0, 0), (0, 0, -1)], atol=1e-9)
    assert overruled.position == (1, 0, 0.5)


@pytest.mark.parametrize("holder", ["panda_hand", "base_link", "colour"])
def test_a_wrist_a_bare_camera_and_a_loop_give_no_pose(tmp_path, holder):
    links = [LENS, ARM, fixed(holder, "camera_link", (0, 0, 0.02))]
    import_demonstrations(write_bag(tmp_path / "bag", [*links, *rgbd()]), tmp_path / "demos")
    (episode,) = open_episodes(tmp_path / "demos")
    assert episode.camera == episode.camera.at_origin()


def test_a_camera_does_not_take_another_ones_depth(tmp_path):
    wrist = [("/wrist/image", raw(header(i), colour(1, i), "rgb8")) for i in range(2)]
    bag = write_bag(tmp_path / "bag", [*rgbd(), *wrist])
    with pytest.raises(OnlookerError, match=f"{COLOUR}, /wrist/image"):
        import_demonstrations(bag, tmp_path / "demos")
    (episode,) = import_demonstrations(bag, tmp_path / "demos", camera="wrist").episodes
    assert (episode.frames, episode.depth) == (2, False)


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        (list(rgbd())[1:], f"no calibration. Found: {COLOUR}, {DEPTH}"),
        (list(rgbd())[:1], f"no colour images.*{INFO}"),
        (list(rgbd(depth_frame="infrared")), f"{DEPTH} in 'infrared'"),
    ],
)
def test_a_refusal_says_what_was_found(tmp_path, messages, complaint):
    with pytest.raises(OnlookerError, match=complaint):
        import_demonstrations(write_bag(tmp_path / "bag", messages), tmp_path / "demos")


def test_a_missing_topic_and_an_unknown_version_are_named(tmp_path):
    bag = write_bag(tmp_path / "bag", rgbd())
    with pytest.raises(OnlookerError, match=f"no camera 'wrist'. It has: {COLOUR}"):
        import_demonstrations(bag, tmp_path / "demos", camera="wrist")
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("version: 8", "version: 42"))
    with pytest.raises(OnlookerError, match=r"version 42.*upgrade"):
        import_demonstrations(bag, tmp_path / "demos")


def test_a_bag_that_is_cut_short_is_refused(tmp_path):
    file = next(write_bag(tmp_path / "bag", rgbd()).glob("*.mcap"))
    file.write_bytes(file.read_bytes()[:30_000])
    with pytest.raises(OnlookerError, match="cannot be read as a bag"):
        import_demonstrations(file, tmp_path / "demos")
