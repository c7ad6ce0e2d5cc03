"""Writes a tiny synthetic file of each stored format, with whichever Onlooker is on the path.

`python -m tests.promises.make_stored FOLDER [FORMAT...]`. When a format's version rises, add its
new sample to stored/ beside the old. Never make an old one again.
"""

import json
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from rosbags.typesys import Stores, get_typestore
from safetensors import safe_open
from safetensors.numpy import load_file

import onlooker
from onlooker.core import g1
from onlooker.core.motion import Motion
from onlooker.core.progress import silent
from onlooker.core.rig import Rig
from onlooker.core.rig_update import update_rig
from onlooker.core.scene_graph import Node, SceneGraph
from onlooker.perception.example_file import write_examples
from onlooker.perception.examples import Example
from onlooker.perception.live.things import Thing, write_things
from onlooker.perception.store import add_episode, open_episodes
from onlooker.policies.checkpoint import save_checkpoint
from onlooker.policies.motion.files import save_motion
from onlooker.policies.motion.poses import posed
from onlooker.policies.training import CHECKPOINT_FILE
from onlooker.sim2real.recording.bag import BagWriter
from onlooker.sim2real.recording.tally import Tally
from onlooker.sim2real.seeing.calibration.views import Lens, Sitting, View, write_sitting
from onlooker.workflows.reward import fit_reward
from onlooker.workflows.run_folder import open_run
from tests.envs.rebuilt.test_building import TRAY, demos_of, into_tray, rebuilt
from tests.promises.trainers import TRAININGS, lesson_and_trainer

CAMERA = Rig().camera.scaled(0.05)
RED = (200, 30, 30)


def slide(frames, seed=0, name="cup"):
    """It crosses the image, from (0.2, 0.3) to (0.8, 0.6)."""
    share = np.clip(np.linspace(-0.5, 1.5, frames), 0, 1)[:, None, None]
    ends = [[0.2, 0.3, 0], [0.8, 0.6, 0]]
    start, end = np.random.default_rng(seed).normal(ends, [0.01, 0.01, 0])
    size, quat = (np.tile(row, (frames, 1, 1)) for row in ([0.1, 0.2, 0], [1.0, 0, 0, 0]))
    seen = np.ones((frames, 1))
    boxes = (start + share * (end - start), size, quat, seen, seen.astype(np.int8))
    return SceneGraph((Node(name, name),), "2d", np.arange(frames) / 10, *boxes)


def demos(folder):
    graph, shape = slide(3), (3, CAMERA.height, CAMERA.width)
    frames, depths = np.full((*shape, 3), RED, np.uint8), np.full(shape, 800, np.uint16)
    episode = add_episode(
        folder / "demos",
        source="take.mp4",
        times=graph.times,
        frames=frames,
        depths=depths,
        graph=graph,
        camera=CAMERA,
    )
    box, features = np.array([0.1, 0.2, 0.3, 0.4]), np.ones(2, np.float32)
    write_examples(episode.path, [Example("cup", frames[0], box, features)])
    write_things(folder / "demos/objects.toml", [Thing("cup", (0.08, 0.08, 0.1), (RED,), 0.5)])


def run(folder):
    with open_run("drawer", folder / "run", False, 3, "cpu", 16, rig=Rig()) as (path, _):
        for graph in (slide(40, seed) for seed in range(3)):
            add_episode(path / "demos", source="drawn", times=graph.times, frames=None, graph=graph)
        fit_reward(open_episodes(path / "demos"), path)
    (path / ".lock").unlink(missing_ok=True)


def checkpoint(folder):
    notes = {"layout": [("hand", 3)], "record": {"steps": 64}}
    save_checkpoint(folder / "checkpoint.safetensors", {"policy": {"w": torch.arange(3.0)}}, notes)


