"""Every parser of ours: good files to spoil, and the call that reads them to the end."""

import shutil
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from PIL import Image
from rosbags.rosbag2 import StoragePlugin

from onlooker.core import g1
from onlooker.core.rig import Rig
from onlooker.core.rig_file import read_rig, rig_from_dict
from onlooker.core.rig_update import update_rig
from onlooker.envs.mugs.mesh_file import read_mesh
from onlooker.envs.rebuilt.task import SceneTask
from onlooker.graph_reward.reward import GraphReward
from onlooker.perception.datasets.calibration_file import read_calibration
from onlooker.perception.datasets.footage import footage_of
from onlooker.perception.datasets.image_files import read_colour_image, read_depth_image
from onlooker.perception.datasets.lerobot.dataset import Dataset
from onlooker.perception.datasets.maniskill import maniskill_trajectories
from onlooker.perception.datasets.recording import NO_DEPTH, Choices
from onlooker.perception.example_file import read_examples
from onlooker.perception.live.things import read_things
from onlooker.perception.mug.frame import MugFrame
from onlooker.perception.mug.tracker import Sighting
from onlooker.perception.prompts import Prompt
from onlooker.perception.sources import find_recordings
from onlooker.perception.store import open_episodes
from onlooker.perception.video import read_video
from onlooker.policies.checkpoint import load_checkpoint
from onlooker.policies.grasping.driver import MugPolicy
from onlooker.policies.motion.clips.captions import join_captions
from onlooker.policies.motion.clips.sentences import read_spans
from onlooker.policies.motion.clips.store import read_clips
from onlooker.policies.motion.files import load_motion
from onlooker.policies.motion.human.naming import read_bone_map
from onlooker.policies.motion.human.reading import read_human
from onlooker.runtime.motion_file import read_motion
from onlooker.runtime.policy import Policy
from onlooker.runtime.reward import Reward
from onlooker.runtime.tracker import Tracker
from onlooker.sim2real.g1.heartbeat import Heartbeat
from onlooker.sim2real.launching.parameter_file import read_parameters, remaps_of
from onlooker.sim2real.panda.goal import Goal, decode_goal
from onlooker.sim2real.panda.kinematics import Pose
from onlooker.sim2real.recording.bag import open_bag
from onlooker.sim2real.recording.tally import read_trials
from onlooker.sim2real.seeing.calibration.views import read_sitting
from onlooker.sim2real.seeing.wire import decode_graph, decode_mug, encode_graph, encode_mug
from onlooker.workflows.errands.generate import _read_picture
from onlooker.workflows.own_task.scene import read_scene
from onlooker.workflows.reward import episodes_of, load_reward
from onlooker.workflows.run_folder import open_run
from tests.perception.datasets import test_bags as bags
from tests.policies.motion import test_human_reading as humans
from tests.promises.make_stored import slide

TESTS = Path(__file__).parents[1]
STORED = TESTS / "promises/stored"


class Parser(NamedTuple):
    spoil: str
    """A pattern for the files to spoil, one at a time, among those of `write_samples`."""
    read: Callable[[Path], object]
    """It is given the spoilt file."""
    is_file: bool = True
    """Otherwise it is a message or a flag, whose size ROS or the shell has bounded."""


def _exhaust(items):
    deque(items, maxlen=0)


def _folder(path, name):
    return next(folder for folder in path.parents if folder.name == name)


def _imported(path, **choices):
    for recording in find_recordings([path], Choices(**choices)):
        _exhaust(footage_of(recording, Choices(**choices)).shots)


def _lerobot(name, **choices):
    def read(path):
        _imported(_folder(path, name), **choices)
        dataset = Dataset(_folder(path, name))
        return dataset.tasks(), dataset.camera_stats()

    return Parser(f"{name}/[dmv]*/**/*.*", read)


def _maniskill(path):
    _imported(path.with_suffix(".h5"), camera="front")
    _exhaust(maniskill_trajectories(path.with_suffix(".h5"), "Sample-v0"))


def _episode(path):
    (episode,) = open_episodes(_folder(path, "demos"))
    _exhaust(episode.frames())
    _exhaust(episode.depths())
    return episode.graph(), read_examples(episode.path)


