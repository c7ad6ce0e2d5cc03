import json
import re
from dataclasses import asdict, replace

import numpy as np
import pytest

from onlooker import OnlookerError, import_demonstrations
from onlooker.core.rig_file import read_rig, rig_from_dict
from onlooker.perception.marker import camera_from_marker
from onlooker.perception.store import open_episodes
from onlooker.perception.video import write_video
from onlooker.workflows.marker import write_marker
from tests.perception.marked_table import (
    CAMERA,
    LENS_TOML,
    MARKER,
    MARKER_TOML,
    marked_table,
    table_error,
)

BARE = np.full((480, 640, 3), 150, np.uint8)


def imported(folder, frames, rig):
    write_video(folder / "take.mp4", frames, 4)
    (folder / "rig.toml").write_text(rig)
    import_demonstrations(folder / "take.mp4", folder / "demos", rig=folder / "rig.toml")
    return open_episodes(folder / "demos")[0]


def test_import_finds_the_pose_once_the_marker_is_uncovered(tmp_path):
    elsewhere = "position = [0, 1, 1]\nlook_at = [0, 0, 0]\n"
    episode = imported(tmp_path, [BARE, BARE, marked_table()], MARKER_TOML + LENS_TOML + elsewhere)
    np.testing.assert_allclose(episode.camera.position, CAMERA.position, atol=0.015)
    assert table_error(episode.camera) < 0.005
    assert len(episode.times) == 3


def test_the_lens_may_come_from_a_file_beside_the_video(tmp_path):
    (tmp_path / "intrinsics.json").write_text(json.dumps(asdict(CAMERA.scaled(2))))
    assert table_error(imported(tmp_path, [marked_table()] * 2, MARKER_TOML).camera) < 0.005


@pytest.mark.parametrize(
    ("rig", "complaint"),
    [
        (MARKER_TOML + LENS_TOML, r"not seen in the first 10 s of .*take\.mp4"),
        (MARKER_TOML, r"lens of .*take\.mp4 is not calibrated"),
        ("[marker]\nside = 0.1", r"marker\.position is missing"),
        ("[marker]\nside = 150", r"marker\.side = 150 is implausible"),
    ],
)
def test_no_pose_is_guessed(tmp_path, rig, complaint):
    with pytest.raises(OnlookerError, match=complaint):
        imported(tmp_path, [BARE] * 2, rig)
    assert not list(tmp_path.glob("demos/episode*"))


def test_a_focal_length_without_its_image_size_is_not_scaled(tmp_path):
    with pytest.raises(OnlookerError, match=r"Add camera\.width"):
        imported(tmp_path, [BARE[::2, ::2]] * 2, "[camera]\nfx = 300\nfy = 300")


def test_a_poor_sighting_is_refused():
    def find(image, lens=CAMERA):
        return camera_from_marker([image], lens, MARKER, -0.02, "the picture")

    with pytest.raises(OnlookerError, match="Print it larger"):
        find(marked_table(marker=replace(MARKER, side=0.038)))
    with pytest.raises(OnlookerError, match="2 markers"):
        find(np.minimum(marked_table(), marked_table(marker=replace(MARKER, position=(0.4, 0.2)))))
    with pytest.raises(OnlookerError, match="lens calibration"):
        find(marked_table(), replace(CAMERA, fx=CAMERA.fx / 2, fy=CAMERA.fy / 2))


def test_a_camera_that_moves_keeps_its_first_pose(caplog):
    images = [marked_table(), np.roll(marked_table(), 30, axis=1)]
    assert table_error(camera_from_marker(images, CAMERA, MARKER, -0.02, "it")) < 0.005
    assert "moves" in caplog.text


def test_the_page_prints_at_the_side_asked_for(tmp_path):
    pdf = write_marker(tmp_path / "marker.pdf", 0.12).out.read_bytes()
    width_points = float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", pdf)[1])
    assert width_points / 72 * 0.0254 * 6 / 8 == pytest.approx(0.12, rel=1e-3)
    with pytest.raises(OnlookerError, match="already exists"):
        write_marker(tmp_path / "marker.pdf")
    with pytest.raises(OnlookerError, match="in metres"):
        write_marker(tmp_path / "other.pdf", 150)


def test_stored_rigs_open_with_and_without_a_marker(tmp_path):
    (tmp_path / "rig.toml").write_text(MARKER_TOML)
    rig = read_rig(tmp_path / "rig.toml")
    stored = json.loads(json.dumps(asdict(rig)))
    assert rig.marker == MARKER and rig_from_dict(stored) == rig
    del stored["marker"]
    assert rig_from_dict(stored) == replace(rig, marker=None)
