import h5py
import numpy as np
import pytest

from onlooker import OnlookerError, import_demonstrations
from onlooker.perception.store import open_episodes


def test_depth_and_calibration_put_the_box_where_it_is_in_the_base_frame(sample, tmp_path):
    folder = sample("maniskill")
    with pytest.raises(OnlookerError, match="more than one camera: front, side"):
        import_demonstrations(folder, tmp_path / "demos")
    result = import_demonstrations(folder, tmp_path / "demos", camera="front")
    assert [(e.frames, round(e.seconds, 3)) for e in result.episodes] == [(5, 0.5), (7, 0.7)]
    episode = open_episodes(tmp_path / "demos")[0]
    image, depth, camera = next(episode.frames()), next(episode.depths()), episode.camera
    rows, columns = np.nonzero(image[..., 0] > image[..., 1] + 60.0)
    rays = np.c_[(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, rows * 0 + 1]
    points = rays * depth[rows, columns, None] @ np.transpose(camera.rotation) + camera.position
    np.testing.assert_allclose(points.mean(0)[:2], [0.1, -2.8], atol=0.01)
    assert points[:, 2].mean() == pytest.approx(-0.098, abs=0.002)


@pytest.mark.parametrize(
    ("part", "replacement", "message"),
    [
        ("obs", np.zeros((7, 3)), "no colour images in traj_1.*replay_trajectory"),
        ("obs/sensor_param", np.zeros(1), "depth but no calibration.*sensor_data"),
        ("obs/sensor_data", h5py.ExternalLink("other.h5", "/"), "could lead outside"),
    ],
)
def test_a_refusal_says_what_was_found(sample, tmp_path, part, replacement, message):
    path = sample("maniskill") / "trajectory.h5"
    with h5py.File(path, "r+") as file:
        del file["traj_1"][part]
        file["traj_1"][part] = replacement
    with pytest.raises(OnlookerError, match=message):
        import_demonstrations(path, tmp_path / "demos", camera="front")
