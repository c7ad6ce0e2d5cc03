import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
import viser

import onlooker
from onlooker import OnlookerError
from onlooker.perception.video import read_video
from onlooker.runtime.policy import Policy
from onlooker.workflows.play import viewer
from onlooker.workflows.play.film import film
from onlooker.workflows.play.moment import Moment, Rollout
from onlooker.workflows.play.staged import StagedRollout


def test_a_film_shows_the_arm_move_and_tells_the_true_outcome(lowering_policy, tmp_path):
    result = onlooker.play(lowering_policy, video=str(tmp_path / "new" / "film.mp4"), episodes=2)
    assert (result.episodes, result.successes) == (2, 0), "to say `finished` is not to succeed"
    frames = list(read_video(result.video))
    assert frames[1].time == pytest.approx(0.1)
    assert len(frames) == 2 * (5 + 15)
    first, last, next_start = (frames[index].image.astype(int) for index in (0, 4, 20))
    assert (np.abs(first - last)[60:] > 50).any(axis=-1).sum() > 500
    assert (np.abs(first - next_start)[60:] > 50).any(axis=-1).sum() > 500

    def bar_length(image):
        return (image[41, :, 2] - image[41, :, 0] > 100).sum()

    assert bar_length(last) == pytest.approx(5 * bar_length(first), rel=0.1)
    assert bar_length(last) > 200


@pytest.mark.parametrize(
    ("name", "cause"),
    [("old.mp4", "already exists"), ("old.mp4/a.mp4", "cannot be written"), ("a.gif", "ends in")],
)
def test_a_bad_destination_fails_before_any_frame(lowering_policy, tmp_path, name, cause):
    (tmp_path / "old.mp4").write_text("mine")
    with pytest.raises(OnlookerError, match=cause):
        onlooker.play(lowering_policy, video=tmp_path / name, progress=lambda *_: pytest.fail())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.mp4", "mine")]


def test_the_viewer_serves_on_loopback_and_stops(lowering_policy):
    pages, fetch = {}, build_opener(ProxyHandler({})).open

    def visit(step, fraction, note):
        if note.startswith("open "):
            pages[note.split()[1]] = fetch(note.split()[1]).read()

    assert onlooker.play(lowering_policy, episodes=1, port=0, progress=visit).episodes == 1
    ((address, page),) = pages.items()
    assert address.startswith("http://127.0.0.1:")
    assert b"<html" in page
    with pytest.raises(OSError, match="refused"):
        fetch(address)


def test_only_the_viewers_own_page_may_open_its_socket(lowering_policy):
    statuses = []

    def visit(step, fraction, note):
        if note.startswith("open "):
            own = note.split()[1].removeprefix("http://")
            # Only the headers name another site. Each request goes to the viewer.
            for host, origin in ((own, own), (own, "other.invalid"), ("other.invalid",) * 2):
                headers = {"Host": host, "Origin": f"http://{origin}", "Upgrade": "websocket"}
                headers |= {"Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
                headers |= {"Sec-WebSocket-Key": "A" * 22 + "=="}
                with closing(HTTPConnection(own)) as connection:
                    connection.request("GET", "/", headers=headers)
                    statuses.append(connection.getresponse().status)

    onlooker.play(lowering_policy, episodes=1, port=0, progress=visit)
    assert statuses == [101, 403, 403]


def test_the_viewer_puts_each_shape_where_the_simulator_has_it(lowering_policy):
    rollout = StagedRollout(Policy(lowering_policy), 0, "cpu")
    moment = next(rollout.episode())
    server = viser.ViserServer("127.0.0.1", 0, verbose=False)
    try:
        viewer._Viewer(server, rollout).update(moment)
        body = rollout.worlds.model.body("cube")
        cube = server.scene.get_handle_by_name(f"/geoms/{body.geomadr[0]}")
        np.testing.assert_allclose(cube.position, rollout.worlds.physics.xpos[0, body.id])
        assert abs(cube.wxyz @ rollout.worlds.physics.xquat[0, body.id].numpy()) > 0.9999
        assert np.ptp(cube.vertices, axis=0) == pytest.approx([0.04] * 3)
    finally:
        server.stop()


def test_a_port_in_use_is_refused(lowering_policy):
    refused = pytest.raises(OnlookerError, match="--port")
    with socket.create_server(("127.0.0.1", 0)) as mine, refused:
        onlooker.play(lowering_policy, port=mine.getsockname()[1])


def test_a_rollout_may_draw_its_own_frames(tmp_path):
    class Brightening(Rollout):
        def _moments(self):
            for shade in (40, 200):
                yield Moment.pictured(np.full((64, 64, 3), shade, np.uint8), 0, 0, "")

        def _succeeded(self):
            return True

    rollout = Brightening(None, 1.0, 1)
    film(rollout, 1, tmp_path / "film.mp4", lambda *_: None)
    shades = [frame.image[-32:].mean() for frame in read_video(tmp_path / "film.mp4")]
    assert shades[:2] == pytest.approx([40, 200], abs=3)
    viewer.show(Brightening(None, 0.5, 1), 1, "127.0.0.1", 0, lambda *_: None)
