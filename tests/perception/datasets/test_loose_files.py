import json

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from onlooker import OnlookerError, import_demonstrations
from onlooker.perception.datasets.calibration_file import read_calibration
from onlooker.perception.store import open_episodes
from onlooker.perception.video import write_video
from tests.perception.datasets.make_samples import colour, depth

LENS = {"width": 64, "height": 48, "fx": 60, "fy": 61, "ppx": 32, "ppy": 24}
CAMERA_INFO = """image_width: 64
image_height: 48
camera_matrix: {rows: 3, cols: 3, data: [60, 0, 32, 0, 61, 24, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
"""


def write(folder, pattern, images):
    for index, image in enumerate(images):
        path = folder / pattern.format(index)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, image / 1000)
        elif path.suffix == ".png":
            Image.fromarray(image).save(path)
    if path.suffix == ".mp4":
        write_video(path, images, 10)
    elif path.suffix == ".mkv":
        with av.open(str(path), "w") as video:
            stream = video.add_stream("ffv1", 10, width=64, height=48, pix_fmt="gray16le")
            for frame in [*(av.VideoFrame.from_ndarray(i, "gray16le") for i in images), None]:
                video.mux(stream.encode(frame))


def take(folder, colours="rgb/{}.png", depths="depth/{}.png", depth_count=3):
    write(folder, colours, [colour(0, index) for index in range(3)])
    write(folder, depths, [depth(0, index) for index in range(depth_count)])
    return folder


@pytest.mark.parametrize(
    ("colours", "depths"),
    [
        ("rgb/{}.png", "depth/{}.png"),
        ("{}.png", "depth/{}.npy"),
        ("{}_color.png", "{}_depth.png"),
        ("take1.mp4", "take1_depth.mkv"),
        ("take1/film.mp4", "take1/depth/{}.png"),
        ("rgb/take1.mp4", "depth/take1.mkv"),
    ],
)
def test_depth_is_found_by_its_name(tmp_path, colours, depths):
    folder = take(tmp_path / "in", colours, depths)
    with pytest.raises(OnlookerError, match="depth but no calibration"):
        import_demonstrations(folder, tmp_path / "demos", fps=10)
    (plain,) = import_demonstrations(folder, tmp_path / "plain", fps=10, depth="none").episodes
    assert not plain.depth
    (folder / "camera_info.yaml").write_text(CAMERA_INFO, "utf-8-sig", newline="\r\n")
    import_demonstrations(folder, tmp_path / "demos", fps=10)
    (episode,) = open_episodes(tmp_path / "demos")
    np.testing.assert_allclose(list(episode.frames()), [colour(0, i) for i in range(3)], atol=9)
    np.testing.assert_allclose(list(episode.depths()), [depth(0, i) / 1000 for i in range(3)])
    assert (episode.camera.fy, episode.camera.cx, episode.camera.position) == (61, 32, (0, 0, 0))


@pytest.mark.parametrize(
    ("lens", "depth_count", "message"),
    [
        (LENS, 4, "has 3 frames, and .* has 4 of depth"),
        (LENS | {"depth_scale": 1}, 3, "600 m away. Give --depth-scale"),
        (LENS | {"height": 36}, 3, "64 x 36, and .* 64 x 48"),
        (LENS | {"model": "kannala", "coeffs": [1, 0, 0, 0]}, 3, "'kannala'"),
        ({"width": 64, "height": 48}, 3, "lacks 'fx'. It has: width, height"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, lens, depth_count, message):
    folder = take(tmp_path / "in", depth_count=depth_count)
    (folder / "intrinsics.json").write_text(json.dumps(lens))
    with pytest.raises(OnlookerError, match=message):
        import_demonstrations(folder, tmp_path / "demos", fps=10)
    assert not list(tmp_path.glob("demos/*episode*"))


@pytest.mark.parametrize(
    "keys", [{"k1": 0.1, "k2": -0.2}, {"distCoeffs": [[0.1, -0.2, 0, 0, 0]]}], ids=["each", "list"]
)
def test_distortion_is_not_passed_over(tmp_path, keys):
    (tmp_path / "camera.json").write_text(json.dumps(LENS | keys))
    assert read_calibration(tmp_path / "camera.json").distortion == (0.1, -0.2, 0, 0, 0)


@pytest.mark.parametrize("suffix", ["yml", "json"])
def test_opencvs_own_file_is_read(tmp_path, suffix):
    file = cv2.FileStorage(str(path := tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    file.write("image_width", 64)
    file.write("image_height", 48)
    file.write("camera_matrix", np.array([[60, 0, 32], [0, 61, 24], [0, 0, 1]], float))
    file.write("distortion_coefficients", np.full((8, 1), 1e-5))
    file.release()
    lens = read_calibration(path)
    assert (lens.camera.fy, lens.camera.cx, lens.model) == (61, 32, "rational_polynomial")
    assert lens.distortion == (1e-5,) * 8


def test_the_simulated_lens_never_stands_in_for_a_real_one(tmp_path, rig):
    rig.write_text(rig.read_text().replace("fx = 100\nfy = 100\n", ""))
    with pytest.raises(OnlookerError, match=r"rig\.toml has no camera\.fx"):
        import_demonstrations(take(tmp_path / "in"), tmp_path / "demos", fps=10, rig=rig)


def test_a_camera_is_chosen_by_whole_words(tmp_path):
    for name in ("a_cam1", "a_cam10", "b_cam1"):
        write(tmp_path / "in", f"{name}.mp4", [colour(0, 0)] * 2)
    result = import_demonstrations(tmp_path / "in", tmp_path / "demos", camera="cam1")
    assert [episode.source for episode in result.episodes] == ["a_cam1.mp4", "b_cam1.mp4"]
    with pytest.raises(OnlookerError, match=r"Found: a_cam1\.mp4, a_cam10\.mp4"):
        import_demonstrations(tmp_path / "in", tmp_path / "demos", camera="cam2")
