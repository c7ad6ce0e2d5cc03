"""Films a scripted demonstrator, and writes only what a user with an RGB-D camera would have.

    python -m examples.own_task.film stack --out videos/stack

Each take is an H.264 video and a 16-bit depth video. `rig.toml` holds the camera's calibration.
"""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import av
import numpy as np
import tomlkit
import tyro
from scipy.spatial.transform import Rotation

from examples.own_task.camera import RgbdCamera
from examples.own_task.scenes import SCENES
from onlooker.core.camera import Camera
from onlooker.core.rig import Rig
from onlooker.envs.expert import demonstrate
from onlooker.envs.scene import build_model
from onlooker.envs.task import Task
from onlooker.envs.tasks import make_task
from onlooker.perception.video import write_video


def film(task: Task, out: Path, takes: int, seed: int, rig: Rig) -> None:
    out.mkdir(parents=True)
    _write_calibration(out / "rig.toml", rig.camera)
    model, rng = build_model(task, rig), np.random.default_rng(seed)
    rate = round(rig.arm.rate_hz)
    for number, take in enumerate(islice(demonstrate(task, seed), takes), 1):
        shots = map(RgbdCamera(model, rig, rng).shoot, take.geom_xpos, take.geom_xmat)
        colours, depths = zip(*shots, strict=True)
        write_video(out / f"take{number}.mp4", colours, rate)
        with av.open(str(out / f"take{number}_depth.mkv"), "w") as video:
            stream = video.add_stream("ffv1", rate, pix_fmt="gray16le")
            stream.height, stream.width = depths[0].shape
            for frame in [*(av.VideoFrame.from_ndarray(d, "gray16le") for d in depths), None]:
                video.mux(stream.encode(frame))


def _write_calibration(path: Path, camera: Camera) -> None:
    lens = {name: getattr(camera, name) for name in ("width", "height", "fx", "fy", "cx", "cy")}
    quat = Rotation.from_matrix(camera.rotation).as_quat(scalar_first=True).tolist()
    pose = {"position": list(camera.position), "quat_wxyz": quat}
    path.write_text(tomlkit.dumps({"format_version": 1, "camera": pose | lens}), "utf-8")


def main(scene: str, /, out: Path, takes: int = 15, seed: int = 0, width: int = 640) -> None:
    """`scene` is stack, bowl or slide, or a task of Onlooker's such as drawer."""
    rig = replace(Rig(), camera=Rig().camera.scaled(width / Rig().camera.width))
    film(SCENES.get(scene) or make_task(scene), out, takes, seed, rig)


if __name__ == "__main__":
    tyro.cli(main)