def policies(folder):
    """The inputs, outputs and metadata of the bundled ones, round a graph that gives zeros."""
    for name in ("drawer", "mug", "track"):
        model = onnx.load(Path(onlooker.__file__).parent / f"policies/bundled/{name}.onnx")
        nodes = []
        for output in model.graph.output:
            tensor = output.type.tensor_type
            shape = [dimension.dim_value or 1 for dimension in tensor.shape.dim]
            zeros = onnx.helper.make_tensor("", tensor.elem_type, shape, [0] * int(np.prod(shape)))
            nodes.append(onnx.helper.make_node("Constant", [], [output.name], value=zeros))
        for port in (*model.graph.input, *model.graph.output):
            port.ClearField("metadata_props")
        graph = onnx.helper.make_graph(nodes, name, model.graph.input, model.graph.output)
        tiny = onnx.helper.make_model(
            graph, ir_version=model.ir_version, opset_imports=model.opset_import
        )
        (metadata,) = (each.value for each in model.metadata_props if each.key == "onlooker")
        tiny.metadata_props.add(key="onlooker", value=json.dumps(json.loads(metadata)))
        onnx.save(tiny, folder / f"{name}-policy.onnx")


def write_layout(path, out):
    """Metadata, and the tensors' types and shapes. The tensors themselves take megabytes."""
    with safe_open(path, "np") as file:
        metadata, tensors = file.metadata(), load_file(path)
    rows = [metadata, *([name, str(x.dtype), x.shape] for name, x in sorted(tensors.items()))]
    out.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def generator(folder):
    path = Path(onlooker.__file__).parent / "policies/bundled/generator.safetensors"
    write_layout(path, folder / "generator-layout.jsonl")


def trainings(folder):
    for name in TRAININGS:
        with TemporaryDirectory() as run:
            lesson_and_trainer(name, Path(run))[1].train(math.inf, silent)
            write_layout(Path(run, CHECKPOINT_FILE), folder / f"{name}-checkpoint-layout.jsonl")


def motion(folder):
    rows = ([0, 0, g1.STANDING_HEIGHT], [1.0, 0, 0, 0], g1.STANDING_JOINTS)
    standing = [np.tile(row, (3, 1)) for row in rows]
    save_motion(folder / "motion.npz", Motion(50, *standing, posed(*standing).key_pos))


def rig(folder):
    camera = {"position": [0.8, 0.1, 0.9], "look_at": [0.5, 0, 0], "fx": 615.0, "fy": 616.0}
    changes = {"camera": camera, "arm": {"latency": 0.04}, "g1": {"variant": 27}}
    update_rig(folder / "rig.toml", changes, Rig())


def scene(folder):
    (folder / "scene.xml").write_text(rebuilt(demos_of(TRAY, into_tray), "block"), "utf-8")


def deployment(folder):
    Tally(folder / "trials.json").add({"success": True})
    bag = BagWriter(folder / "bag")
    bag.add_topic("/said", "std_msgs/msg/String", get_typestore(Stores.ROS2_HUMBLE))
    bag.add("/said", 5, b"message")
    bag.close()


def views(folder):
    view = View(np.eye(4), np.arange(12), np.arange(24.0).reshape(12, 2))
    write_sitting(folder / "views.json", Sitting(True, Lens.of(CAMERA), [view]))


def clips(folder):
    from onlooker.policies.motion.clips.clip import Clip, Origin
    from onlooker.policies.motion.clips.store import add_clips
    from onlooker.policies.motion.human.body import Human

    human = Human(30, np.arange(84.0).reshape(2, 14, 3), "take")
    image = np.full((CAMERA.height, CAMERA.width, 3), RED, np.uint8)
    add_clips(folder / "clips", [Clip(human, "wave", "take", image, CAMERA, Origin("a", 0, 1))])
    (folder / "clips/.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    folder, *chosen = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    of_the_g1 = (generator, motion, clips)
    of_runs = (run, checkpoint, trainings, policies)
    for make in (demos, *of_runs, rig, scene, deployment, views, *of_the_g1):
        if make.__name__ in chosen or not chosen:
            make(Path(folder))
