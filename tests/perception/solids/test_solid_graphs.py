"""Rendered RGB-D takes, against the simulator's truth."""

import csv
import math
import shutil
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import onlooker
from examples.own_task.camera import RgbdCamera
from examples.own_task.scenes import Bowl, Slide, Stack
from onlooker import OnlookerError
from onlooker.core.rig import Rig
from onlooker.core.scene_graph import NodeState
from onlooker.envs.expert import demonstrate
from onlooker.envs.scene import build_model
from onlooker.perception.live.things import Thing, read_things, write_things
from onlooker.perception.prompts import Prompt
from onlooker.perception.solids.following import placement_of
from onlooker.perception.solids.graphs import solid_graphs
from onlooker.perception.solids.grips import find_grip
from onlooker.perception.solids.hands import Fingers
from onlooker.perception.solids.naming import names_for
from onlooker.perception.store import add_live_episode
from onlooker.perception.video import Frame

RIG = replace(Rig(), camera=Rig().camera.scaled(0.5))


def filmed(task, folder, frames=slice(None)):
    """Two takes at five frames a second, and the true centre of each geom in each."""
    model, rng, episodes, truths = build_model(task, RIG), np.random.default_rng(0), [], []
    for take in islice(demonstrate(task, seed=3), 2):
        camera, poses = RgbdCamera(model, RIG, rng), (take.geom_xpos, take.geom_xmat)
        positions, rotations = (pose[::2][frames] for pose in poses)
        images = enumerate(map(camera.shoot, positions, rotations))
        shots = ((Frame(0.2 * n, colour), depth) for n, (colour, depth) in images)
        described = {"source": task.name, "camera": RIG.camera, "task": None}
        episodes.append(add_live_episode(folder, shots, lambda _: None, **described))
        truths.append({t.name: positions[:, model.body(t.name).geomadr[0]] for t in task.objects})
    return episodes, truths


def test_a_lid_is_told_from_its_box_and_held_by_its_knob(tmp_path):
    episodes, truths = filmed(Slide(), tmp_path)
    things, graphs = solid_graphs(episodes)
    assert [thing.name for thing in things] == ["orange board", "green box"]
    assert things[0].size == pytest.approx((0.19, 0.12, 0.014), abs=0.007)
    assert things[1].size == pytest.approx((0.2, 0.13, 0.06), abs=0.007)
    for graph, truth in zip(graphs, truths, strict=True):
        assert np.linalg.norm(graph.center[:, 0] - truth["lid"], axis=1).max() < 0.012
        held = np.flatnonzero(graph.state[:, -1] == NodeState.INFERRED)
        along = np.diff(truth["lid"][[0, -1]], axis=0)[0]
        knob = truth["lid"][held] + 0.045 * along / np.linalg.norm(along) + (0, 0, 0.022)
        assert np.median(np.linalg.norm(graph.center[held, -1] - knob, axis=1)) < 0.012
        assert graph.size[held, -1, 1] == pytest.approx(0.02, abs=0.005)
        turn = placement_of(graph, held[0], -1).yaw - math.atan2(along[1], along[0])
        assert abs(math.sin(turn)) < 0.1

    write_things(tmp_path / "objects.toml", things)
    assert read_things(tmp_path / "objects.toml") == tuple(things)
    again = solid_graphs(episodes[:1], things)[1][0]
    assert again.center[:, 1, 2] == pytest.approx(0.03, abs=0.003)
    assert again.center[:, :2] == pytest.approx(graphs[0].center[:, :2], abs=0.01)


def test_round_things_are_found_and_can_be_chosen_by_a_click_or_by_colour(tmp_path):
    episodes, truths = filmed(Bowl(), tmp_path)

    x, y = RIG.camera.project(truths[0]["bowl"][0] + (0, 0, 0.03))

    def namer(things, graphs):
        assert {t.name for t in things} == {"yellow cylinder", "teal bowl", "purple block"}
        with pytest.raises(
            OnlookerError, match=r"which object 'yellow cup' means.*'yellow cylinder'"
        ):
            names_for(["yellow cylinder", "yellow cup"], [], episodes, "cpu", things[:1], graphs)
        return names_for(
            ["yellow can", "robot hand"], [Prompt("dish", (x, y))], episodes, "cpu", things, graphs
        )

    things, graphs = solid_graphs(episodes, namer=namer)
    assert [(t.name, t.round) for t in things] == [("dish", True), ("yellow can", True)]
    for graph, truth in zip(graphs, truths, strict=True):
        assert graph.track_ids == ("dish", "yellow can", "hand")
        assert graph.center[[0, -1], 1] == pytest.approx(truth["can"][[0, -1]], abs=0.008)


