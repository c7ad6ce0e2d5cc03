from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from onlooker.core.errors import OnlookerError
from onlooker.envs.rooms.camera import BODY_CAMERA, moved
from onlooker.envs.rooms.errand import TARGET_GROUPS
from onlooker.envs.rooms.kinds import make_thing
from onlooker.envs.rooms.layouts import draw_room
from onlooker.envs.rooms.picture import picture
from onlooker.envs.rooms.things import GROUPS, clearance
from onlooker.policies.checkpoint import load_checkpoint
from onlooker.policies.motion.generation.eyes import album, readings, training, views, windows
from onlooker.policies.motion.generation.eyes.features import GIST
from onlooker.policies.motion.generation.eyes.readings import Sighting
from onlooker.policies.motion.generation.eyes.seeing import Eyes
from onlooker.policies.motion.generation.eyes.training import train_eyes
from onlooker.policies.motion.generation.fitting import Job

pytest.importorskip("transformers")
PICTURES = 24


def measures_in(thing, camera, window):
    return readings.measures_of(readings.label_of(thing, camera, 1)[None], window)


def ball_at(x, y):
    return replace(make_thing("ball", "ball", "red", np.random.default_rng(0)), x=x, y=y)


def middle_of_red(pixels):
    rows, columns = np.nonzero(np.asarray(pixels[0] / 3 > pixels[1]))
    return np.array([columns.mean(), rows.mean()])


@pytest.mark.parametrize("skill", TARGET_GROUPS)
def test_true_measures_read_back_as_the_thing_through_a_rough_window(skill):
    rng = np.random.default_rng(0)
    for stage in views.STAGES * 4:
        room = draw_room(skill, rng)
        camera = views.draw_camera(room, room.target, stage, rng)
        for true in room.things:
            window = readings.label_of(true, camera, 1)["window"][None]
            window = windows.shifted(window, rng.normal(0, 0.1, (1, 3)))
            measures = measures_in(true, camera, window)[0][0]
            what = true.group, true.colour, true.is_round
            seen, _ = readings.read(*what, measures, np.zeros(2), window[0], camera)
            assert (seen.x, seen.y, seen.top, seen.bottom) == pytest.approx(
                (true.x, true.y, true.top, true.bottom), abs=1e-6
            )
            points = true.place + rng.normal(size=(20, 2))
            footprints = [clearance([replace(x, group="seat")], points) for x in (seen, true)]
            assert footprints[0] == pytest.approx(footprints[1], abs=1e-6)
            if true.group in ("seat", "table", "box") and not true.is_round:
                assert seen.front == pytest.approx(true.front, abs=1e-6)


def test_a_mirrored_room_has_the_measures_with_their_signs():
    seat = make_thing("seat", "sofa", "red", np.random.default_rng(0))
    left, right = (
        measures_in(
            replace(seat, x=2, y=0.5 * side, yaw=0.6 * side),
            BODY_CAMERA,
            np.array([[0.2 * side, -0.3, 0.4]]),
        )[0][0]
        for side in (1, -1)
    )
    assert right == pytest.approx(left * [sign for sign, _ in readings.MEASURES.values()])


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_crop_shows_a_ball_at_its_spot_however_the_camera_leans(mirrored):
    camera = moved(BODY_CAMERA, Rotation.from_rotvec([0.1, -0.1, 0.4]).as_matrix(), [0.3, -0.2, 0])
    ball, window = ball_at(1.5, 1.0), np.array([[0.7, -0.45, 0.25]])
    image = windows.in_training_view(picture([ball], 1, camera), camera)
    crop = windows.crops_of([image], np.array([camera.rotation]), window, np.array([mirrored]))[0]
    centre = np.subtract((ball.x, ball.y, ball.half_depth), camera.position)
    spot = windows.spots_of(window, centre[None, None])[0, 0] * (-1 if mirrored else 1, 1)
    assert abs(spot).min() > 0.15
    assert middle_of_red(crop) == pytest.approx((spot + 1) * windows.SIDE / 2 - 0.5, abs=0.5)


def test_another_lens_is_resampled_to_the_training_view():
    lens = replace(BODY_CAMERA, width=480, height=270, fx=330, fy=310, cx=250, cy=120)
    ball = ball_at(1.6, -0.5)
    image = windows.in_training_view(picture([ball], 1, lens), lens)
    expected = BODY_CAMERA.project((ball.x, ball.y, ball.half_depth))
    assert middle_of_red(image) == pytest.approx(expected, abs=0.6)
    assert (image[:, :20] == 128).all()


