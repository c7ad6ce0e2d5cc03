import json
import shutil
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image

import onlooker
from onlooker.core.files import write_json
from onlooker.core.scene_graph import Node, NodeState, SceneGraph
from onlooker.core.stages import Segment
from onlooker.perception.outlines import box_edges, node_colour
from onlooker.perception.store import add_episode
from onlooker.perception.video import read_video
from onlooker.workflows.report import charts, write_report
from onlooker.workflows.report.contents import read_run
from onlooker.workflows.report.overlay import Overlay

NAME = "<script>$\\cup$ 杯"
FRAMES = 40


def slide(rng, backwards=False):
    """One object crosses the image, and is hidden in the last frames."""
    share = np.clip(np.linspace(-0.5, 1.5, FRAMES), 0, 1)[:: -1 if backwards else 1]
    start, end = rng.normal([[0.2, 0.3, 0], [0.8, 0.6, 0]], [0.01, 0.01, 0])
    state = np.where(np.arange(FRAMES) < FRAMES - 2, NodeState.SEEN, NodeState.INFERRED)
    return SceneGraph(
        (Node(NAME, NAME),),
        "2d",
        np.arange(FRAMES) / 10,
        (start + share[:, None] * (end - start))[:, None],
        np.tile([0.1, 0.2, 0.0], (FRAMES, 1, 1)),
        np.tile([1.0, 0, 0, 0], (FRAMES, 1, 1)),
        np.ones((FRAMES, 1)),
        state[:, None].astype(np.int8),
    )


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    for number in range(7):
        graph = slide(rng, backwards=number == 0)
        video = np.full((FRAMES, 48, 64, 3), (200, 30, 30), np.uint8) if number in (0, 3) else None
        source = f"<b>{number}.mp4"
        add_episode(folder / "demos", source=source, times=graph.times, frames=video, graph=graph)
    return onlooker.reward(str(folder / "demos"), str(folder / "run"))


@pytest.fixture
def run(learned, tmp_path):
    return shutil.copytree(learned.report.parent, tmp_path / "run")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def test_a_reward_run_gets_a_standalone_report_with_its_text_escaped(learned):
    page = Page(learned.report)
    assert page.values("id") == ["reward", "graph", "demonstrations", "audit"]
    assert [source[:11] for source in page.values("src")] == ["data:image/"] * 3
    assert not page.values("href")
    assert "script" not in {tag for tag, _ in page.tags}
    assert NAME in page.text
    assert learned.left_out["<b>0.mp4"] in page.text
    assert all(str(check["value"]) in page.text for check in learned.audit["checks"].values())


def test_the_overview_shows_a_kept_demonstrations_video(learned):
    assert read_run(learned.report.parent).featured.name == "<b>3.mp4"
    picture = np.asarray(Image.open(learned.report.with_name("overview.png")), int)
    assert (np.abs(picture - (200, 30, 30)).max(axis=-1) < 12).mean() > 0.3


def test_a_trained_run_adds_learning_success_and_a_film(run, lowering_policy):
    def save(name, **content):
        write_json(run / name, {"format_version": 1, **content})

    shutil.copy(lowering_policy, run)
    save("config.json", task="drawer", seed=3, device="cpu", num_envs=16, versions={"torch": "2"})
    history = [{"steps": 1000 * n, "completion": [n or None], "reward": [-1.0]} for n in (0, 1)]
    save("training.json", seconds=600, steps=1000, history=history)
    rates = [{"name": "lid on", "rate": 0.75, "interval": [0.6, 0.85]}]
    overall = {"success_rate": 0.625, "interval": [0.5, 0.7], "episodes": 40}
    save("evaluation.json", **overall, milestones=rates, stages=rates)
    page = Page(write_report(run))
    assert {"policy", "learning"} < set(page.values("id"))
    assert all(text in page.text for text in ("62.5%", "lid on", "60.0% to 85.0%", "It fails"))
    (film,) = [source for source in page.values("src") if source.startswith("data:video/mp4")]
    (run / "film.mp4").write_bytes(b64decode(film.partition(",")[2]))
    assert len(list(read_video(run / "film.mp4"))) > 5


def test_a_report_says_so_when_demonstrations_are_gone_or_a_check_failed(run):
    described = json.loads((run / "reward.json").read_text())
    for episode in described["episodes"]:
        episode["path"] = "gone/episode_0000"
    described["audit"]["checks"]["order"]["passed"] = False
    write_json(run / "reward.json", described)
    page = Page(write_report(run))
    assert "Not drawn: 7 of 7" in page.text
    assert "failed" in page.text


@pytest.mark.parametrize(("frame", "dashed"), [(20, False), (FRAMES - 1, True)])
def test_a_box_is_drawn_where_it_is_and_dashed_when_inferred(learned, frame, dashed):
    contents = read_run(learned.report.parent)
    axes, graph = Figure().subplots(), contents.featured.graph
    Overlay(contents.featured, contents.stages, [frame]).draw(axes, frame, hands=True)
    colour = to_rgb(node_colour(graph, 0))
    (box,) = [lines for lines in axes.collections if tuple(lines.get_color()[0, :3]) == colour]
    corners = np.vstack(box.get_segments())
    np.testing.assert_allclose(corners.mean(axis=0), graph.center[frame, 0, :2], atol=1e-6)
    np.testing.assert_allclose(np.ptp(corners, axis=0), (0.1, 0.2), atol=1e-6)
    assert (box.get_linestyle()[0][1] is not None) == dashed


def test_stages_done_out_of_their_order_are_parted_at_the_cut(learned):
    contents, axes = read_run(learned.report.parent), Figure().subplots()
    shown = replace(contents.featured, segments=(Segment(20, 22, 30, 40), Segment(0, 2, 10, 20)))
    charts._draw_reward(axes, replace(contents, stages=contents.stages * 2), shown)
    assert [line.get_xdata()[0] for line in axes.lines if line.is_dashed()] == [2.0]


def test_a_3d_box_turns_with_its_quaternion():
    flat = slide(np.random.default_rng(0))[0]
    sixty_degrees = np.array([[np.sqrt(3) / 2, 0, 0, 0.5]])
    solid = replace(flat, space="3d", size=np.array([[2.0, 0.1, 0.3]]), quat_wxyz=sixty_degrees)
    sides = np.diff(box_edges(solid, 0), axis=1)[:, 0]
    expected = [[1, np.sqrt(3), 0], [-0.05 * np.sqrt(3), 0.05, 0], [0, 0, 0.3]]
    assert [np.isclose(sides, side).all(axis=1).sum() for side in expected] == [4, 4, 4]
