import json
import shutil
import subprocess
import sys
import time

import pytest

import onlooker
from onlooker import OnlookerError
from onlooker.core.files import folder_contents, locked_folder
from onlooker.perception.store import add_episode, open_episodes
from onlooker.runtime.policy import Policy

SAVING_SOON = """
from onlooker.cli.main import main
from onlooker.policies import training

training._CHECKPOINT_SECONDS = 1
main()
"""


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_killed_run_resumes_to_a_policy_and_a_report(drawer_run, tmp_path, sparse_films):
    run = shutil.copytree(drawer_run, tmp_path / "run")
    command = [sys.executable, "-c", SAVING_SOON, "teach", "drawer", "--out", run, "--resume"]
    command += ["--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (run / "checkpoint.safetensors").exists() and process.poll() is None:
            time.sleep(0.2)
        with pytest.raises(OnlookerError, match="in use"):
            onlooker.teach("drawer", out=run, resume=True)
        process.kill()

    result = onlooker.teach("drawer", out=run, resume=True, device="cpu", minutes=0.01, episodes=4)
    assert (result.stages, result.episodes) == (3, 4)
    assert 0 <= result.success_rate <= 1
    history = json.loads((run / "training.json").read_text())["history"]
    assert len(history) > 1
    assert [entry["iteration"] for entry in history] == list(range(1, len(history) + 1))
    assert Policy(result.policy).metadata["source"]["steps"] == history[-1]["steps"]
    assert "<video" in (run / "report.html").read_text()


def test_train_starts_from_another_runs_reward(drawer_run, tmp_path):
    def stop(step, fraction, note):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        onlooker.train("drawer", reward=drawer_run, out=tmp_path, progress=stop)
    assert (tmp_path / "reward.onnx").read_bytes() == (drawer_run / "reward.onnx").read_bytes()
    assert len(open_episodes(tmp_path / "demos")) == 25


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": "fridge"}, "no task 'fridge'.*drawer"),
        ({}, "Name a task"),
        ({"task": "drawer", "resume": True}, "no run to resume"),
        ({"task": "drawer", "minutes": 0}, "--minutes"),
        ({"task": "drawer", "num_envs": 1}, "--num-envs"),
        ({"task": "drawer", "episodes": 0}, "--episodes"),
        ({"task": "drawer", "seed": -1}, "--seed"),
        ({"demos": "nowhere"}, "nowhere does not exist"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, arguments, cause):
    with pytest.raises(OnlookerError, match=cause):
        onlooker.teach(**arguments, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_folder_in_use_is_left_as_it_is(drawer_run, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    before = files_in(drawer_run) | files_in(tmp_path)
    with pytest.raises(OnlookerError, match="not empty"):
        onlooker.teach("drawer", out=tmp_path)
    with pytest.raises(OnlookerError, match="--resume"):
        onlooker.teach("drawer", out=drawer_run)
    with pytest.raises(OnlookerError, match="seed 0, not 5"):
        onlooker.teach("drawer", out=drawer_run, resume=True, seed=5)
    with locked_folder(drawer_run), pytest.raises(OnlookerError, match="in use"):
        onlooker.teach("drawer", out=drawer_run)
    assert files_in(drawer_run) | files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("count", "frames", "task", "cause"),
    [
        (1, None, "drawer", "at least"),
        (3, 20, "drawer", "(?i)mov"),
    ],
)
def test_demonstrations_that_teach_nothing_leave_the_folder_free(
    drawer_run, tmp_path, count, frames, task, cause
):
    for episode in open_episodes(drawer_run / "demos")[:count]:
        graph = episode.graph()[:frames]
        add_episode(
            tmp_path / "demos", source="cut", times=graph.times, frames=None, graph=graph, task=task
        )
    with pytest.raises(OnlookerError, match=cause):
        onlooker.teach(demos=tmp_path / "demos", out=tmp_path / "run")
    assert not folder_contents(tmp_path / "run")
