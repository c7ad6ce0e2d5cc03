"""Makes the files in samples/ with each format's own library, from synthetic frames.

    python make_samples.py lerobot-v2.1 DIR    in an environment with lerobot 0.3.3
    python make_samples.py lerobot-v3 DIR      with lerobot 0.7.1
    python make_samples.py maniskill DIR       with mani-skill 3.0.1

Each writes DIR/NAME.zip. The tests import `colour`, `depth` and `action` to know what is in them.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

LENGTHS, FPS, HEIGHT, WIDTH = (5, 7, 5), 10, 48, 64
TASKS = ("push the cup", "pull the cup", "push the cup")


def colour(episode, frame, camera="front"):
    shade = (40 + 60 * episode, 30 + 25 * frame, {"front": 200, "wrist": 60}[camera])
    return np.full((HEIGHT, WIDTH, 3), shade, np.uint8)


def depth(episode, frame):
    """Millimetres, with no reading in the first rows."""
    image = np.full((HEIGHT, WIDTH), 600 + 100 * episode + 10 * frame, np.uint16)
    image[:8] = 0
    return image


def action(episode, frame):
    return np.array([episode, frame / 10], np.float32)


def write_lerobot(root, v3):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    def camera(dtype, channels, **more):
        names = ["height", "width", "channels"]
        return {"dtype": dtype, "shape": (HEIGHT, WIDTH, channels), "names": names, **more}

    joints = {"dtype": "float32", "shape": (2,), "names": ["x", "y"]}
    features = {"action": joints, "observation.state": joints}
    for name, dtype in (("front", "video"), ("wrist", "image")):
        features[f"observation.images.{name}"] = camera(dtype, 3)
        if v3:
            deep = camera(dtype, 1, info={"is_depth_map": True})
            features[f"observation.images.{name}_depth"] = deep
    dataset = LeRobotDataset.create("local/sample", FPS, root=root, features=features)
    for episode, length in enumerate(LENGTHS):
        for index in range(length):
            frame = {"action": action(episode, index), "observation.state": -action(episode, index)}
            for name in ("front", "wrist"):
                frame[f"observation.images.{name}"] = colour(episode, index, name)
                if v3:
                    frame[f"observation.images.{name}_depth"] = depth(episode, index)[..., None]
            if v3:
                dataset.add_frame(frame | {"task": TASKS[episode]})
            else:
                dataset.add_frame(frame, TASKS[episode])
        dataset.save_episode(**({"parallel_encoding": False} if v3 else {}))
    if v3:
        dataset.finalize()


def write_maniskill(root):
    """A scene of our own, so that none of ManiSkill's assets is pictured: a red box on a slab."""
    import gymnasium
    import sapien
    from mani_skill.envs.sapien_env import BaseEnv
    from mani_skill.sensors.camera import CameraConfig
    from mani_skill.utils import sapien_utils
    from mani_skill.utils.building import actors
    from mani_skill.utils.registration import register_env
    from mani_skill.utils.wrappers.record import RecordEpisode

    @register_env("Sample-v0", max_episode_steps=50)
    class Sample(BaseEnv):
        @property
        def _default_sensor_configs(self):
            return [
                CameraConfig(name, sapien_utils.look_at(eye, [0.8, 0, 0]), WIDTH, HEIGHT, 0.9)
                for name, eye in (("front", [0.3, 0.1, 0.6]), ("side", [0.7, -0.5, 0.5]))
            ]

        def _load_agent(self, options):
            # Out of view, and turned by a quarter: its base frame is far from the world's.
            super()._load_agent(options, sapien.Pose([-2, 0, 0.1], [0.5**0.5, 0, 0, 0.5**0.5]))

        def _load_scene(self, options):
            for name, half, shade, place in (
                ("slab", [1, 1, 0.01], [0.5, 0.5, 0.5, 1], [0.8, 0, -0.01]),
                ("box", [0.05, 0.05, 0.002], [1, 0, 0, 1], [0.8, 0.1, 0]),
            ):
                actors.build_box(
                    self.scene, half, shade, name, "kinematic", initial_pose=sapien.Pose(place)
                )

        def evaluate(self):
            return {}

    settings = {"obs_mode": "rgb+depth", "reward_mode": "none", "render_backend": "cpu"}
    env = gymnasium.make(
        "Sample-v0", robot_uids="panda", sim_config={"control_freq": 10}, **settings
    )
    env = RecordEpisode(env, str(root), trajectory_name="trajectory", save_video=False)
    for episode, length in enumerate(LENGTHS[:2]):
        env.reset(seed=episode)
        for _ in range(length - 1):
            env.step(np.zeros(env.action_space.shape, np.float32))
    env.close()


def main(name, out):
    with TemporaryDirectory() as scratch:
        root = Path(scratch, name)
        if name == "maniskill":
            write_maniskill(root)
        else:
            write_lerobot(root, v3=name == "lerobot-v3")
        shutil.make_archive(str(Path(out, name)), "zip", root)


if __name__ == "__main__":
    main(*sys.argv[1:])