def _config(path):
    with open_run("drawer", path.parent, True, 0, "cpu", None) as (_, config):
        return rig_from_dict(config.rig or {})


def _own_bag(path):
    with open_bag(path.parent) as bag:
        _exhaust(bag.messages())


def _parameters(path):
    return remaps_of(read_parameters(path, ["supervisor"]).get("**", {}), path)


def _rig(path):
    return read_rig(path), update_rig(path, {"arm": {"latency": 0.01}}, Rig())


def _message(name, decode):
    return Parser(name, lambda path: decode(path.read_text("utf-8", "replace")), is_file=False)


PARSERS = {
    "bvh": Parser("human.bvh", read_human),
    "asf, amc": Parser("01.a*", lambda path: read_human(path.with_suffix(".amc"))),
    "smpl": Parser("smpl.npz", read_human),
    "humanml3d": Parser("human-*.npy", read_human),
    "bone map": Parser("bones.*", read_bone_map),
    "g1 csv": Parser("g1-*.csv", load_motion),
    "g1 npz": Parser("g1-*.npz", load_motion),
    "captions": Parser("captions.csv", lambda path: join_captions(path, [Path("a/01.amc")])),
    "sentences": Parser("sentences.*", read_spans),
    "mesh": Parser("mesh.*", read_mesh),
    "video": Parser("demos/*/video.mp4", lambda path: _exhaust(read_video(path))),
    "image": Parser("colour.*", read_colour_image),
    "picture": Parser("colour.*", lambda path: _read_picture(path, None)),
    "depth image": Parser("depth.*", read_depth_image),
    "calibration": Parser("lens-*", read_calibration),
    "lerobot v2.1": _lerobot("lerobot-v2.1", camera="front"),
    "lerobot v3": _lerobot("lerobot-v3", camera="front", depth=NO_DEPTH),
    "maniskill": Parser("maniskill/*", _maniskill),
    "camera bag": Parser("camera-*/*", lambda path: _imported(path.parent)),
    "ros parameters": Parser("parameters.yaml", _parameters),
    "rig": Parser("rig.toml", _rig),
    "objects": Parser("demos/objects.toml", read_things),
    "scene": Parser("scene.xml", lambda path: SceneTask(read_scene(path), ["block"], [])),
    "episode": Parser("demos/episode_0000/**/*.[jnp]*", _episode),
    "motion": Parser("motion.npz", lambda path: (read_motion(path), load_motion(path))),
    "clips": Parser("clips/*", lambda path: read_clips(path.parent)),
    "run settings": Parser("run/config.json", _config),
    "checkpoint": Parser("checkpoint.safetensors", load_checkpoint),
    "reward.json": Parser(
        "run/reward.json", lambda path: (episodes_of(path.parent), load_reward(path.parent))
    ),
    "reward weights": Parser("run/reward.safetensors", GraphReward.load),
    "reward.onnx": Parser("run/reward.onnx", Reward),
    "taught policy": Parser("drawer-policy.onnx", Policy),
    "mug policy": Parser("mug-policy.onnx", MugPolicy),
    "tracker": Parser("track-policy.onnx", Tracker),
    "trials": Parser("trials.json", read_trials),
    "calibration views": Parser("views.json", read_sitting),
    "deployment bag": Parser("bag/*", _own_bag),
    "--prompt": _message("prompt.txt", Prompt.parse),
    "graph message": _message("graph.json", decode_graph),
    "mug message": _message("mug.json", decode_mug),
    "goal message": _message("goal.json", decode_goal),
    "heartbeat": _message("heartbeat.json", Heartbeat.decode),
}


