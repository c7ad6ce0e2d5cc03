import subprocess
import sys

import numpy as np
import pytest

from onlooker.core.errors import OnlookerError
from onlooker.core.files import folder_contents, locked_folder
from onlooker.core.stages import Stage
from onlooker.graph_reward.audit import rank_correlation
from onlooker.perception.store import add_episode
from onlooker.perception.video import write_video
from onlooker.runtime.reward import Reward
from onlooker.workflows.reward import load_reward, reward
from onlooker.workflows.score import score
from tests.graph_reward.synthetic import backwards, slide, slide_demo, with_gap

START, GOAL = (0.3, 0.6), (0.7, 0.3)


def store(folder, graphs):
    return [
        add_episode(folder, source=f"take {i}", times=graph.times, frames=None, graph=graph).path
        for i, graph in enumerate(graphs)
    ]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos")
    store(folder, [*(slide_demo(seed) for seed in range(8)), backwards(slide_demo(8))])
    return folder


@pytest.fixture(scope="module")
def result(demos, tmp_path_factory):
    before = snapshot(demos)
    result = reward([demos], tmp_path_factory.mktemp("run"))
    assert snapshot(demos) == before
    return result


@pytest.fixture(scope="module")
def run(result):
    return result.reward.parent


def test_a_run_holds_what_was_learned(result, run):
    assert (result.stages, result.stage_details) == (1, (Stage("cup", None),))
    assert list(result.left_out) == ["take 8"]
    assert result.audit["passed"]
    assert result.audit["disagreements"] == {
        "take 8": {"kind": "another_task", "reason": result.left_out["take 8"]}
    }
    loaded = load_reward(run)
    assert (loaded.audit, loaded.left_out) == (result.audit, result.left_out)
    assert loaded.segments[8] is None
    assert not result.any_order
    assert result.boundaries["take 0"] == pytest.approx([3], abs=0.15)
    assert loaded.segments[0][0].motion_start == pytest.approx(60, abs=4)


def test_scores_an_episode_and_plots_it(run, tmp_path):
    (episode,) = store(tmp_path / "new", [slide_demo(100, rate=12)])
    scored = score(run, episode, out=tmp_path / "plots")
    assert scored.success
    assert len(scored.times) == len(scored.progress) == len(scored.stage) == 72
    assert scored.progress[0] < 0.25
    assert scored.progress[-1] == 1
    assert rank_correlation(np.array(scored.progress[24:48])) > 0.95
    assert scored.plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "graph",
    [
        slide({2: GOAL, 4: START}),
        slide({0: GOAL}),
        slide({2: (0.68, 0.31), 4: (0.72, 0.29)}),
        slide({2: START, 6: GOAL}),
        slide({1: START, 2: GOAL, 4: GOAL, 5: START}),
        slide({2: START, 4: (0.7, 0.6)}),
        with_gap(slide({2: START, 4: GOAL}), "cup", slice(120, None)),
    ],
    ids=["reversed", "lying there", "nudged", "still moving", "undone", "elsewhere", "lost"],
)
def test_is_no_success(result, graph):
    assert not Reward(result.reward).judge(graph).success


def test_scoring_needs_no_torch_geometric(run, demos):
    code = (
        "import sys; sys.modules['torch_geometric'] = None\n"
        "from onlooker.workflows.score import score\n"
        "assert score(*sys.argv[1:]).success"
    )
    subprocess.run([sys.executable, "-c", code, run, demos / "episode_0000"], check=True)


def test_a_folder_in_use_or_not_empty_is_left_alone(demos, tmp_path):
    with locked_folder(tmp_path / "busy"), pytest.raises(OnlookerError, match="in use"):
        reward([demos], tmp_path / "busy")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "reward.json").write_text("mine")
    before = snapshot(tmp_path)
    for resume in (False, True):
        with pytest.raises(OnlookerError, match=r"not empty\. Choose a new or empty --out"):
            reward([demos], tmp_path / "mine", resume=resume)
    assert snapshot(tmp_path) == before


def test_bad_input_leaves_the_folder_reusable(demos, tmp_path):
    good, damaged, still = tmp_path / "good.mp4", tmp_path / "damaged.mp4", tmp_path / "still"
    write_video(good, np.zeros((5, 32, 32, 3), np.uint8), 10)
    damaged.write_bytes(good.read_bytes()[:200])
    store(still, [slide({0: START}, seed=seed) for seed in range(2)])
    for paths, options, message in [
        ([good], {"objects": ["cup"]}, "at least two demonstrations, and only .*good.mp4"),
        ([good, damaged], {"objects": ["cup"]}, "damaged.mp4"),
        ([good, damaged], {}, "damaged.mp4"),
        ([tmp_path / "missing"], {}, "does not exist"),
        ([still], {}, "Nothing moves"),
        ([demos], {"objects": ["plate"]}, "no 'plate'. It has: cup"),
        ([demos, good], {}, "cannot be mixed"),
        ([demos], {"device": "abacus"}, "--device cpu"),
    ]:
        with pytest.raises(OnlookerError, match=message):
            reward(paths, tmp_path / "run", **options)
        assert folder_contents(tmp_path / "run") == []


def test_score_names_what_is_wrong(run, demos, tmp_path):
    (tmp_path / "empty.mp4").touch()
    for arguments, message in [
        ((tmp_path, demos / "episode_0000"), "holds no learned reward"),
        ((run, tmp_path / "missing.mp4"), "missing.mp4 does not exist"),
        ((run, tmp_path / "empty.mp4"), "empty.mp4"),
        ((run, demos), "not one episode's"),
    ]:
        with pytest.raises(OnlookerError, match=message):
            score(*arguments)
    with pytest.raises(OnlookerError, match="Choose another --out"):
        score(run, demos / "episode_0000", out=tmp_path / "empty.mp4" / "plot.png")