@pytest.mark.parametrize("name", ["hand", "robot arm#2"])
def test_a_prompt_that_names_a_hand_is_refused(name):
    with pytest.raises(OnlookerError, match="names a hand"):
        names_for([], [Prompt(name, (10, 10))], [], "cpu", [], [])


def test_a_hand_alone_is_no_object_to_follow():
    with pytest.raises(OnlookerError, match="Only a hand"):
        names_for(["hand"], [], [], "cpu", [], [])


def test_a_described_object_may_have_a_name_that_sounds_like_a_hand():
    things = [Thing(name, (0.1, 0.1, 0.1), ((200, 0, 0),)) for name in ("box", "robot")]
    assert list(names_for(["robot", "box"], [], [], "cpu", things, [])) == ["robot", "box"]


class Twins(Stack):
    bodies = Stack.bodies.replace("0.2 0.4 0.8", "0.85 0.2 0.17")


def test_look_alikes_keep_their_identities_when_one_is_put_on_the_other(tmp_path):
    episodes, truths = filmed(Twins(), tmp_path)
    things, graphs = solid_graphs(episodes)
    assert [thing.name for thing in things] == ["red block", "red block 2"]
    described = solid_graphs(episodes[1:], things)[1]
    for graph, truth in zip(graphs + described, truths + truths[1:], strict=True):
        assert graph.center[[0, -1], 0] == pytest.approx(truth["top"][[0, -1]], abs=0.01)
        assert graph.center[[0, -1], 1] == pytest.approx(truth["base"][[0, -1]], abs=0.01)
        assert (graph.state[:, :2] != NodeState.ABSENT).all()


def test_detect_survives_an_aborted_take_and_loses_nothing_to_bad_flags(tmp_path):
    demos = tmp_path / "demos"
    episodes, truths = filmed(Stack(), demos)
    shutil.copytree(
        filmed(Stack(), tmp_path / "aborted", slice(1))[0][0].path, demos / "episode_0002"
    )
    result = onlooker.detect(demos, csv=tmp_path / "tracks.csv")
    assert result.proposed == ["red block", "blue block"]
    first = next(csv.DictReader((tmp_path / "tracks.csv").read_text().splitlines()))
    assert [float(first[axis]) for axis in "xyz"] == pytest.approx(truths[0]["top"][0], abs=0.005)

    kept = [demos / "objects.toml", episodes[0].path / "graphs.npz"]
    before = [path.read_bytes() for path in kept]
    shutil.rmtree(demos / "episode_0001")
    (tmp_path / "cup.toml").write_text('[cup]\nsize = [0.1, 0.1, 0.1]\ncolours = ["#20c020"]')
    x, y = RIG.camera.project(truths[0]["top"][0])
    for flags, cause in [
        ({"objects_file": tmp_path / "cup.toml"}, "'cup' was found in 0%"),
        ({"objects_file": kept[0], "objects": "red block"}, "would rewrite"),
        ({"prompt": [f"a@{x},{y}", f"b@{x + 1},{y}"]}, "Two prompts"),
    ]:
        with pytest.raises(OnlookerError, match=cause):
            onlooker.detect(demos, **flags)
    shutil.rmtree(demos / "episode_0002/depth")
    with pytest.raises(OnlookerError, match=r"lack depth.*episode_0002"):
        onlooker.detect(demos)
    assert [path.read_bytes() for path in kept] == before


def test_takes_in_which_nothing_moves_are_refused_with_what_was_found(tmp_path):
    episodes, _ = filmed(Stack(), tmp_path, slice(6))
    with pytest.raises(OnlookerError, match=r"Nothing moves.*Found: .*blue block"):
        solid_graphs(episodes)


def test_a_bar_is_gripped_across_its_narrow_side_however_it_was_held():
    grip = find_grip(np.array([0.15, 0.03, 0.04]), None, Fingers(np.array([0.05, 0, 0]), 1.5))
    assert (*grip.point, grip.yaw, grip.opening) == pytest.approx((0, 0, 0, 0, 0.03))