def test_a_box_seen_too_far_away_is_put_back_on_its_table():
    room = draw_room("box", np.random.default_rng(0))
    true, eye = room.target, np.array(BODY_CAMERA.position)
    x, y, bottom, top = eye[[0, 1, 2, 2]] + 1.15 * (
        np.array([true.x, true.y, true.bottom, true.top]) - eye[[0, 1, 2, 2]]
    )
    sizes = {"half_depth": 1.15 * true.half_depth, "half_width": 1.15 * true.half_width}
    far = Sighting(replace(true, x=x, y=y, bottom=bottom, top=top, **sizes), 1, 0.3)
    tables = [Sighting(thing, 1, 0.02) for thing in room.things if thing.group == "table"]
    box, _, spread = readings.on_its_table(far, tables, BODY_CAMERA)
    assert box.place == pytest.approx(true.place, abs=0.025)
    assert (box.top, box.half_width) == pytest.approx((true.top, true.half_width), abs=0.003)
    assert spread < 0.05
    assert readings.on_its_table(far, [], BODY_CAMERA).confidence < far.confidence


def test_varied_things_keep_sizes_that_match_their_parts():
    rng = np.random.default_rng(0)
    for skill in list(TARGET_GROUPS) * 5:
        for thing in (views.varied(thing, rng) for thing in draw_room(skill, rng).things):
            # Added legs may stand out by their own thickness.
            centres, halves = np.array([(p.centre, p.half) for p in thing.parts]).swapaxes(0, 1)
            assert (centres + halves).max(0)[:2] == pytest.approx(
                (thing.half_depth, thing.half_width), abs=0.035
            )
            assert thing.bottom + centres[0, 2] + halves[0, 2] == pytest.approx(thing.top)
            assert (centres - halves)[:, 2].min() == pytest.approx(0)


def test_training_teaches_it_to_see_its_pictures_and_is_not_repeated(tmp_path, monkeypatch):
    for name, value in {"PICTURES": PICTURES, "FINDER_STEPS": 110, "GAUGE_STEPS": 260}.items():
        monkeypatch.setattr(training, f"_{name}", value)
    monkeypatch.setattr(training, "_FINDER_BATCH", 4)
    monkeypatch.setattr(training, "_GAUGE_BATCH", 24)
    job = Job("eyes", tmp_path / "eyes.safetensors")
    eyes, pictures, found = train_eyes(job), album.draw_album(PICTURES // 2, job), []
    for image, rotation, height, labels in zip(*pictures, strict=True):
        camera = replace(BODY_CAMERA, position=(5, -3, height), rotation=rotation.tolist())
        seen = [one.thing for one in eyes.see(image.permute(1, 2, 0).numpy(), camera)]
        for label in labels[labels["share"] > 0.8]:
            group, place = GROUPS[label["group"]], label["points"][0, :2] + (5, -3)
            near = (thing for thing in seen if np.linalg.norm(thing.place - place) < 0.4)
            found.append(any(thing.group == group for thing in near))
    assert len(found) > 20 and np.mean(found) > 0.5

    monkeypatch.setattr(album, "picture", None)
    torch.testing.assert_close(train_eyes(job).state_dict(), eyes.state_dict())


def test_a_short_job_scales_its_pictures_and_steps_to_the_time(tmp_path):
    job = Job("eyes", tmp_path / "eyes.safetensors", seconds=0.02)
    train_eyes(job)
    for part in ("finder", "gauge"):
        notes = load_checkpoint(job.part(part, 1).checkpoint)[1]
        assert notes["done"] == 1 and notes["step"] < 200


def test_the_gist_tells_rooms_apart_at_any_picture_size():
    eyes, rng = Eyes(), np.random.default_rng(0)
    one, other = draw_room("sit", rng), draw_room("box", rng)
    small, large, different = (
        eyes.gist(picture(room.things, 0, BODY_CAMERA.scaled(scale)))
        for room, scale in ((one, 1), (one, 1.5), (other, 1))
    )
    assert small.shape == (GIST,)
    assert torch.dist(small, large) < torch.dist(small, different)


def test_bad_input_is_refused_with_its_cause():
    image = np.zeros((48, 64, 3), np.uint8)
    for bad in (image[..., 0], image / 255, image[:0]):
        with pytest.raises(OnlookerError, match="RGB bytes"):
            Eyes().see(bad, BODY_CAMERA)
    with pytest.raises(OnlookerError, match="floor is at zero"):
        Eyes().see(image, BODY_CAMERA.at_origin())