def write_samples(folder):
    shutil.copytree(STORED, folder)
    for archive in TESTS.glob("perception/datasets/samples/*.zip"):
        shutil.unpack_archive(archive, folder / archive.stem)
    for storage in (StoragePlugin.MCAP, StoragePlugin.SQLITE3):
        packed = storage == StoragePlugin.MCAP
        bags.write_bag(folder / f"camera-{storage.name}", bags.rgbd(packed), storage)
    for name, text in _texts().items():
        (folder / name).write_text(text, "utf-8")
    for suffix in ("obj", "stl", "ply", "glb"):
        trimesh.creation.box().export(folder / f"mesh.{suffix}")
    pixels = np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8) // 64 * 64
    for suffix in ("png", "jpg", "tif", "webp", "bmp"):
        Image.fromarray(pixels).save(folder / f"colour.{suffix}")
    Image.fromarray(depth := np.full((8, 8), 800, np.uint16)).save(folder / "depth.png")
    np.save(folder / "depth.npy", depth)
    _write_motions(folder)


def _write_motions(folder):
    np.savez(folder / "smpl.npz", poses=np.zeros((3, 72)), trans=np.zeros((3, 3)), fps=30)
    joints = humans.smpl.read_smpl(folder / "smpl.npz").positions
    np.save(folder / "human-joints.npy", joints)
    features = np.zeros((3, 263))
    features[:, 4:67] = joints[:, 1:].reshape(3, -1)
    np.save(folder / "human-features.npy", features)
    rows = np.tile(np.r_[0, 0, g1.STANDING_HEIGHT, 0, 0, 0, 1, g1.STANDING_JOINTS], (4, 1))
    np.savetxt(folder / "g1-plain.csv", rows, "%g", ",")
    header = ";".join(["time", "x", "y", "z", "qx", "qy", "qz", "qw", *g1.JOINT_NAMES])
    np.savetxt(folder / "g1-named.csv", np.c_[np.arange(4) / 30, rows], "%g", ";", header=header)
    root, quat, angles = np.split(rows, [3, 7], axis=1)
    np.savez(folder / "g1-gmr.npz", fps=30, root_pos=root, root_rot=quat, dof_pos=angles)
    bodies = {"body_pos_w": root[:, None], "body_quat_w": np.roll(quat, 1, axis=1)[:, None]}
    np.savez(
        folder / "g1-mimic.npz", fps=30, joint_pos=angles, joint_names=g1.JOINT_NAMES, **bodies
    )


def _texts():
    skeleton, motion = humans.acclaim()
    mug = Sighting(MugFrame((0.5, 0, 0), 0.1, False, 1.0, 0.04, 0.1), np.zeros((2, 3)), True)
    return {
        "human.bvh": humans.bvh(),
        "01.asf": skeleton,
        "01.amc": motion,
        "bones.toml": 'left_knee = "Bone012"\n',
        "bones.json": '{"left_knee": "Bone012"}',
        "captions.csv": 'file,caption,fps,skeleton\na/01.amc,"walks, slowly",120,\nb,hops,,b.asf\n',
        "sentences.csv": "start;end;text\n0,5;2;wave\n1:02.5;1:05;sit down\n",
        "sentences.srt": "1\n00:00:01,000 --> 00:00:04,000\n<i>wave</i> &amp; go\n\n",
        "lens-ros.yaml": "image_width: 64\nimage_height: 48\ndistortion_model: plumb_bob\n"
        "camera_matrix:\n  data: [60, 0, 32, 0, 61, 24, 0, 0, 1]\nD: [0.1, 0, 0, 0, 0]\n",
        "lens-plain.json": '{"width": 64, "height": 48, "fx": 60, "fy": 61, "ppx": 32, "ppy": 24, '
        '"coeffs": [0, 0, 0, 0, 0], "depth_scale": 0.001}',
        "parameters.yaml": "supervisor:\n  ros__parameters:\n    speed: 1e-3\n    low: [0, 0.5]\n"
        '/**:\n  ros__parameters:\n    remap: ["/a:=/b"]\n',
        "prompt.txt": "cup@10,20,30,40,episode=2,time=1.5",
        "graph.json": encode_graph(slide(2)[:1]),
        "mug.json": encode_mug(1.0, mug),
        "goal.json": Goal(1.0, 0.9, 0.1, Pose(np.zeros(3), np.eye(4)[0])).encode(),
        "heartbeat.json": Heartbeat("play", [0], [0], [[0]], {"1": "a"}, "1", 2, None, "").encode(),
    }
